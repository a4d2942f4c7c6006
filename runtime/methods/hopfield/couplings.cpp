#include "runtime/methods/hopfield/couplings.h"

#include "compiler/model/analysis/weight_step.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"

namespace nnp::hopfield {

Couplings::Couplings(const model::Network& network)
    : adjacency(model::adjacency_of(network, check_interrupt)), biases(network.biases), off(off_values_of(network)) {
  const auto shared = model::find_weight_step(network, check_interrupt);
  if (!shared) return;
  step = shared->step;
  for (double& weight : adjacency.weights) weight = shared->in_steps(weight);
  for (double& bias : biases) bias = shared->in_steps(bias);
}

double Couplings::field(model::Unit unit, std::span<const double> state) const {
  double sum = 0;
  for (std::uint32_t at = adjacency.starts[unit]; at < adjacency.starts[unit + 1]; ++at)
    sum += adjacency.weights[at] * state[adjacency.neighbours[at]];
  // Last, so that a small bias survives weights that cancel.
  return sum + biases[unit];
}

}  // namespace nnp::hopfield
