#include "runtime/methods/inference/exact.h"

#include <gtest/gtest.h>

#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/methods/inference/expectation.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/learning/lbfgs.h"
#include "runtime/methods/learning/loss.h"
#include "runtime/methods/learning/parameters.h"
#include "tests/inference/oracle.h"

namespace nnp::testing {
namespace {

using learning::Method;
using model::Domain;
using model::Network;

TEST(LogPartition, MatchesBruteForceOnAnyConnectivityAndScale) {
  std::mt19937 random(1);
  for (const double density : {0.1, 0.35, 1.0}) {
    for (const double temperature : {3.0, 0.5, 0.02, 0.004, 1e-5}) {
      const Network network = mixed_network(12, 0, 0, density, random);
      const double expected = naive_sum(network, all_unknown(network), temperature).log_sum;
      EXPECT_NEAR(inference::log_partition(model::Analysis(network), temperature, {}), expected,
                  1e-12 * (1 + std::abs(expected)))
          << density << " " << temperature;
    }
  }
}

TEST(LogPartition, IntegratesGaussianUnits) {
  std::mt19937 random(2);
  for (const double temperature : {0.7, 2.0}) {
    for (const auto& [discrete, gaussians] : {std::pair(3, 2), {9, 1}}) {
      const Network network = mixed_network(discrete, 0, gaussians, 0.8, random);
      EXPECT_NEAR(inference::log_partition(model::Analysis(network), temperature, {}),
                  naive_sum(network, all_unknown(network), temperature).log_sum, 1e-9);
    }
  }
}

// Its product over the wide layer passes through many rescalings.
TEST(LogPartition, SumsOutTheWideLayerOfAnRbm) {
  std::mt19937 random(3);
  for (const double scale : {1.0, 30.0}) {
    Network rbm;
    rbm.add_group({.name = "v", .dimensions = {{400}}});
    rbm.add_group({.name = "h", .role = model::Role::hidden, .dimensions = {{10}}});
    std::normal_distribution<double> normal(0, scale);
    model::DenseBlock& block = rbm.blocks.emplace_back(rbm.groups[0].rows, rbm.groups[1].rows);
    for (int cell = 0; cell < 4000; ++cell) block.weights.push_back(normal(random));
    std::vector<long double> logs(1024);
    for (int cell = 0; cell < 1024 * 400; ++cell) {
      double field = 0;
      for (int unit = 0; unit < 10; ++unit) field += (cell / 400 >> unit & 1) * block.weights[cell % 400 * 10 + unit];
      logs[cell / 400] += std::log1p(std::exp(field));
    }
    const long double peak = std::ranges::max(logs);
    long double total = 0;
    for (const long double value : logs) total += std::exp(value - peak);
    EXPECT_NEAR(inference::log_partition(model::Analysis(rbm), 1, {}), peak + std::log(total), 1e-8);
  }
}

TEST(LogPartition, HasTheSameBitsOnAnyThreads) {
  std::mt19937 random(4);
  const Network network = random_network({std::vector(23, Domain::spin), 1}, random);
  EXPECT_EQ(inference::log_partition(model::Analysis(network), 1, {.threads = 1}),
            inference::log_partition(model::Analysis(network), 1, {.threads = 2}));
}

TEST(LogPartition, RefusesWhatIsTooLarge) {
  std::mt19937 random(5);
  const Network network = random_network({std::vector(40, Domain::spin), 1}, random);
  EXPECT_THROW(inference::log_partition(model::Analysis(network), 1, {}), Error);
  EXPECT_THROW(inference::exact(model::Analysis(network), 1, {}, {}), Error);
}

TEST(Exact, ListsTheDistributionInCountingOrder) {
  std::mt19937 random(6);
  const Network network = mixed_network(7, 2, 0, 0.7, random);
  const inference::Distribution found = inference::exact(model::Analysis(network), 1.5, {}, {});
  const std::vector<State> states = all_states(network);
  const std::vector<double> probabilities = naive_distribution(network, 1.5);
  ASSERT_EQ(found.probabilities.size(), states.size());
  for (std::size_t row = 0; row < states.size(); ++row) {
    State state(7);
    found.states.copy_to(row * 7, state);
    EXPECT_EQ(state, states[row]);
    EXPECT_NEAR(found.probabilities[row], probabilities[row], 1e-14);
  }
}

TEST(Exact, PutsGaussianUnitsAtTheirMeans) {
  std::mt19937 random(7);
  const Network network = mixed_network(4, 0, 1, 1, random);
  const inference::Distribution found = inference::exact(model::Analysis(network), 2, {}, {});
  const State expected = naive_sum(network, all_unknown(network), 2).means;
  for (std::size_t unit = 0; unit < 5; ++unit) {
    double mean = 0;
    for (std::size_t row = 0; row < found.probabilities.size(); ++row) {
      mean += found.probabilities[row] * found.states[row * 5 + unit];
    }
    EXPECT_NEAR(mean, expected[unit], 1e-9);
  }
}

void expect_sums_and_predictions(const Network& network, const std::vector<State>& states) {
  const Array data = data_from(network, states);
  const std::vector<double> energies = inference::free_energies(model::Analysis(network), data, 1, {});
  const Array predicted = inference::predict(model::Analysis(network), data, {}, {}).values;
  const std::size_t width = data.shape()[1];
  for (std::size_t row = 0; row < states.size(); ++row) {
    const NaiveSum expected = naive_sum(network, states[row], 1);
    EXPECT_NEAR(energies[row], -expected.log_sum, 1e-9);
    for (std::size_t unit = 0; unit < width; ++unit)
      EXPECT_NEAR(predicted[row * width + unit], expected.means[unit], 1e-9);
  }
}

TEST(Conditionals, SumOutHiddenUnitsAndUnknowns) {
  std::mt19937 random(8);
  for (const double density : {0.2, 0.9}) {
    for (const auto& [discrete, gaussians, scale] : {std::tuple(13, 0, 1.0), {13, 0, 150.0}, {6, 1, 1.0}}) {
      const Network network = scaled(mixed_network(discrete, 3, gaussians, density, random), scale);
      std::vector<State> states;
      for (const double share : {0.0, 0.0, 0.3, 0.6, 1.0}) states.push_back(random_state(network, share, random));
      expect_sums_and_predictions(network, states);
    }
  }
}

double naive_loss(const Network& network, const std::vector<State>& states, Method method, double decay) {
  const double log_partition = naive_sum(network, all_unknown(network), 1).log_sum;
  double total = 0;
  for (const State& state : states) {
    const double log_sum = naive_sum(network, state, 1).log_sum;
    if (method == Method::exact_gradient) total += log_partition - log_sum;
    for (std::size_t unit = 0; method == Method::pseudolikelihood && unit < state.size(); ++unit) {
      State others = state;
      others[unit] = unknown;
      total += naive_sum(network, others, 1).log_sum - log_sum;
    }
  }
  total /= states.size();
  for (const model::Edge& edge : network.edges) total += decay * edge.weight * edge.weight / 2;
  return total;
}

void expect_loss_and_gradient(Network network, Method method, std::mt19937& random) {
  network.edges.front().weight = 0;
  std::vector<State> states;
  for (const double share : {0.0, 0.0, 0.0, 0.2, 0.5}) states.push_back(random_state(network, share, random));
  states.push_back(states.front());
  const auto loss =
      learning::make_loss(network, data_from(network, states), {.rule = {method}, .weight_decay = 0.1}, {});
  std::vector<double> point = learning::parameters_of(network);
  std::vector<double> gradient(point.size());
  EXPECT_NEAR(loss->evaluate(point, gradient), naive_loss(network, states, method, 0.1), 1e-8);

  constexpr double step = 1e-5;
  std::vector<double> ignored(point.size());
  for (std::size_t place = 0; place < point.size(); ++place) {
    const double centre = std::exchange(point[place], point[place] + step);
    const double above = loss->evaluate(point, ignored);
    point[place] = centre - step;
    const double below = loss->evaluate(point, ignored);
    point[place] = centre;
    ASSERT_NEAR(gradient[place], (above - below) / (2 * step), 1e-6) << place;
  }
}

TEST(Loss, MatchesBruteForceAndFiniteDifferences) {
  std::mt19937 random(9);
  for (const Method method : {Method::exact_gradient, Method::pseudolikelihood}) {
    expect_loss_and_gradient(mixed_network(12, 0, 0, 0.8, random), method, random);
    expect_loss_and_gradient(mixed_network(8, 3, 0, 0.6, random), method, random);
    expect_loss_and_gradient(mixed_network(11, 3, 0, 0.25, random), method, random);
    expect_loss_and_gradient(restricted(mixed_network(9, 4, 0, 0.9, random)), method, random);
    expect_loss_and_gradient(mixed_network(5, 0, 1, 0.9, random), method, random);
    expect_loss_and_gradient(restricted(mixed_network(5, 3, 1, 1, random)), method, random);
    Network hidden_gaussian = mixed_network(5, 0, 1, 0.9, random);
    hidden_gaussian.groups.front().role = model::Role::hidden;
    expect_loss_and_gradient(hidden_gaussian, method, random);
  }
}

TEST(Lbfgs, FollowsRosenbrocksValley) {
  const auto valley = [](std::span<const double> point, std::span<double> gradient) {
    const double across = point[1] - point[0] * point[0];
    gradient[0] = 2 * (point[0] - 1) - 400 * point[0] * across;
    gradient[1] = 200 * across;
    return (1 - point[0]) * (1 - point[0]) + 100 * across * across;
  };
  const learning::Minimum found = learning::minimise(valley, {-1.2, 1}, 60, 0, [](std::span<const double>) {});
  EXPECT_NEAR(found.point[0], 1, 1e-6);
  EXPECT_NEAR(found.point[1], 1, 1e-6);
}

}  // namespace
}  // namespace nnp::testing
