#pragma once

#include <cstdint>
#include <memory>

#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/mixture.h"

// Gibbs chains stay in the mode that they start in, and no test of convergence can see a mode that none has found. So
// scouts look for modes on purpose, in rounds, until they bring back nothing new that has any weight.
namespace nnp::inference {

struct Modes {
  // Of the modes that may have weight. It is null where the network is too hot to have two.
  std::shared_ptr<const Mixture> mixture;
  // For 64 chains. The first few already cover the heaviest modes.
  Array starts;
  // The search ran dry. Otherwise there are too many modes to list, as in a glass, or the chains are slow anyway.
  bool is_complete = true;
  // Some scouts were caught in other modes than the heaviest, if only in light ones.
  bool has_barriers = false;

  bool are_few_and_apart() const { return is_complete && mixture && mixture->size() > 1; }
};

// For a target with at most one clamp.
Modes find_modes(const TargetDistribution& target, std::uint64_t seed);

}  // namespace nnp::inference
