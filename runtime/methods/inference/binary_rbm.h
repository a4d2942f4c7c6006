#pragma once

#include <optional>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// The commonest machine, a group of binary visible units joined to one of binary hidden units, answers straight from
// its block of weights. Each of these gives nothing for another network, or where the data have a `?`.
namespace nnp::inference {

std::optional<Array> rbm_features(const model::Network& network, const Array& data, const Context& context);
std::optional<Array> rbm_reconstruction(const model::Network& network, const Array& data, const Context& context);
// For each row, the log of the sum of exp(-E) over the hidden units, without the offset.
std::optional<std::vector<double>> rbm_log_sums(const model::Network& network, const Array& data,
                                                const Context& context);

}  // namespace nnp::inference
