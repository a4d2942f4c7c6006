// Ladders, exchanges, twins and clusters, held to chances worked out by brute force.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/sampler/transitions.h"
#include "tests/support/problems.h"

namespace nnp::testing {
namespace {

using model::UpdateOrder;
using model::UpdateRule;
using enum model::Domain;

constexpr std::size_t many_chains = 10'001;

// The rungs of each chain, side by side.
Array whole_ladders(const Array& states, std::size_t rungs) {
  std::vector<double> values;
  const std::size_t chains = states.shape().front() / rungs;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    for (std::size_t rung = 0; rung < rungs; ++rung)
      std::ranges::copy(row_of(states, rung * chains + chain), std::back_inserter(values));
  }
  return {{chains, rungs * states.shape().back()}, std::move(values)};
}

State side_by_side(State first, const State& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

model::Network network_in(const std::string& layout, std::mt19937& random) {
  if (layout.starts_with("potts")) return random_network({{categorical, categorical}, 1, 0.25, Wiring::potts}, random);
  if (layout == "tiles") return random_network({{categorical, spin}, 1}, random);
  model::Network network = random_network({{spin, spin, spin}, 1, 0.25}, random);
  if (layout == "tracked") network.constraints.push_back(linear_constraint({0, 1}, {1}, model::Relation::at_most, 0));
  if (layout != "layers") return network;
  network.groups[0].role = model::Role::hidden;
  network.edges = {{0, 1, std::sqrt(0.5)}, {0, 2, -std::log(1.5)}};
  return network;
}

// The sweep after the exchange shows whether all that a layout keeps has followed the states.
void expect_exact_exchanges(std::initializer_list<const char*> layouts, const Context& context) {
  std::mt19937 random(1);
  for (const char* layout : layouts) {
    SCOPED_TRACE(layout);
    const model::Network network = network_in(layout, random);
    std::vector<model::Unit> units(network.unit_count());
    std::iota(units.begin(), units.end(), 0);
    model::Update update = sweep(network, UpdateRule::gibbs, 1,
                                 network.constraints.empty() ? UpdateOrder::by_index : UpdateOrder::synchronously);
    update.ladder = {0.5, 2};
    const auto after = [&](const State& state, int rung) {
      return after_sweep(network, {{state, 1}}, units, update.rule, update.ladder[rung], update.order);
    };
    const State start = all_states(network)[1];
    Distribution expected;
    const auto add = [&](const State& cold, const State& hot, double chance) {
      for (const auto& [first, first_chance] : after(cold, 0)) {
        for (const auto& [second, second_chance] : after(hot, 1))
          expected[side_by_side(first, second)] += chance * first_chance * second_chance;
      }
    };
    double swap_rate = 0;
    for (const auto& [cold, cold_chance] : after(start, 0)) {
      for (const auto& [hot, hot_chance] : after(start, 1)) {
        const double swap =
            std::min(1.0, std::exp(1.5 * (penalised_energy(network, cold) - penalised_energy(network, hot))));
        add(cold, hot, cold_chance * hot_chance * (1 - swap));
        add(hot, cold, cold_chance * hot_chance * swap);
        swap_rate += cold_chance * hot_chance * swap;
      }
    }
    const engine::Draws draws =
        run(network, {update, model::Exchange{}, update}, {.chains = many_chains, .layout = layout, .team = 2},
            {random(), {Array({1, start.size()}, start)}, std::vector(network.constraints.size(), penalty_weight)},
            context);
    expect_drawn_from(expected, whole_ladders(draws.states, 2));
    double chances = 0;
    for (std::size_t chain = 0; chain < many_chains; ++chain)
      chances += draws.tally(chain, lower::ExchangeTally::chances);
    EXPECT_NEAR(chances / many_chains, swap_rate, 0.02);
  }
}

TEST(Ladders, SweepsAndAnExchangeMakeTheExactTransitions) {
  expect_exact_exchanges(
      {"lanes", "bits", "bytes", "cached", "levels", "layers", "potts", "potts_levels", "tiles", "tracked"}, jit);
}

TEST(OnDriver, SweepsAndAnExchangeMakeTheExactTransitions) { expect_exact_exchanges({"lanes", "bits"}, opencl); }

Distribution boltzmann(const model::Network& network, double temperature, const State& clamp) {
  Distribution chances;
  double total = 0;
  for (const State& state : all_states(network)) {
    if (!std::ranges::equal(state, clamp, [](double own, double held) { return std::isnan(held) || own == held; }))
      continue;
    total += chances[state] = std::exp(-naive_energy(network, state) / temperature);
  }
  for (auto& [state, chance] : chances) chance /= total;
  return chances;
}

TEST(Clusters, ReachTheDistributionWithAnySignsBiasesAndClamps) {
  std::mt19937 random(2);
  const NetworkRecipe potts{std::vector(4, categorical), 0.9, 0, Wiring::potts};
  for (const auto& [layout, recipe] :
       std::vector<std::pair<std::string, NetworkRecipe>>{{"lanes", {std::vector(5, spin), 1}},
                                                          {"lanes", {{binary, spin, binary, binary, spin}, 0.8, 0.25}},
                                                          {"levels", {{spin, binary, spin, spin, spin}, 0.8}},
                                                          {"cached", {std::vector(5, spin), 1, 0.25}},
                                                          {"potts", potts},
                                                          {"potts_levels", potts}}) {
    for (const bool is_plain : {true, false}) {
      SCOPED_TRACE(layout + (is_plain ? ", plain" : ""));
      model::Network network = random_network(recipe, random);
      State clamp(network.unit_count(), unknown);
      if (is_plain) {
        std::ranges::fill(network.biases, 0);
        for (model::Edge& edge : network.edges) edge.weight = std::abs(edge.weight);
      } else {
        clamp[2] = 1;
      }
      engine::RunInputs inputs{random(), {Array({1, clamp.size()}, all_states(network).back())}};
      if (!is_plain) inputs.starts.clamp = Array({1, clamp.size()}, clamp);
      const engine::ChainPlan plan{.chains = many_chains, .clamps = !is_plain, .layout = layout};
      expect_drawn_from(boltzmann(network, 1.3, clamp),
                        run(network, repeated(60, sweep(network, UpdateRule::cluster, 1.3)), plan, inputs).states);
    }
  }
}

// One step, summed over every set of bonds. With many loops, trees must often be joined.
TEST(Clusters, OneStepIsSwendsenAndWangs) {
  std::mt19937 random(3);
  model::Network network = random_network({std::vector(6, spin), 0.9}, random);
  std::ranges::fill(network.biases, 0);
  const State start{1, 1, -1, 1, 1, 1};
  Distribution expected;
  for (std::uint32_t bonds = 0; bonds < 1U << network.edges.size(); ++bonds) {
    double chance = 1;
    std::vector<int> cluster{0, 1, 2, 3, 4, 5};
    for (std::size_t index = 0; index < network.edges.size(); ++index) {
      const auto [from, to, weight] = network.edges[index];
      const double holds = std::max(0.0, 1 - std::exp(-2 * weight * start[from] * start[to] / 1.5));
      const bool is_bond = (bonds >> index & 1) != 0;
      chance *= is_bond ? holds : 1 - holds;
      if (is_bond) std::ranges::replace(cluster, int{cluster[from]}, int{cluster[to]});
    }
    for (int flips = 0; chance > 0 && flips < 64; ++flips) {
      State state = start;
      for (std::size_t unit = 0; unit < state.size(); ++unit) state[unit] *= (flips >> cluster[unit] & 1) != 0 ? -1 : 1;
      expected[state] += chance / 64;
    }
  }
  for (const char* layout : {"lanes", "cached"}) {
    expect_drawn_from(expected, run(network, sweep(network, UpdateRule::cluster, 1.5),
                                    {.chains = 4 * many_chains, .layout = layout}, {random(), {Array({1, 6}, start)}})
                                    .states);
  }
}

void expect_chains_to_follow_their_networks(const Context& context) {
  std::mt19937 random(4);
  std::vector<model::Network> networks(3, random_network({std::vector(4, spin), 1, 0.25}, random));
  for (model::Network& network : networks) {
    for (double& bias : network.biases) bias *= random() % 2 == 0 ? 1 : -1;
    for (model::Edge& edge : network.edges) edge.weight *= random() % 2 == 0 ? 1 : -1;
    network.offset = static_cast<double>(random() % 10);
  }
  const std::array analyses{model::Analysis(networks[0]), model::Analysis(networks[1]), model::Analysis(networks[2])};
  const engine::ChainPlan plan{.chains = 3 * many_chains, .batch = {&analyses[0], &analyses[1], &analyses[2]}};
  const auto energy = std::make_shared<model::Expression>(model::expression_of({model::RecordOperator::energy}));
  const model::Schedule schedule{sweep(networks[0], UpdateRule::metropolis, 0.8), model::RecordNumber{"e", energy}};
  const State start{1, -1, -1, 1};
  const engine::Draws draws = run(networks[0], schedule, plan, {random(), {Array({1, 4}, start)}}, context);
  for (std::size_t index = 0; index < 3; ++index) {
    const Array own = draws.states.take({many_chains, 4}, std::array{index * many_chains * 4}, many_chains * 4);
    expect_drawn_from(
        after_sweep(networks[index], {{start, 1}}, {0, 1, 2, 3}, UpdateRule::metropolis, 0.8, UpdateOrder::by_index),
        own);
    for (std::size_t chain = 0; chain < many_chains; ++chain)
      ASSERT_EQ(draws.numbers.at("e")[index * many_chains + chain], naive_energy(networks[index], row_of(own, chain)));
  }
}

TEST(Batches, EachChainFollowsItsOwnNetwork) {
  expect_chains_to_follow_their_networks(jit);
  expect_chains_to_follow_their_networks(as_gpu);
}

}  // namespace
}  // namespace nnp::testing
