#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// Expected values given data, which are [rows, visible units] and checked against the units' domains.
namespace nnp::inference {

// By default a row is summed exactly where that is quick, and else comes from `sample`, which may refuse. With
// `sweeps`, chains run for that long and are taken as they are, unless the row's free units are independent.
struct Estimation {
  std::optional<std::uint64_t> sweeps;
  std::uint64_t seed = 0;
  // If it is true, it serves every row. If it is empty, it serves those that would be sampled, where that suits.
  std::optional<bool> mean_field = false;
};

struct Expected {
  Array values;
  // Of any mean from `sweeps`, as a share of its unit's range.
  double largest_error = 0;
};

// The mean of each hidden row, so a categorical unit has a probability for each of its values. Binary units may
// be given probabilities.
Expected features(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                  const Context& context);

// The data, with each `?` replaced by its expected value.
Expected predict(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                 const Context& context);

// The expected value of each visible unit, given the means of all the other units.
Expected reconstruct(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                     const Context& context);

// For each row, the mean squared difference over its known values; `?` where it has none.
std::vector<double> reconstruction_errors(const Array& data, const Array& reconstruction);

struct Dreams {
  Array values;
  bool are_checked = false;  // they come from `sample`, and not from chains that have only cooled from random states
};

// The visible units of `count` draws; with `means`, each unit's expected value given the other units of its draw. The
// draws are unchecked with `sweeps`, or where a pairwise network with hidden units is beyond `sample`.
Dreams generate(const model::Analysis& analysis, std::size_t count, const Estimation& estimation, bool means,
                const Context& context);

}  // namespace nnp::inference
