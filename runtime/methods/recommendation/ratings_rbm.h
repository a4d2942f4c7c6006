#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::recommendation {

// An RBM with a visible unit for each item, laid out for ratings. Every unit has a bias and weights for each of its
// levels, whatever its domain. A user's machine has only the units of the items that the user rated.
//
// The hidden units count from one half, so `biases` alone say how an item fares with a user of no known taste.
struct RatingsRbm {
  // Refuses a network that is not one group of items, all connected to binary hidden units.
  explicit RatingsRbm(const model::Network& network);

  // The network that this was made from, with the present biases and weights.
  model::Network network(model::Network original) const;

  std::size_t row(std::size_t item, std::size_t level) const { return item * levels.size() + level; }
  std::span<const float> weights_of(std::size_t item, std::size_t level) const {
    return {weights.data() + row(item, level) * hidden, hidden};
  }

  std::size_t items = 0;
  std::size_t hidden = 0;
  std::vector<double> levels;
  std::vector<double> scores;  // the levels with mean 0 and variance 1

  std::vector<float> biases;   // [items, levels]
  std::vector<float> weights;  // [items, levels, hidden]
  std::vector<float> hidden_biases;
};

// Whether the network's weights are those of such a machine, which are of no use as a plain RBM's.
bool learned_from_ratings(const model::Network& network);

// The group with a unit for each item.
const model::Group& item_group_of(const model::Network& network);

}  // namespace nnp::recommendation
