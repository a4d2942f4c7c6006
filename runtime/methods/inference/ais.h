#pragma once

#include <cstdint>
#include <optional>

#include "runtime/methods/inference/chains.h"

namespace nnp::inference {

struct AisSettings {
  static constexpr std::size_t min_chains = 16;

  std::optional<std::size_t> chains;
  std::optional<std::uint64_t> steps;  // by default, enough for an error of about 0.02, within a budget
  std::uint64_t seed = 0;
};

struct AisEstimate {
  double log_partition = 0;
  double error = 0;  // a standard error
  std::size_t chains = 0;
  std::uint64_t steps = 0;
};

// Annealed importance sampling of the log partition, over the states that agree with the target's one clamp. Where
// nothing is set and the sum is quick, it is exact, with no chains or steps.
AisEstimate ais(const TargetDistribution& target, const AisSettings& settings);

}  // namespace nnp::inference
