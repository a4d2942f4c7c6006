#pragma once

#include <optional>

#include "compiler/model/network.h"
#include "runtime/base/context.h"

namespace nnp::optimise {

// The network as binary units with biases and weights alone, for tools that know nothing else. Its rows become the
// units, with 0 for a spin's -1, and a last hidden group holds helpers for slack, products and preferences.
// With its helpers at their best, a feasible state keeps its energy, and any other has at least `penalty` added.
// By default each requirement has a penalty that is just enough to make the lowest states the optimal ones.
model::Network to_qubo(const model::Network& network, std::optional<double> penalty = {}, const Context& context = {});

}  // namespace nnp::optimise
