#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/methods/inference/ais.h"
#include "runtime/methods/inference/convergence.h"
#include "runtime/methods/inference/expectation.h"
#include "runtime/methods/inference/jumps.h"
#include "runtime/methods/inference/sample.h"
#include "tests/inference/oracle.h"

namespace nnp::testing {
namespace {

using model::Domain;
using model::Network;

// Values for `every`, which asks for chains where a sum would do.
constexpr std::array<std::optional<std::uint64_t>, 2> sums_and_chains{std::nullopt, 8};

// Of the rows [first, first + count) from the network's distribution.
double total_variation(const Network& network, double temperature, const Array& states, std::size_t first,
                       std::size_t count) {
  std::map<State, double> shares;
  State state(network.unit_count());
  for (std::size_t row = first; row < first + count; ++row) {
    states.copy_to(row * state.size(), state);
    shares[state] += 1.0 / count;
  }
  const std::vector<State> every = all_states(network);
  const std::vector<double> probabilities = naive_distribution(network, temperature);
  double total = 0;
  for (std::size_t row = 0; row < every.size(); ++row) total += std::abs(shares[every[row]] - probabilities[row]);
  return total / 2;
}

State column_means(const Array& states) {
  State means(states.shape().back());
  for (std::size_t index = 0; index < states.size(); ++index) means[index % means.size()] += states[index];
  for (double& mean : means) mean *= static_cast<double>(means.size()) / states.size();
  return means;
}

// All pairs have one weight and all units one bias.
Network uniform_network(Domain domain, model::Unit units, double weight, double bias) {
  Network network;
  network.add_group({.name = "s", .domain = domain, .dimensions = {{units}}});
  network.biases.assign(units, bias);
  for (model::Unit from = 0; from < units; ++from) {
    for (model::Unit to = from + 1; to < units; ++to) network.edges.push_back({from, to, weight});
  }
  return network;
}

double uniform_binary_log_partition(int units, double weight, double bias) {
  double total = 0;
  for (int count = 0; count <= units; ++count) {
    const double ways = std::lgamma(units + 1) - std::lgamma(count + 1) - std::lgamma(units - count + 1);
    total += std::exp(ways + weight * count * (count - 1) / 2 + bias * count);
  }
  return std::log(total);
}

// Of chains in which each value is `memory` times the last plus noise; chain 0 is shifted.
inference::Convergence judge_autoregression(std::size_t chains, std::size_t records, double memory, double shift) {
  Network network;
  network.add_group({.name = "x", .domain = Domain::gaussian});
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> values;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    double value = normal(random);
    for (std::size_t record = 0; record < records; ++record) {
      value = memory * value + std::sqrt(1 - memory * memory) * normal(random);
      values.push_back(1e6 + value + (chain == 0 ? shift : 0));
    }
  }
  inference::Monitor monitor(network, 1, chains, records);
  monitor.add(Array({chains, records, 1}, values), Array({chains, records}, std::vector<double>(values.size())));
  return monitor.convergence();
}

TEST(Convergence, MeasuresTheKnownWorthOfCorrelatedDraws) {
  for (const std::size_t chains : {1, 4, 200}) {
    const inference::Convergence found = judge_autoregression(chains, 200001 / chains, 0.8, 0);
    EXPECT_TRUE(found.agrees());
    EXPECT_NEAR(found.effective_size / (200000 * 0.2 / 1.8), 1, 0.25) << chains;
  }
}

// Two of the eight halves are shifted by 2, so their means have the variance 6 / 7. These are too many records to rank.
TEST(Convergence, SeesAChainThatStandsApart) {
  const inference::Convergence found = judge_autoregression(4, 40000, 0, 2);
  EXPECT_NEAR(found.rhat, std::sqrt(1 + 6.0 / 7), 0.03);
  EXPECT_LT(found.effective_size, 30);
  EXPECT_TRUE(std::isnan(judge_autoregression(4, 3, 0, 0).rhat));
}

TEST(Sample, FollowsTheDistributionFromWarmToFrozen) {
  std::mt19937 random(2);
  for (const double temperature : {2.0, 0.4, 0.1, 0.01}) {
    const Network network = mixed_network(6, 2, 0, 1, random);
    for (const std::optional<std::uint64_t> every : sums_and_chains) {
      const inference::Samples found =
          inference::sample({model::Analysis(network), temperature}, {.rows = 32000, .every = every});
      EXPECT_EQ(found.method == "exact", !every);
      EXPECT_LT(total_variation(network, temperature, found.states, 0, 32000), 0.03) << temperature;
      EXPECT_TRUE(found.convergence.agrees());
      EXPECT_GT(found.convergence.effective_size, 8000);
    }
  }
}

TEST(Sample, HoldsAClampAmongAllDomains) {
  std::mt19937 random(3);
  const Network network = mixed_network(6, 2, 2, 0.8, random);
  State clamp = all_unknown(network);
  clamp[0] = 0.5;
  clamp[3] = 1;
  const State expected = naive_sum(network, clamp, 1.5).means;
  for (const std::optional<std::uint64_t> every : sums_and_chains) {
    const State found = column_means(
        inference::sample({model::Analysis(network), 1.5, Array({1, 8}, clamp)}, {.rows = 64000, .every = every})
            .states);
    for (std::size_t unit = 0; unit < 8; ++unit) EXPECT_NEAR(found[unit], expected[unit], 0.04) << unit;
  }
}

// So many units are listed that their states come in many blocks.
TEST(Sample, DrawsExactlyAcrossBlocks) {
  std::mt19937 random(8);
  const Network network = scaled(mixed_network(13, 0, 0, 1, random), 0.5);
  const State expected = naive_sum(network, all_unknown(network), 1).means;
  const inference::Samples found = inference::sample({model::Analysis(network)}, {.rows = 64000});
  ASSERT_EQ(found.method, "exact");
  const State means = column_means(found.states);
  for (std::size_t unit = 0; unit < 13; ++unit) EXPECT_NEAR(means[unit], expected[unit], 0.04) << unit;
}

TEST(Sample, WeighsTwoDeepModesByJumping) {
  const Network network = uniform_network(Domain::spin, 8, 2, 0.05);
  const inference::Samples found = inference::sample({model::Analysis(network)}, {.rows = 8000, .every = 4});
  EXPECT_EQ(found.method, "jumps");
  EXPECT_LT(total_variation(network, 1, found.states, 0, 8000), 0.03);
}

// The components are random, so they fit nothing, and a wrong rule for accepting would show.
TEST(Jumps, KeepTheDistributionWhateverTheMixture) {
  std::mt19937 random(9);
  for (const double density : {0.4, 1.0}) {
    Network network = mixed_network(5, 0, 0, density, random);
    // With a constraint, even one that always holds, no unit is summed out.
    if (density == 1) network.constraints.push_back({.name = "idle"});
    const model::Analysis analysis(network);
    const inference::TargetDistribution target{analysis};
    std::vector<inference::Mixture::Component> components;
    for (const double weight : {1, 2, 5}) {
      inference::Shares shares;
      for (const model::Group& group : network.groups) {
        for (model::Unit unit = 0; unit < group.units.size(); ++unit) {
          State odds(std::max(2U, group.rows_per_unit()));
          std::ranges::generate(odds, [&] { return std::uniform_real_distribution(0.1, 1.0)(random); });
          const double total = std::accumulate(odds.begin(), odds.end(), 0.0);
          for (model::Row row = 0; row < group.rows_per_unit(); ++row) shares.push_back(odds[row] / total);
        }
      }
      components.push_back({shares, 100, weight});
    }
    const auto mixture =
        std::make_shared<const inference::Mixture>(std::make_shared<const inference::Marginal>(target), components);
    constexpr std::size_t chains = 32000;
    inference::JumpingChains jumping(target, inference::sample(target, {.rows = chains}).states.reshaped({chains, 5}),
                                     mixture, 1);
    const Array before = jumping.states();
    for (int turn = 0; turn < 4; ++turn) jumping.jump();
    EXPECT_NE(jumping.states().to_vector(), before.to_vector());
    EXPECT_LT(total_variation(network, 1, jumping.states(), 0, chains), 0.03) << density;
  }
}

// Half the probability is at all on, but the first unit to be updated turns off unless nearly all the others are on.
TEST(Sample, FindsAModeThatRandomStartsMiss) {
  Network network = uniform_network(Domain::binary, 13, 0, -3);
  network.biases[0] = -12 * 12 + 12 * std::log1p(std::exp(-3)) + 12 * 3;
  for (model::Edge& edge : network.edges) edge.weight = edge.from == 0 ? 12 : 0;
  const double expected = naive_sum(network, all_unknown(network), 1).means[0];
  ASSERT_NEAR(expected, 0.5, 0.01);
  const Array states = inference::sample({model::Analysis(network)}, {.rows = 4000, .every = 4}).states;
  EXPECT_NEAR(column_means(states)[0], expected, 0.04);
}

// Seven separate magnets have more modes than are listed.
TEST(Sample, TempersWhereTheModesAreTooMany) {
  Network network = uniform_network(Domain::spin, 28, 2, 0.05);
  std::erase_if(network.edges, [](const model::Edge& edge) { return edge.from / 4 != edge.to / 4; });
  const inference::Samples found = inference::sample({model::Analysis(network)}, {.rows = 2000, .every = 16});
  EXPECT_EQ(found.method, "tempering");
  const State means = column_means(found.states);
  EXPECT_NEAR(std::accumulate(means.begin(), means.end(), 0.0) / 28, std::tanh(0.2), 0.06);
}

TEST(Sample, GivesBothSidesOfAMagnetUnlessStartedOnOne) {
  const Network network = uniform_network(Domain::spin, 10, 2, 0);
  const inference::Samples free = inference::sample({model::Analysis(network)}, {.rows = 6400, .every = 4});
  EXPECT_LT(total_variation(network, 1, free.states, 0, 6400), 0.02);
  const Array ones({1, 10}, State(10, 1));
  EXPECT_EQ(column_means(inference::sample({model::Analysis(network)}, {.rows = 64, .start = ones}).states),
            State(10, 1));
}

TEST(Sample, HasTheSameBitsOnAnyThreadsAndBackEnd) {
  const Network network = uniform_network(Domain::spin, 5, 2, 0.1);
  const auto draw = [&](Context context) {
    return inference::sample({model::Analysis(network), 1, {}, context}, {.rows = 100, .every = 4, .seed = 7})
        .states.to_vector();
  };
  EXPECT_EQ(draw({.backend = Backend::interpreter, .threads = 1}), draw({.backend = Backend::jit, .threads = 2}));
}

TEST(Temper, EveryRungFollowsItsOwnDistribution) {
  std::mt19937 random(4);
  const Network network = mixed_network(5, 0, 0, 1, random);
  const inference::Tempered found = inference::temper({model::Analysis(network), 0.2}, {.rows = 16000}, {});
  ASSERT_GT(found.temperatures.size(), 2);
  for (std::size_t rung = 0; rung < found.temperatures.size(); ++rung) {
    EXPECT_LT(total_variation(network, found.temperatures[rung], found.states, rung * 16000, 16000), 0.035);
  }
  for (const double rate : found.swap_rates) EXPECT_NEAR(rate, 0.6, 0.25);
}

// No rung of this ladder is hot enough to cross between the two sides.
TEST(Temper, RefusesDrawsThatHaveNotMixed) {
  const Network network = uniform_network(Domain::spin, 4, 9, 0.1);
  EXPECT_THROW(inference::temper({model::Analysis(network)}, {.rows = 16}, {.temperatures = {{1, 1.1}}}), Error);
}

TEST(Ais, ErrorCoversTheTruthAsOftenAsItClaims) {
  std::mt19937 random(5);
  constexpr int runs = 60;
  int within_one = 0;
  int within_two = 0;
  for (int network_index = 0; network_index < 3; ++network_index) {
    const Network network = mixed_network(6, 2, network_index % 2, 0.9, random);
    State clamp = all_unknown(network);
    if (network_index > 0) clamp[0] = 1;
    const double truth = naive_sum(network, clamp, 0.7).log_sum;
    for (std::uint64_t seed = 0; seed < runs / 3; ++seed) {
      const inference::AisEstimate found = inference::ais(
          {model::Analysis(network), 0.7, Array({1, clamp.size()}, clamp)}, {.chains = 64, .steps = 100, .seed = seed});
      within_one += std::abs(found.log_partition - truth) < found.error ? 1 : 0;
      within_two += std::abs(found.log_partition - truth) < 2 * found.error ? 1 : 0;
    }
  }
  EXPECT_NEAR(within_one, 0.68 * runs, 10);
  EXPECT_GE(within_two, 0.87 * runs);
}

TEST(Ais, IntegratesGaussianUnitsAtAnyTemperature) {
  std::mt19937 random(6);
  const Network network = mixed_network(3, 1, 2, 1, random);
  const inference::AisEstimate found = inference::ais({model::Analysis(network), 2}, {.chains = 256});
  EXPECT_NEAR(found.log_partition, naive_sum(network, all_unknown(network), 2).log_sum, 4 * found.error);
  EXPECT_LT(found.error, 0.03);
}

// From its own biases, every chain would end with all units off.
TEST(Ais, CountsBothModesOfAMagnetWrittenInBits) {
  const model::Network network = uniform_network(Domain::binary, 30, 0.6, -8.7);
  const inference::AisEstimate found = inference::ais({model::Analysis(network)}, {.chains = 256});
  EXPECT_NEAR(found.log_partition, uniform_binary_log_partition(30, 0.6, -8.7), 4 * found.error);
  EXPECT_LT(found.error, 0.04);
}

TEST(Predict, SamplesWhenAskedAndAgreesWithTheSum) {
  std::mt19937 random(7);
  const Network network = mixed_network(7, 2, 1, 0.6, random);
  std::vector<State> states(9);
  std::ranges::generate(states, [&] { return random_state(network, 0.5, random); });
  const inference::Expected found =
      inference::predict(model::Analysis(network), data_from(network, states), {.sweeps = 1000}, {});
  EXPECT_GT(found.largest_error, 0);
  for (std::size_t row = 0; row < states.size(); ++row) {
    const State expected = naive_sum(network, states[row], 1).means;
    for (std::size_t unit = 0; unit < 6; ++unit) EXPECT_NEAR(found.values[row * 6 + unit], expected[unit], 0.08);
  }
}

}  // namespace
}  // namespace nnp::testing
