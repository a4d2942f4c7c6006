#pragma once

#include <optional>

#include "compiler/model/network.h"

namespace nnp::optimise {

// The network as binary units with biases and weights alone, for tools that know nothing else. Its rows become the
// units, with 0 for a spin's -1, and a last hidden group holds helpers for slack, products and preferences.
// Its powers and products must have been multiplied out.
// With its helpers at their best, a feasible state keeps its energy, and any other has at least `penalty` added.
// The default penalty is more than the objective can vary, so the lowest states are the optimal ones.
model::Network to_qubo(const model::Network& network, std::optional<double> penalty = {});

}  // namespace nnp::optimise
