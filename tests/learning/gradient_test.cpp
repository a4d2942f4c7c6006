// Each loss against its definition, and each gradient against finite differences of that.

#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <random>

#include "runtime/base/interrupt.h"
#include "runtime/methods/learning/loss.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/tile_cases.h"
#include "runtime/methods/learning/train.h"
#include "tests/support/networks.h"
#include "tests/support/problems.h"

namespace nnp::learning {
namespace {

using model::Network;
using testing::State;
using enum model::Domain;

constexpr Context one_thread{.backend = Backend::jit, .threads = 1};
constexpr Context two_threads{.backend = Backend::jit, .threads = 2};

// Each group has one unit.
std::vector<double> values_of(const model::Group& group) {
  if (group.domain == categorical) return group.values;
  return {group.domain == spin ? -1.0 : 0.0, 1};
}

double sum_over_unknowns(const Network& network, State state) {
  const auto open = std::ranges::find_if(state, [](double value) { return std::isnan(value); });
  if (open == state.end()) return std::exp(-testing::naive_whole_energy(network, state));
  double total = 0;
  for (const double value : values_of(network.groups[open - state.begin()])) {
    *open = value;
    total += sum_over_unknowns(network, state);
  }
  return total;
}

double log_of_step(const Network& network, const State& both) {
  const std::size_t units = network.unit_count();
  std::vector<double> fields = network.biases;
  for (const model::Edge& arc : network.arcs) fields[arc.to] += arc.weight * both[arc.from];
  double total = 0;
  for (std::size_t unit = 0; unit < units; ++unit) {
    const double off = values_of(network.groups[unit])[0];
    total += both[units + unit] * fields[unit] - std::log(std::exp(off * fields[unit]) + std::exp(fields[unit]));
  }
  return total;
}

double log_of_row(const Network& network, State state, Method method) {
  if (network.is_directed()) return log_of_step(network, state);
  state.resize(network.unit_count(), unknown);
  const double own = sum_over_unknowns(network, state);
  if (method == Method::exact_gradient) return std::log(own / sum_over_unknowns(network, State(state.size(), unknown)));
  double total = 0;
  for (double& value : state) {
    const double kept = std::exchange(value, unknown);
    total += std::log(own / sum_over_unknowns(network, state));
    value = kept;
  }
  return total;
}

struct Fit {
  // `width` values for each row, of which the second is `?` in the first row if there are gaps.
  Fit(Network given, std::size_t count, std::size_t width, bool has_gaps, std::mt19937& random)
      : network(std::move(given)) {
    std::vector<double> values;
    for (std::size_t index = 0; index < count * width; ++index) {
      const std::vector<double> choices = values_of(network.groups[index % width % network.unit_count()]);
      values.push_back(has_gaps && index == 1 ? unknown : choices[random() % choices.size()]);
    }
    data = Array({count, width}, values);
    for (std::size_t row = 0; row < count; ++row) weights.push_back(static_cast<double>((row + 1) % 4));
    for (std::size_t unit = width; unit < network.unit_count(); ++unit) network.groups[unit].role = model::Role::hidden;
  }

  double defined_loss(const std::vector<double>& parameters, Method method) const {
    Network moved = network;
    set_parameters(moved, parameters);
    double total = 0;
    double weight = 0;
    State row(data.shape()[1]);
    for (std::size_t index = 0; index < weights.size(); ++index) {
      data.copy_to(index * row.size(), row);
      total -= weights[index] * log_of_row(moved, row, method);
      weight += weights[index];
    }
    double squares = 0;
    for (std::size_t place = network.row_count(); place < parameters.size(); ++place)
      squares += parameters[place] * parameters[place];
    return total / weight + decay / 2 * squares;
  }

  static constexpr double decay = 0.3;
  Network network;
  Array data;
  std::vector<double> weights;
};

// Along a few random directions, in the coordinates that L-BFGS sees.
void expect_true_gradient(const Fit& fit, Method method, double tolerance) {
  const Settings settings{.rule = {method}, .weights = RowWeights(fit.weights), .weight_decay = Fit::decay};
  const std::unique_ptr<Loss> loss = make_loss(fit.network, fit.data, settings, two_threads);
  const std::vector<double> parameters = parameters_of(fit.network);
  std::vector<double> gradient(parameters.size());
  EXPECT_NEAR(loss->evaluate(parameters, gradient), fit.defined_loss(parameters, method), 10 * tolerance);
  loss->whitening.pull_back(gradient);

  std::mt19937 random(0);
  constexpr double step = 1e-5;
  for (int trial = 0; trial < 2; ++trial) {
    std::array<std::vector<double>, 2> ends;
    ends.fill(loss->whitening.point_of(parameters));
    double slope = 0;
    for (std::size_t place = 0; place < gradient.size(); ++place) {
      const double part = static_cast<double>(random()) / 0x1p31 - 1;
      slope += part * gradient[place];
      ends[0][place] -= step * part;
      ends[1][place] += step * part;
    }
    for (std::vector<double>& end : ends) loss->whitening.find_parameters(std::vector(end), end);
    EXPECT_NEAR(slope, (fit.defined_loss(ends[1], method) - fit.defined_loss(ends[0], method)) / 2 / step, tolerance);
  }
}

// Enough for two tiles, of which the first has slots to spare.
Network dense_network(std::mt19937& random, double scale) {
  std::vector<model::Domain> domains(26, categorical);
  for (const int unit : {0, 7, 25}) domains[unit] = unit == 7 ? binary : spin;
  Network network = testing::random_network({domains, 0.9}, random);
  for (model::Edge& edge : network.edges) edge.weight *= scale;
  return network;
}

TEST(Losses, HaveTheTrueGradientWithPairsAndHigherTerms) {
  std::mt19937 random(1);
  for (const std::size_t higher_terms : {0, 4}) {
    Network network = testing::random_network({{categorical, spin, binary, categorical, spin, binary}}, random);
    testing::add_higher_terms(network, higher_terms, 0.3, random);
    for (const Method method : {Method::exact_gradient, Method::pseudolikelihood}) {
      expect_true_gradient({network, 70, 6, false, random}, method, 1e-7);
      expect_true_gradient({network, 9, 6, true, random}, method, 1e-7);
      expect_true_gradient({network, 9, 4, true, random}, method, 1e-7);
    }
  }
}

TEST(Losses, HaveTheTrueGradientInTiles) {
  std::mt19937 random(2);
  const Network network = dense_network(random, 0.2);
  ASSERT_EQ(tiling_to_learn_in(network).value_or(lower::Tiling{}).first_units.size(), 3U);
  expect_true_gradient({network, 13, 26, false, random}, Method::pseudolikelihood, 1e-4);
}

TEST(Losses, HaveTheTrueGradientOnASeries) {
  std::mt19937 random(3);
  for (const std::size_t units : {5, 70}) {
    std::vector<model::Domain> domains(units, spin);
    domains[1] = domains[3] = binary;
    const Network network = testing::random_network({domains, 0.8, 0, testing::Wiring::directed}, random);
    ASSERT_EQ(tiling_to_learn_in(network).has_value(), units == 70);
    expect_true_gradient({network, 1500, 2 * units, false, random}, Method::exact_gradient, units == 70 ? 2e-4 : 1e-7);
  }
}

// Where no unit is joined to another yet, the model's means are known.
TEST(TileLearner, FollowsTheGradientOfTheLikelihood) {
  std::mt19937 random(4);
  const Fit fit(dense_network(random, 0), 1200, 26, false, random);
  std::vector<double> means;
  std::vector<std::vector<double>> features(fit.weights.size());
  for (std::size_t unit = 0; unit < 26; ++unit) {
    const model::Group& group = fit.network.groups[unit];
    const auto feature = [&](double value, std::size_t place) {
      return group.domain == categorical ? static_cast<double>(value == group.values[place]) : value;
    };
    for (std::size_t place = 0; place < group.rows.size(); ++place) {
      std::array<double, 2> sums{};
      for (const double value : values_of(group)) {
        double field = 0;
        for (std::size_t own = 0; own < group.rows.size(); ++own)
          field += fit.network.biases[group.rows.begin + own] * feature(value, own);
        sums = {sums[0] + std::exp(field) * feature(value, place), sums[1] + std::exp(field)};
      }
      means.push_back(sums[0] / sums[1]);
      for (std::size_t row = 0; row < features.size(); ++row)
        features[row].push_back(feature(fit.data[row * 26 + unit], place));
    }
  }
  // All the rows at once, and then in batches.
  for (const std::size_t batch : {1200, 600}) {
    const Settings settings{.rule = {Method::pcd, 1, 1100},
                            .weights = RowWeights(fit.weights),
                            .epochs = 30,
                            .batch = batch,
                            .rate = 1e-5,
                            .final_rate = 1e-5,
                            .centre = false};
    const Network trained = train(fit.network, fit.data, settings, one_thread).network;
    for (const auto& [from, to, weight] : trained.edges) {
      double wanted = -means[from] * means[to];
      for (std::size_t row = 0; row < features.size(); ++row)
        wanted += fit.weights[row] / 1800 * features[row][from] * features[row][to];
      ASSERT_NEAR(weight / (30e-5 * 1200 / static_cast<double>(batch)), wanted, 0.025) << from << " " << to;
    }
  }
}

// A descent at its start keeps a schedule out of the tiles.
TEST(TileLearner, TakesThePathOfThePlainLearner) {
  std::mt19937 random(5);
  const Fit fit(dense_network(random, 0.05), 6000, 23, true, random);
  const model::Update sweep{.who = {{0, 26}}};
  Settings settings{.rule = {.method = Method::two_phase, .schedule = model::repeated(4, sweep)},
                    .epochs = 5,
                    .batch = 6000,
                    .rate = 0.1,
                    .momentum = 0.5,
                    .weight_decay = 0.5};
  const std::vector<double> tiled = parameters_of(train(fit.network, fit.data, settings, one_thread).network);
  settings.rule.schedule = {model::Update{{{0, 1}}, model::UpdateRule::descent}, settings.rule.schedule};
  const std::vector<double> plain = parameters_of(train(fit.network, fit.data, settings, one_thread).network);
  for (std::size_t place = 0; place < tiled.size(); ++place) ASSERT_NEAR(tiled[place], plain[place], 0.04) << place;
  EXPECT_NE(tiled, plain);
}

TEST(TileLearner, GivesOneModelOnAnyThreadsAndAfterAStop) {
  std::mt19937 random(6);
  const Fit fit(testing::random_network({std::vector(125, categorical), 0.5}, random), 40, 120, true, random);
  int calls_before_stop = -1;
  const auto stop = [&](const Network&) {
    if (calls_before_stop-- == 0) request_interrupt();
    return 0.0;
  };
  Settings settings{.epochs = 30, .batch = 25, .momentum = 0.5, .measures = {{"stop", stop}}, .measure_every = 10};
  const std::vector<double> unbroken = parameters_of(train(fit.network, fit.data, settings, one_thread).network);
  settings.checkpoint = ::testing::TempDir() + "nnp_tiles_" + std::to_string(std::random_device()());
  calls_before_stop = 2;
  EXPECT_THROW(train(fit.network, fit.data, settings, two_threads), Interrupted);
  clear_interrupt();
  EXPECT_EQ(parameters_of(train(fit.network, fit.data, settings, two_threads).network), unbroken);
  std::filesystem::remove(*settings.checkpoint);
}

}  // namespace
}  // namespace nnp::learning
