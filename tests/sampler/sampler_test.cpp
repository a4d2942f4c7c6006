#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "compiler/model/analysis/weight_step.h"
#include "runtime/engine/chain_batch.h"
#include "tests/support/contexts.h"
#include "tests/support/problems.h"

namespace nnp::engine {
namespace {

using testing::jit;

using model::Network;
using model::Schedule;
using model::UpdateOrder;
using model::UpdateRule;
using testing::State;
using enum model::Domain;

constexpr double penalty_weight = 0.9;

model::Update sweep(const Network& network, UpdateRule rule, double temperature = 1,
                    UpdateOrder order = UpdateOrder::by_index) {
  return {{{0, network.unit_count()}}, rule, temperature, order};
}

Draws run(const Network& network, const Schedule& schedule, const ChainPlan& plan, const RunInputs& inputs = {},
          const Context& context = jit) {
  return run_once(ChainProgram(model::Analysis(network), schedule, plan, context), schedule, inputs);
}

double penalised_energy(const Network& network, const State& state) {
  return testing::naive_whole_energy(network, state) + testing::naive_penalty(network, state, penalty_weight);
}

State row_of(const Array& states, std::size_t row) {
  State state(states.shape().back());
  states.copy_to(row * state.size(), state);
  return state;
}

// One step of a rule from its definition, by comparing energies: the chance of each value of the unit.
std::map<double, double> transition(const Network& network, State state, model::Unit unit, UpdateRule rule,
                                    double temperature) {
  const model::Group& group = network.groups[unit];
  const double present = state[unit];
  std::map<double, double> energies;
  for (const double value : group.domain == categorical ? group.values : State{1, group.domain == spin ? -1.0 : 0.0}) {
    state[unit] = value;
    energies[value] = penalised_energy(network, state);
  }
  std::map<double, double> chances;
  double lowest = energies[present];
  double total = 0;
  for (const auto& [value, energy] : energies) {
    lowest = std::min(lowest, energy);
    total += std::exp((energies[present] - energy) / temperature);
  }
  std::optional<double> best;
  for (const auto& [value, energy] : energies) {
    const double ratio = std::exp((energies[present] - energy) / temperature);
    if (energy < lowest + 1e-12 && (!best || group.domain != categorical)) best = value;
    if (rule == UpdateRule::gibbs) chances[value] = ratio / total;
    if (rule == UpdateRule::metropolis && value != present) {
      const double taken = std::min(ratio, 1.0) / static_cast<double>(energies.size() - 1);
      chances[value] = taken;
      chances[present] += 1 / static_cast<double>(energies.size() - 1) - taken;
    }
  }
  if (!is_stochastic(rule))
    chances[rule == UpdateRule::descent && energies[present] < lowest + 1e-12 ? present : *best] = 1;
  return chances;
}

using Distribution = std::map<State, double>;

// `before` is what the fields see, when that is not the state itself.
Distribution after_units(const Network& network, const Distribution& start, const std::vector<model::Unit>& units,
                         UpdateRule rule, double temperature, const State* before = nullptr) {
  Distribution now = start;
  for (const model::Unit unit : units) {
    Distribution next;
    for (const auto& [state, weight] : now) {
      for (const auto& [value, chance] : transition(network, before ? *before : state, unit, rule, temperature)) {
        State changed = state;
        changed[unit] = value;
        next[changed] += weight * chance;
      }
    }
    now = next;
  }
  return now;
}

Distribution after_sweep(const Network& network, const Distribution& start, std::vector<model::Unit> units,
                         UpdateRule rule, double temperature, UpdateOrder order) {
  if (order == UpdateOrder::by_index) return after_units(network, start, units, rule, temperature);
  Distribution mixed;
  if (order == UpdateOrder::synchronously) {
    for (const auto& [state, weight] : start) {
      for (const auto& [next, chance] : after_units(network, {{state, weight}}, units, rule, temperature, &state))
        mixed[next] += chance;
    }
    return mixed;
  }
  if (order == UpdateOrder::with_replacement) {
    const std::size_t count = network.unit_count();
    Distribution now = start;
    for (std::size_t turn = 0; turn < count; ++turn) {
      for (model::Unit unit = 0; unit < count; ++unit) {
        // A clamped unit is drawn too, and stays.
        const std::vector<model::Unit> drawn(std::ranges::count(units, unit), unit);
        for (const auto& [next, chance] : after_units(network, now, drawn, rule, temperature))
          mixed[next] += chance / count;
      }
      now = std::exchange(mixed, {});
    }
    return now;
  }
  do {
    for (const auto& [next, chance] : after_units(network, start, units, rule, temperature)) {
      mixed[next] += chance / std::tgamma(units.size() + 1);
    }
  } while (std::ranges::next_permutation(units).found);
  return mixed;
}

// Each count lies within five standard deviations, and a state that cannot occur never does.
void expect_drawn_from(const Distribution& expected, const Array& states) {
  const std::size_t rows = states.size() / states.shape().back();
  Distribution counts;
  for (const auto& [state, chance] : expected) counts[state] = 0;
  for (std::size_t row = 0; row < rows; ++row) ++counts[row_of(states, row)];
  for (const auto& [state, count] : counts) {
    const double chance = expected.contains(state) ? expected.at(state) : 0;
    const double slack = chance > 0 ? 3 : 0;
    ASSERT_NEAR(count, chance * rows, 5 * std::sqrt(std::abs(chance * (1 - chance)) * rows) + slack);
  }
}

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
    {"lanes", {{spin, categorical, binary, spin}, 0.8, 0.25}, in_lanes, 3},
    {"lanes", {{spin, binary, spin, spin}}, {UpdateOrder::by_index}, 3},
    {"bits", {{spin, spin, spin, spin, spin}, 0.5, 0.25}, in_lanes, 4},
    {"bits", {{binary, binary, binary, binary, binary}, 0.5, 0.5}, {UpdateOrder::by_index}, 4},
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

Schedule every_rule(const Network& network, const std::vector<UpdateOrder>& orders) {
  Schedule all;
  for (const UpdateOrder order : orders) {
    for (const UpdateRule rule :
         {UpdateRule::threshold, UpdateRule::descent, UpdateRule::gibbs, UpdateRule::metropolis}) {
      all.add(sweep(network, rule, 0.8, order));
    }
  }
  return all;
}

// Two sweeps from random states test the start, the rule and the order, not just where a chain ends up.
TEST(Sampler, EveryLayoutRuleAndOrderMakesTheExactTransitions) {
  std::mt19937 random(1);
  for (const Case& trial : cases) {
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

    const Schedule all = every_rule(network, trial.orders);
    const ChainProgram program(model::Analysis(network), repeated(2, all),
                               {.chains = 20001, .clamps = true, .layout = trial.layout}, jit);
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

Network lone_units(model::Domain domain, const std::vector<double>& biases) {
  Network network;
  network.add_group({.name = "s", .domain = domain, .dimensions = {{static_cast<std::uint32_t>(biases.size())}}});
  network.biases = biases;
  return network;
}

// The chances run from a half to far below 2^-16, over several pages, and are checked with 8 million draws.
void expect_small_chances_and_independent_chains(const char* layout) {
  const std::vector<double> biases{0, 1, -7, 15, 16, -23, 31, 36, -40, 45, 60};
  const Network network = lone_units(binary, biases);
  const Schedule schedule = model::repeated(250, {sweep(network, UpdateRule::gibbs, 3.3), model::RecordState{}});
  const ChainProgram program(model::Analysis(network), schedule, {.chains = 1024, .layout = layout}, jit);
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

TEST(Sampler, ChainTemperaturesAndReferencesScaleTheField) {
  for (const char* layout : {"lanes", "cached", "levels", "tracked"}) {
    const Network network = lone_units(spin, {1});
    const Schedule schedule = sweep(network, UpdateRule::gibbs, 2);
    const ChainPlan plan{.chains = 20000, .chain_temperatures = true, .reference_biases = {-0.5}, .layout = layout};
    std::vector<double> factors(20000, 0.5);
    for (std::size_t chain = 1; chain < 20000; chain += 2) factors[chain] = 2;
    ChainBatch batch(model::Analysis(network), schedule, plan, jit);
    batch.set_temperatures(factors);
    batch.run(schedule, 0);
    const Array states = batch.read();
    std::array<double, 2> means{};
    for (std::size_t chain = 0; chain < 20000; ++chain) means[chain % 2] += states[chain] / 10000;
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
