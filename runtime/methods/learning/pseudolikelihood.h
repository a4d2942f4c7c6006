#pragma once

#include <vector>

#include "runtime/methods/inference/conditional.h"

namespace nnp::learning {

// The sum, over the known units of a state, of the log probability of each given the other known ones; those that
// are `?` are summed out. The machine's temperature is 1.
class Pseudolikelihood {
 public:
  Pseudolikelihood(const inference::ScaledNetwork& scaled, const Context& context)
      : scaled_(scaled), given_all_(scaled, context), given_others_(scaled, context) {}

  // Gives the sum, and adds `weight` times its gradient.
  double add(const std::vector<double>& state, double weight, inference::Moments& gradient);

 private:
  void find_free_neighbours(const std::vector<double>& state, model::Unit unit);
  double add_with_unit_free(std::vector<double> state, model::Unit unit, double weight, inference::Moments& gradient);
  double shift_alone(model::Unit unit, double value);
  double shift_with_neighbours(model::Unit unit, double weight, inference::Moments& gradient);
  double try_choice(model::Unit unit, std::uint32_t choice, double* changes);
  void add_shifts(double weight, inference::Moments& gradient) const;

  const inference::ScaledNetwork& scaled_;
  inference::Conditional given_all_;
  inference::Conditional given_others_;

  std::vector<double> means_;     // given all the known units
  std::vector<double> log_sums_;  // of each free unit
  std::vector<double> shifts_;    // of the means, from given the others to given all, summed over the known units
  std::vector<model::Unit> free_neighbours_;
  std::vector<double> fields_;   // of those neighbours; the other rows mean nothing
  std::vector<double> changes_;  // [choices, rows] in the means
};

}  // namespace nnp::learning
