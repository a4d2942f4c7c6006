#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/methods/inference/conditional.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// What a deterministic rule minimises, as a function of parameters_of: the weight decay, less the mean
// log-likelihood or log-pseudolikelihood of a row of the data.
class Loss {
 public:
  Loss(const model::Network& network, Array data, const Settings& settings, const Context& context);
  Loss(const Loss&) = delete;
  Loss& operator=(const Loss&) = delete;

  // Gives the value and sets the gradient.
  double evaluate(std::span<const double> parameters, std::span<double> gradient);

  // Roughly the number of multiplications in an evaluation.
  double work() const { return work_; }
  // A value that no network can get below.
  double lower_bound() const;

 private:
  // A distinct row of the data.
  struct Case {
    std::size_t row = 0;
    double share = 0;
  };

  void gather_cases(const RowWeights& weights);
  double add_cases(std::span<const Case> cases, inference::Moments& ascent) const;

  inference::ScaledNetwork scaled_;
  std::vector<std::size_t> parameter_of_link_;
  Array data_;
  std::vector<Case> cases_;
  bool is_exact_;
  double weight_decay_;
  Context context_;
  double work_ = 0;
};

}  // namespace nnp::learning
