#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "compiler/model/analysis/weight_step.h"
#include "runtime/engine/chain_batch.h"
#include "tests/sampler/transitions.h"
#include "tests/support/contexts.h"
#include "tests/support/problems.h"

namespace nnp::engine {
namespace {

using testing::after_sweep;
using testing::Distribution;
using testing::expect_drawn_from;
using testing::jit;
using testing::penalty_weight;
using testing::row_of;
using testing::run;
using testing::sweep;
using testing::transition;

using model::Network;
using model::Schedule;
using model::UpdateOrder;
using model::UpdateRule;
using testing::State;
using testing::Wiring;
using enum model::Domain;

struct Case {
  std::string layout;
  testing::NetworkRecipe recipe;
  std::vector<UpdateOrder> orders;
  std::size_t higher_terms = 0;
  int function_depth = 0;
  bool has_constraints = false;
};

Network network_for(const Case& trial, std::mt19937& random) {
  Network network = testing::random_network(trial.recipe, random);
  const double step = trial.recipe.step == 0 ? std::numbers::sqrt2 / 4 : trial.recipe.step;
  testing::add_higher_terms(network, trial.higher_terms, step, random);
  if (trial.function_depth > 0)
    network.higher_terms.functions = testing::random_functions(network, step, trial.function_depth, random).functions;
  if (network.is_directed()) return network;
  // One that always holds must change nothing.
  network.constraints.push_back(testing::linear_constraint({0, 1}, {1}, model::Relation::at_most, 2));
  if (!trial.has_constraints) return network;
  network.constraints.push_back(testing::linear_constraint({0, 2, 3}, {2, 1}, model::Relation::at_most, 2));
  network.constraints.push_back(testing::linear_constraint({2, 3}, {1, -1}, model::Relation::not_equal, 0));
  network.constraints.push_back(testing::linear_constraint({0, 1, 3}, {1}, model::Relation::at_least, 1));
  network.constraints.back().penalty = 3 * step;
  return network;
}

const std::vector<UpdateOrder> in_lanes{UpdateOrder::by_index, UpdateOrder::synchronously};

const std::vector<Case> cases{
    {"lanes", {{spin, binary, spin, binary}, 0.8, 0.25}, {UpdateOrder::by_index, UpdateOrder::synchronously}},
    {"lanes", {{spin, categorical, binary, categorical}}, {UpdateOrder::by_index, UpdateOrder::synchronously}},
    {"lanes", {{spin, spin, spin, spin}}, {UpdateOrder::randomly, UpdateOrder::with_replacement}},
    {"bits", {{spin, spin, spin, spin}, 0.8, 1.0 / 3}, {UpdateOrder::by_index, UpdateOrder::synchronously}},
    {"bits", {{binary, spin, binary, spin, spin}, 1, 0.1}, {UpdateOrder::by_index}},
    {"cached",
     {{spin, binary, spin, binary}, 0.8, 0.25},
     {UpdateOrder::by_index, UpdateOrder::randomly, UpdateOrder::synchronously}},
    {"cached",
     {{categorical, spin, categorical, binary}},
     {UpdateOrder::by_index, UpdateOrder::randomly, UpdateOrder::with_replacement}},
    {"levels", {{spin, binary, spin, binary, spin}, 0.5, 0.25}, {UpdateOrder::by_index}},
    {"levels", {{spin, spin, spin, spin, spin}, 0.5}, {UpdateOrder::by_index}},
    {"bytes", {{spin, spin, spin, spin}, 0.8, 1.0 / 3}, {UpdateOrder::by_index}},
    {"bytes", {{binary, spin, binary, spin, spin}, 1, 0.05}, {UpdateOrder::by_index}},
    {"bytes", {{spin, binary, spin, binary, spin}, 0.8}, {UpdateOrder::by_index}},
    {"lanes", {{spin, categorical, binary, spin}, 0.8, 0.25}, in_lanes, 3},
    {"lanes", {{spin, binary, spin, spin}}, {UpdateOrder::by_index}, 3},
    {"bits", {{spin, spin, spin, spin, spin}, 0.5, 0.25}, in_lanes, 4},
    {"bits", {{binary, binary, binary, binary, binary}, 0.5, 0.5}, {UpdateOrder::by_index}, 4},
    {"potts", {{categorical, categorical, categorical}, 1, 0.25, Wiring::potts}, in_lanes},
    {"potts", {{categorical, categorical, categorical}, 1, 0, Wiring::potts}, {UpdateOrder::randomly}},
    {"potts_levels",
     {{categorical, categorical, categorical, categorical}, 0.7, 0.25, Wiring::potts},
     {UpdateOrder::by_index}},
    {"tiles", {{categorical, categorical, categorical}, 1}, {UpdateOrder::by_index}},
    {"tiles", {{spin, categorical, binary, categorical}}, {UpdateOrder::by_index}},
    {"lanes", {{spin, binary, spin, binary}, 0.7, 0, Wiring::directed}, in_lanes},
    {"bits", {{spin, spin, binary, spin}, 0.7, 0.25, Wiring::directed}, in_lanes},
    {"cached", {{spin, binary, spin, spin}, 0.7, 0, Wiring::directed}, {UpdateOrder::by_index, UpdateOrder::randomly}},
    {"tracked", {{spin, categorical, binary, spin}, 0.8, 0.25}, in_lanes, 2, 1},
    {"tracked", {{binary, spin, categorical, binary}}, in_lanes, 2, 3},
    {"tracked",
     {{categorical, spin, binary, spin}, 0.8, 0.25},
     {UpdateOrder::randomly, UpdateOrder::with_replacement},
     0,
     2},
    {"tracked", {{spin, spin, binary, binary}, 0.8, 0.25}, in_lanes, 1, 1, true},
    {"tracked", {{binary, binary, categorical, spin}}, in_lanes, 0, 0, true},
};

Schedule every_rule(const Network& network, const Case& trial) {
  Schedule all;
  for (const UpdateOrder order : trial.orders) {
    for (const UpdateRule rule :
         {UpdateRule::threshold, UpdateRule::descent, UpdateRule::gibbs, UpdateRule::metropolis}) {
      if (is_stochastic(rule) || trial.layout != "tiles") all.add(sweep(network, rule, 0.8, order));
    }
  }
  return all;
}

// Two sweeps from random states test the start, the rule and the order, not just where a chain ends up.
void expect_exact_transitions(const Case& trial, std::mt19937& random, const Context& context, int team = 0) {
  const Network network = network_for(trial, random);
  const State held = testing::all_states(network)[random() % 16];
  State clamp(held.size(), unknown);
  clamp[1] = held[1];
  Distribution start;
  for (const State& state : testing::all_states(network)) {
    if (state[1] == held[1]) start[state] = 1;
  }
  for (auto& [state, chance] : start) chance /= static_cast<double>(start.size());
  std::vector<model::Unit> free{0};
  for (model::Unit unit = 2; unit < held.size(); ++unit) free.push_back(unit);

  const Schedule all = every_rule(network, trial);
  const ChainProgram program(model::Analysis(network), repeated(2, all),
                             {.chains = 20001, .clamps = true, .layout = trial.layout, .team = team}, context);
  ASSERT_EQ(program.plan.for_gpu, context.wants_gpu());
  for (std::size_t step = 0; step < all.size(); ++step) {
    const auto update = std::get<model::Update>(all[step]);
    SCOPED_TRACE(trial.layout + " rule " + std::to_string(static_cast<int>(update.rule)) + " order " +
                 std::to_string(static_cast<int>(update.order)));
    RunInputs inputs{random(), {.clamp = Array({1, held.size()}, clamp)}};
    for (const model::Constraint& each : network.constraints)
      inputs.penalties.push_back(each.penalty ? 0 : penalty_weight);
    // Trades add to the rule, so only where they lead is known.
    const bool trades =
        trial.has_constraints && is_stochastic(update.rule) && update.order != UpdateOrder::synchronously;
    Distribution expected = start;
    for (int pass = 0; pass < (trades ? 60 : 2); ++pass) {
      expected = after_sweep(network, expected, free, trades ? UpdateRule::gibbs : update.rule, 0.8, update.order);
    }
    expect_drawn_from(expected, run_once(program, repeated(trades ? 60 : 2, update), inputs).states);
  }
}

TEST(Sampler, EveryLayoutRuleAndOrderMakesTheExactTransitions) {
  std::mt19937 random(1);
  for (const Case& trial : cases) expect_exact_transitions(trial, random, jit);
}

TEST(OnDriver, EveryLayoutRuleAndOrderMakesTheExactTransitions) {
  const std::vector<Case> gpu_cases{
      {"bits", {{spin, spin, spin, spin, spin}, 0.5, 0.5}, in_lanes, 2},
      {"bits", {{binary, spin, binary, spin, spin}, 0.6, 0.1, Wiring::directed}, {UpdateOrder::by_index}},
      {"lanes", {{spin, categorical, binary, spin, spin}, 0.4}, in_lanes, 1},
      {"cached", {{spin, binary, spin, binary}, 1}, {UpdateOrder::by_index, UpdateOrder::randomly}},
      {"tracked", {{spin, spin, binary, binary}, 0.8, 0.25}, in_lanes, 1, 1, true},
  };
  std::mt19937 random(1);
  for (const Case& trial : gpu_cases) expect_exact_transitions(trial, random, testing::opencl, 2);
}

// The rows of a one-hot constraint move as the values of a categorical unit do, whatever joins them to one another.
TEST(Sampler, AOneHotGroupMakesTheTransitionsOfACategoricalUnit) {
  std::mt19937 random(2);
  const Network plain = testing::random_network({{categorical, spin, binary}}, random);
  Network rows = testing::random_network({{binary, binary, binary, spin, binary}}, random);
  rows.biases = plain.biases;
  rows.edges = plain.edges;
  rows.edges.insert(rows.edges.begin(), {0, 1, 0.7});
  rows.constraints.push_back(testing::linear_constraint({0, 1, 2}, {1}, model::Relation::equal, 1));
  for (const UpdateOrder order : {UpdateOrder::by_index, UpdateOrder::randomly}) {
    for (const UpdateRule rule : {UpdateRule::descent, UpdateRule::gibbs, UpdateRule::metropolis}) {
      Distribution expected;
      for (const State& state : testing::all_states(plain)) expected[state] = 1.0 / 12;
      Distribution as_rows;
      for (const auto& [state, chance] : after_sweep(plain, expected, {0, 1, 2}, rule, 0.8, order)) {
        as_rows[{1.0 * (state[0] == 1), 1.0 * (state[0] == 2), 1.0 * (state[0] == 4), state[1], state[2]}] = chance;
      }
      expect_drawn_from(as_rows, run(rows, sweep(rows, rule, 0.8, order), {.chains = 20000}).states);
    }
  }
}

// Larger than one vector, so that lists, scans, slices and several pages of chances all come into play.
TEST(Sampler, DeterministicRulesFollowTheDefinitionOnLargerNetworks) {
  std::mt19937 random(3);
  for (const auto& [density, negative] : {std::pair{0.03, false}, {0.1, true}, {0.4, false}}) {
    Network network = testing::random_network({std::vector(70, spin), density, 0.1}, random);
    for (model::Edge& edge : network.edges) edge.weight = negative ? -std::abs(edge.weight) : edge.weight;
    std::vector<double> start(3 * 70);
    for (double& value : start) value = random() % 2 == 0 ? 1 : -1;
    const Array starts({3, 70}, start);
    const Schedule schedule{sweep(network, UpdateRule::threshold), sweep(network, UpdateRule::descent)};
    for (const char* layout : {"lanes", "bits", "bytes", "cached", "levels", "tracked"}) {
      if (density > 0.2 && std::string(layout) == "levels") continue;
      const Draws draws = run(network, schedule, {.chains = 3, .layout = layout}, {.starts = {starts}},
                              {.backend = Backend::interpreter});
      for (std::size_t chain = 0; chain < 3; ++chain) {
        State state = row_of(starts, chain);
        for (const UpdateRule rule : {UpdateRule::threshold, UpdateRule::descent}) {
          for (model::Unit unit = 0; unit < 70; ++unit)
            state[unit] = transition(network, state, unit, rule, 1).begin()->first;
        }
        EXPECT_EQ(row_of(draws.states, chain), state) << layout << " " << density;
      }
    }
  }
}

// Lists that `bits` splits by sign, whole gains that need 16 bits, and real ones with many exact ties.
TEST(Sampler, DeterministicRulesFollowTheDefinitionInWideFields) {
  std::mt19937 random(8);
  const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
  const std::vector<std::tuple<const char*, double, std::function<double()>>> trials{
      {"bits", 1, sign},
      {"bytes", 0.1, [&] { return sign() * static_cast<double>(1 + 100 * (random() % 2)); }},
      {"bytes", 0.02, [&] { return sign() * (random() % 4 == 0 ? 0x1.6a09e667f3p0 : 0x1.bb67ae858p-1); }}};
  for (const auto& [layout, density, weight] : trials) {
    constexpr model::Unit units = 150;
    Network network = testing::random_network({std::vector(units, spin), density}, random);
    std::ranges::fill(network.biases, 0);
    for (model::Edge& edge : network.edges) edge.weight = weight();
    for (const std::size_t chains : {5, 40, 70}) {
      std::vector<double> start(chains * units);
      std::ranges::generate(start, sign);
      const Array starts({chains, units}, start);
      const Draws draws = run(network, {sweep(network, UpdateRule::threshold), sweep(network, UpdateRule::descent)},
                              {.chains = chains, .layout = layout}, {.starts = {starts}}, {});
      for (const std::size_t chain : {std::size_t{1}, chains - 7 * (chains / 70) - 1}) {
        State state = row_of(starts, chain);
        for (const UpdateRule rule : {UpdateRule::threshold, UpdateRule::descent}) {
          for (model::Unit unit = 0; unit < units; ++unit) {
            double field = 0;
            for (const model::Edge& edge : network.edges) {
              if (edge.from == unit || edge.to == unit) field += edge.weight * state[edge.from + edge.to - unit];
            }
            if (field != 0 || rule == UpdateRule::threshold) state[unit] = field >= 0 ? 1 : -1;
          }
        }
        EXPECT_EQ(row_of(draws.states, chain), state) << layout << " " << density << " " << chains;
      }
    }
  }
}

// Over several tiles and blocks. With no noise to speak of, each unit takes the value with the highest field.
TEST(Sampler, TilesFollowTheDefinitionInTheCold) {
  std::mt19937 random(4);
  std::vector<model::Domain> domains(70, categorical);
  for (std::size_t unit = 0; unit < domains.size(); unit += 4) domains[unit] = unit % 8 == 0 ? spin : binary;
  const Network network = testing::random_network({domains, 0.9}, random);
  const ChainPlan plan{.chains = 83, .layout = "tiles"};
  const Array starts = run(network, sweep(network, UpdateRule::gibbs, 100), plan).final_states;
  const model::Update cold{{{3, 40}, {41, 70}}, UpdateRule::gibbs, 1e-9};
  const Draws draws = run(network, cold, plan, {.starts = {starts}});
  for (std::size_t chain = 0; chain < plan.chains; ++chain) {
    State state = row_of(starts, chain);
    for (model::Unit unit = 3; unit < 70; unit += unit == 39 ? 2 : 1)
      state[unit] = transition(network, state, unit, UpdateRule::descent, 1).begin()->first;
    EXPECT_EQ(row_of(draws.states, chain), state);
  }
}

Network lone_units(model::Domain domain, const std::vector<double>& biases) {
  Network network;
  network.add_group({.name = "s", .domain = domain, .dimensions = {{static_cast<std::uint32_t>(biases.size())}}});
  network.biases = biases;
  return network;
}

// The chances run from a half to far below 2^-16, over several pages, and are checked with 8 million draws.
void expect_small_chances_and_independent_chains(const char* layout, const Context& context = jit) {
  const std::vector<double> biases{0, 1, -7, 15, 16, -23, 31, 36, -40, 45, 60};
  const Network network = lone_units(binary, biases);
  const Schedule schedule = model::repeated(250, {sweep(network, UpdateRule::gibbs, 3.3), model::RecordState{}});
  const ChainProgram program(model::Analysis(network), schedule, {.chains = 1024, .layout = layout}, context);
  std::vector<double> on(biases.size());
  double agreements = 0;
  const double draws = 32 * 250 * 1024;
  for (std::uint64_t seed = 0; seed < 32; ++seed) {
    const std::vector<std::int8_t> states = run_once(program, schedule, {.seed = seed}).states.to_int8();
    for (std::size_t row = 0; row < states.size(); row += biases.size()) {
      for (std::size_t unit = 0; unit < biases.size(); ++unit) on[unit] += states[row + unit];
      // In `bits`, chains 32 apart share a byte.
      agreements += states[row] == states[(row + 32 * 250 * biases.size()) % states.size()];
    }
  }
  for (std::size_t unit = 0; unit < biases.size(); ++unit) {
    const double chance = 1 / (1 + std::exp(-biases[unit] / 3.3));
    EXPECT_NEAR(on[unit], chance * draws, 4.5 * std::sqrt(chance * (1 - chance) * draws) + 1) << biases[unit];
  }
  EXPECT_NEAR(agreements, draws / 2, 4.5 * std::sqrt(draws / 4));
}

TEST(Sampler, BitsMeetSmallChancesAndKeepChainsIndependent) { expect_small_chances_and_independent_chains("bits"); }
TEST(Sampler, BytesMeetSmallChancesAndKeepChainsIndependent) { expect_small_chances_and_independent_chains("bytes"); }
TEST(OnDriver, BitsMeetSmallChancesAndKeepChainsIndependent) {
  expect_small_chances_and_independent_chains("bits", testing::opencl);
}

TEST(Sampler, ReferencesScaleTheField) {
  for (const char* layout : {"lanes", "cached", "levels", "tracked"}) {
    const Network network = lone_units(spin, {1});
    model::Update update = sweep(network, UpdateRule::gibbs);
    update.ladder = {1, 4};
    const Array states = run(network, update, {.chains = 10000, .reference_biases = {-0.5}, .layout = layout}).states;
    std::array<double, 2> means{};
    for (std::size_t row = 0; row < 20000; ++row) means[row / 10000] += states[row] / 10000;
    EXPECT_NEAR(means[0], std::tanh(1), 0.04) << layout;
    EXPECT_NEAR(means[1], std::tanh(0.25 - 0.75 * 0.5), 0.04) << layout;
  }
}

TEST(Sampler, AGaussianUnitHasItsFieldAsMeanAndTheTemperatureAsVariance) {
  const Network network = lone_units(gaussian, {1.5});
  const Array states = run(network, sweep(network, UpdateRule::gibbs, 4), {.chains = 40000}).states;
  double mean = 0;
  double variance = 0;
  for (const double value : states.to_vector()) {
    mean += value / 40000;
    variance += (value - 1.5) * (value - 1.5) / 40000;
  }
  EXPECT_NEAR(mean, 1.5, 0.05);
  EXPECT_NEAR(variance, 4, 0.15);
}

TEST(WeightStep, FindsWhatWeightsShareAndNothingElse) {
  const auto step_of = [](const std::vector<double>& biases) {
    const auto found = model::find_weight_step(lone_units(spin, biases));
    return found ? found->step : 0;
  };
  EXPECT_DOUBLE_EQ(step_of({0.7, 0.2, 0.1 + 0.2}), 0.1);
  EXPECT_DOUBLE_EQ(step_of({1.0 / 3, 0.5, 1 - 0.9}), 1.0 / 30);
  EXPECT_DOUBLE_EQ(step_of({6e-30, -9e-30}), 3e-30);
  EXPECT_DOUBLE_EQ(step_of({2000000011, 1234567891}), 1);
  EXPECT_DOUBLE_EQ(step_of({1234567.891, 2000000.011}), 0.001);
  EXPECT_DOUBLE_EQ(step_of({4 * std::sqrt(2), 6 * std::sqrt(2)}), 2 * std::sqrt(2));
  EXPECT_EQ(step_of({1, 1e-30}), 0);
  EXPECT_EQ(step_of({1, 1 + 1e-12}), 0);
  EXPECT_EQ(step_of({1, std::sqrt(2), std::sqrt(3), std::sqrt(5)}), 0);
}

}  // namespace
}  // namespace nnp::engine
