#pragma once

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

// What a machine makes of one user's votes.
//
// Some users are generous, and some never give half stars. Such habits become the user's own bias for each level.
// The hidden units then see each vote less what the habits and the item's biases foretold, so they model taste alone.
class Taste {
 public:
  Taste(const RatingsRbm& machine, std::span<const Vote> votes);

  // Of the hidden units, given all the votes.
  const std::vector<float>& fields() const { return fields_; }
  // The same for other votes on the same items.
  std::vector<float> fields_of(std::span<const Vote> votes) const;
  // For each vote, the score that the biases foretell.
  const std::vector<float>& usual_scores() const { return usual_scores_; }

  // The probability of each level from the biases alone.
  void usual_levels(std::uint32_t item, std::span<double> out) const;
  // The same, given the hidden units' values.
  void levels_given(std::uint32_t item, std::span<const float> hidden, std::span<double> out) const;
  void add_weights(Vote vote, float factor, std::span<float> fields) const;

  // The probability of each level for an item, with the hidden units summed out. The `fields` lack the weights of a
  // vote on it, but have its centre taken off. `hidden_means` gets their means given each level.
  void foresee(std::uint32_t item, std::span<const float> fields, std::span<double> out,
               std::span<float> hidden_means) const;

  // The expected rating of an item that has no vote.
  double expected_rating(std::uint32_t item) const;

 private:
  // From the probabilities of each vote's levels without habits. Gives the habits as odds.
  std::vector<double> fit_habits(std::span<const Vote> votes, std::span<const double> plain);
  // Takes off what the usual levels would send to the hidden units.
  void take_centre(std::uint32_t item, std::span<const double> usual, std::span<float> fields) const;

  const RatingsRbm& machine_;
  std::vector<double> habits_;
  std::vector<float> centred_biases_;  // the hidden biases, less the centre of each vote
  std::vector<float> usual_scores_;
  std::vector<float> fields_;
};

}  // namespace nnp::recommendation
