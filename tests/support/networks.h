#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "compiler/model/network.h"

// Small random networks, and their distributions by brute force. Shares no logic with the product.
namespace nnp::testing {

using State = std::vector<double>;

// A Potts model has only categorical units, and a directed network none.
enum class Wiring : std::uint8_t { any, potts, directed };

struct NetworkRecipe {
  std::vector<model::Domain> domains;  // one unit of each; a categorical one has the values 1, 2 and 4
  double density = 0.7;
  double step = 0;  // weights and biases are up to 3 of these either way; 0 for real numbers up to 1
  Wiring wiring = Wiring::any;
};

model::Network random_network(const NetworkRecipe& recipe, std::mt19937& random);

// Straight from the definition. The network keeps its connections in `edges`.
double naive_energy(const model::Network& network, const State& state);

// Counting up, with the last unit fastest. No unit is gaussian.
std::vector<State> all_states(const model::Network& network);

// For each of all_states.
std::vector<double> naive_distribution(const model::Network& network, double temperature);

}  // namespace nnp::testing
