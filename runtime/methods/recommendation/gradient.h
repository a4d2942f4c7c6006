#pragma once

#include <cstdint>
#include <span>

#include "runtime/base/random.h"
#include "runtime/methods/recommendation/taste.h"

namespace nnp::recommendation {

// Ratings are too few to fit a weight for each level, and levels have an order. So an item's biases move only
// in proportion to the levels' scores, and so do its weights to each hidden unit. Its gradient lists those slopes.
inline std::size_t gradient_width(const RatingsRbm& machine) { return 1 + machine.hidden; }

// Of one user. Both parts are zero on entry.
struct Gradient {
  std::span<float> votes;  // [votes, gradient_width]
  std::span<float> hidden_biases;
};

// Of the sum, over the votes, of the log-probability of each given the others.
void pseudolikelihood_gradient(const RatingsRbm& machine, std::span<const Vote> votes, const Gradient& out);

// The free phase runs from `chain`, which is left where it ends.
void contrastive_gradient(const RatingsRbm& machine, std::span<const Vote> votes, std::span<Vote> chain,
                          std::uint32_t sweeps, Random& random, const Gradient& out);

}  // namespace nnp::recommendation
