#pragma once

#include <optional>
#include <vector>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// Exact sums. Data are [rows, visible units], checked against the units' domains, and each `?` is summed out with
// the hidden units. A sum that is too large is refused before it starts.
namespace nnp::inference {

// Roughly the number of multiplications in the log partition; infinite when it would be refused.
double log_partition_work(const model::Analysis& analysis);

// The same once training has given every connection a weight.
double trained_log_partition_work(const model::Network& network);

// Over the states that agree with `clamp`, which has a value or `?` for each unit.
double log_partition(const model::Analysis& analysis, double temperature, const Context& context,
                     const std::optional<Array>& clamp = {});

// At a finite temperature.
std::vector<double> free_energies(const model::Analysis& analysis, const Array& data, double temperature,
                                  const Context& context);

// The log partition is computed unless it is given.
std::vector<double> log_likelihoods(const model::Analysis& analysis, const Array& data, double temperature,
                                    const Context& context, std::optional<double> known_log_partition = {});

}  // namespace nnp::inference
