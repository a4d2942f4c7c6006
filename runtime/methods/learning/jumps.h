#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/mixture.h"

namespace nnp::learning {

// Gibbs chains stay in the cluster that they are in, so the gradient would never learn that one cluster has too much
// weight. Here the persistent chains are offered states from a mixture that follows the clamped phase, and take them by
// Metropolis-Hastings. However poor the mixture is, that leaves the model's distribution as it is.
class Jumps {
 public:
  // For [states, width] of features, the log of each one's probability, up to a constant.
  using LogWeights = std::function<std::vector<double>(std::span<float> states)>;

  explicit Jumps(Mixture proposals, bool at_every_batch = false)
      : proposals_(std::move(proposals)), at_every_batch_(at_every_batch) {}

  bool are_due(const Batch& batch) const { return rounds_at(batch) > 0; }
  // Both the batch's cases and the chains are [count, width]. When it throws, only the chains have changed.
  void run(const Batch& batch, std::span<const float> cases, std::span<float> chains, const LogWeights& log_weights);

  void remember(Memory& memory) const;
  void restore(const Memory& memory);

 private:
  std::size_t rounds_at(const Batch& batch) const;

  Mixture proposals_;
  bool at_every_batch_;
  std::size_t fruitless_runs_ = 0;  // since a chain last jumped
};

// Nothing saturates a gaussian hidden unit, so a cluster that has no chain deepens exponentially until one jumps there.
bool needs_jumps_at_every_batch(const model::Network& network);

}  // namespace nnp::learning
