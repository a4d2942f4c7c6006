#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "compiler/model/network.h"
#include "runtime/methods/learning/memory.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

struct Batch {
  std::span<const std::uint32_t> cases;  // rows of the data
  double rate = 0;
  std::uint64_t seed = 0;  // for all of this batch's randomness
  std::size_t step = 0;    // how many batches came before it
  std::size_t steps = 1;   // in the whole run
};

// A model in training, which the loop moves one mini-batch at a time. With g the gradient less the decay,
//   velocity = momentum * velocity + g;  parameters += rate * velocity.
class Learner {
 public:
  virtual ~Learner() = default;

  // When it throws Interrupted, the memory is as it was.
  virtual void learn(const Batch& batch) = 0;
  virtual model::Network network() const = 0;
  // Of the biases and weights; infinite if any is not a number.
  virtual double largest_magnitude() const = 0;

  virtual Memory memory() const = 0;
  virtual void restore(const Memory& memory) = 0;
};

template <typename Numbers>
double largest_magnitude_of(const Numbers& numbers) {
  double largest = 0;
  for (const double number : numbers) {
    if (std::isnan(number)) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, std::abs(number));
  }
  return largest;
}

// The short way to a learner, for a rule that need not fuse its gradient with the update.
class Estimator {
 public:
  virtual ~Estimator() = default;

  // Sets `gradient`, in the order of parameters_of, to the mean of each feature and of each term's product
  // in the clamped phase, less that in the free phase. Sets `means` to each row's mean in the clamped phase.
  // Both are zero on entry.
  virtual void estimate(const model::Network& network, const Batch& batch, std::span<double> gradient,
                        std::span<double> means) = 0;

  virtual Memory memory() const { return {}; }
  virtual void restore(const Memory& /*memory*/) {}
};

// Adds the settings' centring, weight decay and momentum.
std::unique_ptr<Learner> make_gradient_learner(model::Network start, std::unique_ptr<Estimator> estimator,
                                               const Settings& settings);

}  // namespace nnp::learning
