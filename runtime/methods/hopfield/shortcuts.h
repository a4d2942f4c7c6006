#pragma once

#include <optional>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// Recall in index order for the two commonest memories, with the states that the kernels would reach and nothing to
// compile. Each gives nothing for another network.
namespace nnp::hopfield {

// For a network as `DenseMemory` makes it.
std::optional<Array> nearest_patterns(const model::Network& network, const Array& probes, const Context& context);

// For one group that is joined to itself by weights that share a step, as Hebb's do. Many probes share each read of
// the weights, which would otherwise take most of the time.
std::optional<Array> settle_together(const model::Analysis& analysis, const Array& probes, const Context& context);

}  // namespace nnp::hopfield
