#pragma once

#include <optional>
#include <vector>

#include "runtime/base/array.h"
#include "tests/support/networks.h"

// Sums by brute force, with gaussian units on a grid. Shares no logic with the product.
namespace nnp::testing {

struct NaiveSum {
  double log_sum = 0;
  State means;  // of the units' values
};

// Over the units that are `?` in `given`.
NaiveSum naive_sum(const model::Network& network, const State& given, double temperature);

State all_unknown(const model::Network& network);
// Each unit is `?` with that probability, and every hidden one is.
State random_state(const model::Network& network, double unknown_share, std::mt19937& random);
// The visible units of the states, as [rows, visible units].
Array data_from(const model::Network& network, const std::vector<State>& states);

// `count` units of the discrete domains in turn, of which the last `hidden` are hidden, after any gaussian ones.
model::Network mixed_network(int count, int hidden, int gaussians, double density, std::mt19937& random);
// With no connections among the visible units, nor among the hidden ones.
model::Network restricted(model::Network network);
model::Network scaled(model::Network network, double factor);

}  // namespace nnp::testing
