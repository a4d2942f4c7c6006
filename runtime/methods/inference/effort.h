#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/methods/inference/ais.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {

// The size of the final run of an annealing.
struct Effort {
  static constexpr double wanted_error = 0.02;
  static constexpr double budget = 1.5e11;  // see sweep_cost
  static constexpr double trial_budget = budget / 12;
  static constexpr double trifling_cost = 3e7;
  static constexpr double max_steps = 1 << 20;

  Effort(const TargetDistribution& target, const AisSettings& settings, std::size_t least_chains = 0)
      : cost(sweep_cost(target.network)), is_set(settings.steps) {
    const bool is_dear = cost * 256 * 10000 > budget;
    chains = settings.chains.value_or(std::max<std::size_t>(is_dear ? 128 : 256, least_chains));
    most_steps = is_set ? *settings.steps : std::clamp(budget / (cost * chains), 256.0, max_steps);
  }

  std::uint64_t steps_for(double variance_at_one_step, double least) const {
    const double needed = variance_at_one_step / std::log1p(wanted_error * wanted_error * chains);
    const double wanted = std::max({needed, least, trifling_cost / (cost * chains)});
    return static_cast<std::uint64_t>(is_set ? most_steps : std::min(wanted, most_steps));
  }

  double cost;
  bool is_set;
  std::size_t chains;
  double most_steps;
};

}  // namespace nnp::inference
