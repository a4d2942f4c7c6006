#include "tests/inference/oracle.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace nnp::testing {
namespace {

using model::Domain;
using model::Role;

// The trapezoid rule is exact to rounding on a bell curve at least twice as wide as this.
constexpr double grid_step = 0.4;

std::vector<double> values_of(const model::Group& group) {
  if (group.domain == Domain::binary) return {0, 1};
  if (group.domain == Domain::spin) return {-1, 1};
  if (group.domain == Domain::categorical) return group.values;
  std::vector<double> grid;
  for (int point = -40; point <= 40; ++point) grid.push_back(point * grid_step);
  return grid;
}

}  // namespace

NaiveSum naive_sum(const model::Network& network, const State& given, double temperature) {
  std::vector<State> states;
  std::vector<double> logs;
  State state = given;
  const std::function<void(model::Unit, double)> fill = [&](model::Unit unit, double log_volume) {
    if (unit == state.size()) {
      states.push_back(state);
      logs.push_back(log_volume - naive_energy(network, state) / temperature);
      return;
    }
    if (!std::isnan(given[unit])) return fill(unit + 1, log_volume);
    const model::Group& group = network.group_of_unit(unit);
    for (const double value : values_of(group)) {
      state[unit] = value;
      fill(unit + 1, log_volume + (group.domain == Domain::gaussian ? std::log(grid_step) : 0));
    }
  };
  fill(0, 0);

  const double peak = std::ranges::max(logs);
  double total = 0;
  State means(given.size());
  for (std::size_t row = 0; row < logs.size(); ++row) {
    const double weight = std::exp(logs[row] - peak);
    total += weight;
    for (std::size_t unit = 0; unit < means.size(); ++unit) means[unit] += weight * states[row][unit];
  }
  for (double& mean : means) mean /= total;
  return {peak + std::log(total), means};
}

State all_unknown(const model::Network& network) { return State(network.unit_count(), unknown); }

State random_state(const model::Network& network, double unknown_share, std::mt19937& random) {
  State state = all_unknown(network);
  for (model::Unit unit = 0; unit < state.size(); ++unit) {
    const model::Group& group = network.group_of_unit(unit);
    if (group.role == Role::hidden || static_cast<double>(random()) < unknown_share * 0x1p32) continue;
    const std::vector<double> values = values_of(group);
    state[unit] = values[random() % values.size()] / (group.domain == Domain::gaussian ? 8 : 1);
  }
  return state;
}

Array data_from(const model::Network& network, const std::vector<State>& states) {
  std::vector<double> values;
  for (const State& state : states) {
    for (model::Unit unit = 0; unit < state.size(); ++unit) {
      if (network.group_of_unit(unit).role != Role::hidden) values.push_back(state[unit]);
    }
  }
  return {{states.size(), values.size() / states.size()}, values};
}

model::Network mixed_network(int count, int hidden, int gaussians, double density, std::mt19937& random) {
  constexpr std::array discrete{Domain::binary, Domain::spin, Domain::categorical, Domain::spin, Domain::binary};
  NetworkRecipe recipe{.domains = std::vector(gaussians, Domain::gaussian), .density = density};
  const std::size_t first = random() % discrete.size();
  for (int unit = 0; unit < count; ++unit) recipe.domains.push_back(discrete[(first + unit) % discrete.size()]);
  model::Network network = random_network(recipe, random);
  for (model::Group& group : std::span(network.groups).last(hidden)) group.role = Role::hidden;
  network.offset = 0.75;
  return network;
}

model::Network restricted(model::Network network) {
  std::erase_if(network.edges, [&](const model::Edge& edge) {
    return network.group_of_row(edge.from).role == network.group_of_row(edge.to).role;
  });
  return network;
}

model::Network scaled(model::Network network, double factor) {
  for (double& bias : network.biases) bias *= factor;
  for (model::Edge& edge : network.edges) edge.weight *= factor;
  return network;
}

}  // namespace nnp::testing
