#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "compiler/model/network.h"
#include "compiler/model/poll.h"

namespace nnp::model {

// std::rint for numbers below 2^51, without the call that plain x86-64 needs.
inline double nearest_whole(double number) { return (number + 0x1.8p52) - 0x1.8p52; }

struct WeightStep {
  double step = 1;
  std::int32_t largest_weight = 0;  // in steps, counting biases
  std::int32_t largest_field = 0;   // in steps: the most that any row's bias and weights can add up to

  std::int32_t in_steps(double value) const { return static_cast<std::int32_t>(nearest_whole(value / step)); }
};

// Weights and biases that share a step are held as integers, so a field of exactly zero is a tie here too
// and rounding never decides which way a unit falls. Covers symmetric and directed weights, higher
// terms, and the factors and penalties that forms are weighed by. There is none when some field would not fit 32 bits.
std::optional<WeightStep> find_weight_step(const Network& network, Poll poll = never_stop);

}  // namespace nnp::model
