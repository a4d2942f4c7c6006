#include "tests/support/networks.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace nnp::testing {

using model::Domain;

model::Network random_network(const NetworkRecipe& recipe, std::mt19937& random) {
  const auto uniform = [&] { return static_cast<double>(random()) / 0x1p32; };
  const auto weight = [&] {
    return recipe.step == 0 ? 2 * uniform() - 1 : recipe.step * (static_cast<int>(random() % 7) - 3);
  };
  model::Network network;
  for (const Domain domain : recipe.domains) {
    model::Group group{.name = "u" + std::to_string(network.groups.size()), .domain = domain};
    if (domain == Domain::categorical) group.values = {1, 2, 4};
    network.add_group(group);
  }
  for (double& bias : network.biases) bias = weight();
  if (recipe.wiring != Wiring::any) {
    for (model::Unit first = 0; first < network.unit_count(); ++first) {
      for (model::Unit second = 0; second < network.unit_count(); ++second) {
        if (uniform() >= recipe.density) continue;
        const double strength = weight();
        if (recipe.wiring == Wiring::directed) network.arcs.push_back({second, first, strength});
        for (model::Row place = 0; recipe.wiring == Wiring::potts && first < second && place < 3; ++place)
          network.edges.push_back({3 * first + place, 3 * second + place, strength});
      }
    }
    std::ranges::stable_sort(network.edges, {}, &model::Edge::from);
    return network;
  }
  for (const model::Group& first : network.groups) {
    for (model::Row from = first.rows.begin; from < first.rows.end; ++from) {
      for (model::Row to = first.rows.end; to < network.row_count(); ++to) {
        const bool both_gaussian = first.domain == Domain::gaussian && network.group_of_row(to).domain == first.domain;
        if (!both_gaussian && uniform() < recipe.density) network.edges.push_back({from, to, weight()});
      }
    }
  }
  return network;
}

double naive_energy(const model::Network& network, const State& state) {
  std::vector<double> features;
  double energy = network.offset;
  for (const model::Group& group : network.groups) {
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      if (group.domain == Domain::gaussian) energy += state[unit] * state[unit] / 2;
      if (group.domain != Domain::categorical) features.push_back(state[unit]);
      for (const double value : group.values) features.push_back(state[unit] == value ? 1 : 0);
    }
  }
  for (std::size_t row = 0; row < features.size(); ++row) energy -= network.biases[row] * features[row];
  for (const model::Edge& edge : network.edges) energy -= edge.weight * features[edge.from] * features[edge.to];
  return energy;
}

std::vector<State> all_states(const model::Network& network) {
  std::vector<State> states{{}};
  for (const model::Group& group : network.groups) {
    const std::vector<double> two_values{group.domain == Domain::spin ? -1.0 : 0.0, 1.0};
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      std::vector<State> longer;
      for (const State& state : states) {
        for (const double value : group.domain == Domain::categorical ? group.values : two_values) {
          longer.emplace_back(state).push_back(value);
        }
      }
      states = std::move(longer);
    }
  }
  return states;
}

std::vector<double> naive_distribution(const model::Network& network, double temperature) {
  std::vector<double> weights;
  double total = 0;
  for (const State& state : all_states(network)) {
    total += weights.emplace_back(std::exp(-naive_energy(network, state) / temperature));
  }
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace nnp::testing
