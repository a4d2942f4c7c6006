#include "runtime/methods/hopfield/couplings.h"

#include "compiler/model/rows.h"

namespace nnp::hopfield {

Couplings::Couplings(const model::Analysis& analysis)
    : adjacency(analysis.adjacency()),
      weights(adjacency.weights),
      biases(analysis.network.biases),
      off(off_values_of(analysis.network)) {
  const std::optional<model::WeightStep>& shared = analysis.weight_step();
  if (!shared) return;
  step = shared->step;
  for (double& weight : weights) weight = shared->in_steps(weight);
  for (double& bias : biases) bias = shared->in_steps(bias);
}

double Couplings::field(model::Unit unit, std::span<const double> state) const {
  double sum = 0;
  for (std::uint32_t at = adjacency.starts[unit]; at < adjacency.starts[unit + 1]; ++at)
    sum += weights[at] * state[adjacency.neighbours[at]];
  // Last, so that a small bias survives weights that cancel.
  return sum + biases[unit];
}

}  // namespace nnp::hopfield
