#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/mean_field.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/train.h"
#include "tests/support/contexts.h"
#include "tests/support/networks.h"

namespace nnp::learning {
namespace {

using model::Network;
using testing::jit;
using testing::State;
using enum model::Domain;

// A unit's values, each with its weight.
using Points = std::vector<std::pair<double, double>>;

// The first four units are visible, and the last of those hangs from the second hidden layer, as a label would.
Network mixed_machine() {
  const std::vector<int> depths{0, 0, 0, 3, 1, 1, 2, 2, 3};
  std::mt19937 random(2);
  Network network = testing::random_network(
      {{spin, gaussian, binary, categorical, binary, categorical, spin, gaussian, binary}, 0.9}, random);
  network.offset = 2;
  for (std::size_t unit = 4; unit < depths.size(); ++unit) network.groups[unit].role = model::Role::hidden;
  const auto depth = [&](model::Row row) { return depths[network.group_of_row(row).units.begin]; };
  std::erase_if(network.edges,
                [&](const model::Edge& edge) { return std::abs(depth(edge.from) - depth(edge.to)) != 1; });
  for (model::Edge& edge : network.edges) edge.weight *= 0.7;
  return network;
}

const std::vector<State> mixed_rows{{1, 0.5, 0, 1}, {-1, unknown, 1, 4}, {unknown, -1, 1, unknown}, {1, 2, 0, 2}};

Array array_of(const std::vector<State>& rows, std::size_t times = 1) {
  std::vector<double> values;
  for (std::size_t row = 0; row < rows.size() * times; ++row)
    values.insert(values.end(), rows[row % rows.size()].begin(), rows[row % rows.size()].end());
  return {{rows.size() * times, rows[0].size()}, values};
}

// The sum of f(state) times the product of its units' weights.
double weighted_sum(const std::vector<Points>& units, const std::function<double(const State&)>& f, State state = {}) {
  if (state.size() == units.size()) return f(state);
  double total = 0;
  const Points& own = units[state.size()];
  state.push_back(0);
  for (const auto& [value, weight] : own) {
    state.back() = value;
    total += weight * weighted_sum(units, f, state);
  }
  return total;
}

// A grid of whole numbers integrates a gaussian unit to about eight digits.
std::vector<Points> all_values(const Network& network, const State& row) {
  std::vector<Points> units;
  for (const model::Group& group : network.groups) {
    std::vector<double> values = group.values;
    if (group.domain == binary || group.domain == spin) values = {group.domain == spin ? -1.0 : 0.0, 1};
    for (int point = -7; group.domain == gaussian && point <= 7; ++point) values.push_back(point);
    if (units.size() < row.size() && !std::isnan(row[units.size()])) values = {row[units.size()]};
    Points& points = units.emplace_back();
    for (const double value : values) points.emplace_back(value, 1);
  }
  return units;
}

double naive_log_sum(const Network& network, const State& row) {
  return std::log(weighted_sum(all_values(network, row),
                               [&](const State& state) { return std::exp(-testing::naive_energy(network, state)); }));
}

double mean_energy(const Network& network, const std::vector<Points>& units) {
  return weighted_sum(units, [&](const State& state) { return testing::naive_energy(network, state); });
}

// Each unit in turn gets the distribution that is best for the bound. Two points stand for a gaussian one, as they have
// its mean and variance.
std::vector<Points> naive_mean_field(const Network& network, const State& row) {
  std::vector<Points> units = all_values(network, row);
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    if (network.groups[unit].domain == gaussian && units[unit].size() > 1) units[unit] = {{-1, 1}, {1, 1}};
    for (auto& point : units[unit]) point.second /= static_cast<double>(units[unit].size());
  }
  for (std::size_t turn = 0; turn < 20 * units.size(); ++turn) {
    const std::size_t unit = turn % units.size();
    const auto energy_at = [&](double value) {
      std::vector<Points> held = units;
      held[unit] = {{value, 1}};
      return mean_energy(network, held);
    };
    if (network.groups[unit].domain == gaussian && units[unit].size() > 1) {
      const double mean = (energy_at(-1) - energy_at(1)) / 2;
      units[unit] = {{mean - 1, 0.5}, {mean + 1, 0.5}};
      continue;
    }
    double total = 0;
    for (auto& [value, weight] : units[unit]) total += weight = std::exp(-energy_at(value));
    for (auto& point : units[unit]) point.second /= total;
  }
  return units;
}

double naive_bound(const Network& network, const std::vector<Points>& units) {
  double bound = -mean_energy(network, units);
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const bool is_normal = network.groups[unit].domain == gaussian && units[unit].size() > 1;
    if (is_normal) bound += std::log(2 * std::numbers::pi * std::numbers::e) / 2;
    for (const auto& [value, weight] : units[unit]) bound -= is_normal ? 0 : weight * std::log(weight);
  }
  return bound;
}

TEST(MeanField, FindsTheBestIndependentUnitsAndTheirBound) {
  const Network network = mixed_machine();
  const std::vector<double> bounds = inference::log_sum_bounds(network, array_of(mixed_rows), jit);
  const std::vector<std::size_t> rows{3, 0, 1, 2};
  std::size_t visits = 0;
  inference::for_each_mean_field(
      network, array_of(mixed_rows), rows, {.threads = 1}, [&](std::size_t row, std::span<const double> means) {
        ++visits;
        const std::vector<Points> units = naive_mean_field(network, mixed_rows[row]);
        for (const model::Group& group : network.groups) {
          for (std::size_t place = 0; place < group.rows.size(); ++place) {
            double wanted = 0;
            for (const auto& [value, weight] : units[group.units.begin])
              wanted += weight * (group.domain == categorical ? value == group.values[place] : value);
            EXPECT_NEAR(means[group.rows.begin + place], wanted, 1e-3) << group.name << " in row " << row;
          }
        }
        EXPECT_NEAR(bounds[row], naive_bound(network, units), 1e-5);
        EXPECT_LT(bounds[row], naive_log_sum(network, mixed_rows[row]));
      });
  EXPECT_EQ(visits, rows.size());
}

// At a tiny and steady rate, the way that the parameters move is the rule's mean estimate. Mean field maximises the
// bound, so its own change with the parameters adds nothing to the gradient.
TEST(DeepTraining, FollowsTheGradientOfTheBound) {
  Network network = mixed_machine();
  std::vector<std::vector<Points>> settled;
  settled.reserve(mixed_rows.size());
  for (const State& row : mixed_rows) settled.push_back(naive_mean_field(network, row));
  const auto aim = [&](const std::vector<double>& parameters) {
    set_parameters(network, parameters);
    double total = -naive_log_sum(network, {});
    for (const auto& units : settled) total += naive_bound(network, units) / static_cast<double>(settled.size());
    return total;
  };
  const std::vector<double> before = parameters_of(network);
  const double aim_before = aim(before);
  std::vector<std::vector<double>> moved;
  for (LearningRule rule : {LearningRule{Method::cd, 20}, {Method::pcd, 5, 3000}}) {
    rule.mean_field = true;
    const Settings settings{
        .rule = rule, .epochs = 25, .batch = 4000, .rate = 1e-4, .final_rate = 1e-4, .centre = false};
    moved.push_back(parameters_of(train(network, array_of(mixed_rows, 1000), settings, jit).network));
  }
  for (std::size_t index = 0; index < before.size(); ++index) {
    std::vector<double> nudged = before;
    nudged[index] += 1e-5;
    const double slope = (aim(nudged) - aim_before) / 1e-5;
    for (const auto& after : moved) EXPECT_NEAR((after[index] - before[index]) / 25e-4, slope, 0.025) << index;
  }
}

// Several blocks and tiles, with sizes that fill none of them, and all hidden layers in one group.
struct WideMachine {
  WideMachine() {
    network.add_group({.name = "v", .dimensions = {{150}}});
    network.add_group({.name = "h", .role = model::Role::hidden, .dimensions = {{260}}});
    std::mt19937 random(1);
    const std::vector<model::Range> layers{{0, 150}, {150, 255}, {255, 390}, {390, 410}};
    for (std::size_t layer = 1; layer < layers.size(); ++layer) {
      std::vector<double> weights(std::size_t{layers[layer - 1].size()} * layers[layer].size());
      for (double& weight : weights) weight = (static_cast<double>(random() % 1001) - 500) / 1500;
      network.blocks.push_back({layers[layer - 1], layers[layer], weights});
    }
    std::vector<double> values(70 * 150);
    for (double& value : values) value = std::array{0.0, 0.0, 1.0, 0.5, unknown}[random() % 5];
    data = Array({70, 150}, values);
  }

  Network network;
  Array data;
};

TEST(MeanField, SettlesEveryUnitOfAWideMachine) {
  const WideMachine wide;
  std::vector<std::size_t> rows(70);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<std::vector<double>> found(rows.size());
  inference::for_each_mean_field(
      wide.network, wide.data, rows, jit,
      [&](std::size_t row, std::span<const double> means) { found[row].assign(means.begin(), means.end()); });
  for (const std::size_t row : rows) {
    const std::vector<double>& means = found[row];
    ASSERT_EQ(means.size(), 410);
    std::vector<double> fields(means.size());
    model::for_each_connection(wide.network, [&](model::Row from, model::Row to, double weight) {
      fields[from] += weight * means[to];
      fields[to] += weight * means[from];
    });
    for (std::size_t unit = 0; unit < means.size(); ++unit) {
      const double given = unit < 150 ? wide.data[row * 150 + unit] : unknown;
      ASSERT_NEAR(means[unit], std::isnan(given) ? 1 / (1 + std::exp(-fields[unit])) : given, 1e-3);
    }
  }
}

TEST(DeepTraining, IsTheSameOnAnyThreadsAndBackEndAndAfterAStop) {
  const WideMachine wide;
  int calls_before_stop = -1;
  const auto stop_in_time = [&](const Network&) {
    if (calls_before_stop-- == 0) request_interrupt();
    return 0.0;
  };
  Settings settings{.epochs = 3, .batch = 50, .momentum = 0.5, .measures = {{"stop", stop_in_time}}};
  const auto trained = [&](const Context& context) {
    return parameters_of(train(wide.network, wide.data, settings, context).network);
  };
  const std::vector<double> by_default = trained({.backend = Backend::jit, .threads = 1});
  settings.rule.mean_field = true;
  EXPECT_EQ(by_default, trained({.backend = Backend::jit, .threads = 2}));
  EXPECT_EQ(by_default, trained({.backend = Backend::interpreter, .threads = 2}));

  // A run goes on with the clamped phase that it began with.
  for (const bool mean_field : {true, false}) {
    settings.rule.mean_field = mean_field;
    const std::vector<double> unbroken = trained(jit);
    EXPECT_EQ(unbroken == by_default, mean_field);
    settings.checkpoint = ::testing::TempDir() + "nnp_deep_" + std::to_string(std::random_device()());
    calls_before_stop = 1;
    EXPECT_THROW(trained(jit), Interrupted);
    clear_interrupt();
    settings.rule.mean_field.reset();
    EXPECT_EQ(trained(jit), unbroken);
    std::filesystem::remove(*std::exchange(settings.checkpoint, {}));
  }
}

}  // namespace
}  // namespace nnp::learning
