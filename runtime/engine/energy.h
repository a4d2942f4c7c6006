#pragma once

#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::engine {

// For each state along the last axis, the energy from the offset, the biases, the symmetric weights and
// the gaussian units. It is `?` for a state with a `?`.
std::vector<double> pairwise_energies(const model::Network& network, const Array& states, const Context& context);

}  // namespace nnp::engine
