#pragma once

#include <cmath>
#include <optional>

#include "runtime/methods/optimise/search_chain.h"

namespace nnp::optimise {

// Between these a chain goes from roaming to frozen.
struct Temperatures {
  double hot = 1;
  double cold = 1;

  double at(double share) const { return hot * std::pow(cold / hot, share); }
};

// The temperatures that suit each part of a move's cost. There are none for a part that no move changes.
struct Scales {
  std::optional<Temperatures> energy;
  std::optional<Temperatures> penalty;  // with a weight of 1 on each requirement
};

// From what the moves out of a few local minima cost, so they follow the weights' scale, and no single term sways them.
Scales measure_scales(const SearchChain::Program& program);

// What breaking a requirement by one unit costs at first, in the network's energy.
double first_penalty(const Scales& scales);

// For annealing the network by a schedule.
Temperatures find_temperatures(const model::Analysis& analysis, const Context& context);

// A move of this many temperatures is as good as never made.
inline constexpr double frozen_cost = 10;

}  // namespace nnp::optimise
