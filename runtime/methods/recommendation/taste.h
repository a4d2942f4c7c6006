#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/methods/recommendation/ratings_rbm.h"

namespace nnp::recommendation {

// A rating in a machine's terms.
struct Vote {
  std::uint32_t item = 0;
  std::uint32_t level = 0;
};

inline float sigmoid(float field) { return 1 / (1 + std::exp(-field)); }

// What a machine makes of one user's votes.
//
// Some users are generous, and some never give half stars. Such habits become the user's own bias for each level.
// The hidden units then see each vote less what the habits and the item's biases foretold, so they model taste alone.
class Taste {
 public:
  Taste(const RatingsRbm& machine, std::span<const Vote> votes);

  // Of the hidden units, given all the votes.
  const std::vector<float>& fields() const { return fields_; }
  // The same for other votes by a user of these habits.
  std::vector<float> fields_of(std::span<const Vote> votes) const;

  // The probability of each level from the biases alone.
  void usual_levels(std::uint32_t item, std::span<double> out) const;
  // The same, given the hidden units' values.
  void levels_given(std::uint32_t item, std::span<const float> hidden, std::span<double> out) const;
  // Adds `sign` times what a vote sends to the hidden units.
  void add_vote(Vote vote, float sign, std::span<float> fields) const;

  // The probability of each level for an item that is not among those that made `fields`, with the hidden units
  // summed out. `hidden_means` gets their means given each level.
  void foresee(std::uint32_t item, std::span<const float> fields, std::span<double> out,
               std::span<float> hidden_means) const;

  // The expected rating of an item that has no vote.
  double expected_rating(std::uint32_t item) const;

 private:
  void fit_habits(std::span<const Vote> votes);
  void add_centre(std::uint32_t item, float sign, std::span<float> fields) const;

  const RatingsRbm& machine_;
  std::vector<double> habits_;
  std::vector<float> fields_;
};

}  // namespace nnp::recommendation
