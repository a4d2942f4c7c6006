#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <vector>

#include "runtime/engine/chain_batch.h"
#include "tests/support/contexts.h"
#include "tests/support/networks.h"

namespace nnp::engine {
namespace {

using testing::jit;

using model::Network;
using model::Schedule;
using enum model::Domain;

// The first `hidden` units are hidden.
Network restricted_network(const std::vector<model::Domain>& domains, std::size_t hidden) {
  std::mt19937 random(4);
  Network network = testing::random_network({domains, 0.9}, random);
  network.offset = 3;
  for (std::size_t unit = 0; unit < hidden; ++unit) network.groups[unit].role = model::Role::hidden;
  std::erase_if(network.edges, [&](const model::Edge& edge) {
    return network.group_of_row(edge.from).role == network.group_of_row(edge.to).role;
  });
  return network;
}

Schedule sweeps(const Network& network, std::uint64_t count, double temperature) {
  return model::repeated(count, model::Update{{{0, network.unit_count()}}, model::UpdateRule::gibbs, temperature});
}

// The lanes are checked against exact transitions. Two sweeps test the order too, not only where a chain ends up.
TEST(Layers, DrawAsTheLanesDoUnderEveryPlan) {
  const Network network = restricted_network({spin, categorical, binary, gaussian, binary, categorical, spin}, 3);
  const std::size_t chains = 30001;
  const std::size_t units = network.unit_count();
  const Array clamp({1, units}, {unknown, unknown, unknown, unknown, 1, 4, unknown});
  for (const bool plain : {true, false}) {
    ChainPlan plan{.chains = chains, .clamps = !plain, .reference_temperature = 0.8};
    for (std::size_t row = 0; !plain && row < network.row_count(); ++row)
      plan.reference_biases.push_back(std::sin(row));
    const auto states_of = [&](const char* layout) {
      plan.layout = layout;
      const Schedule schedule = sweeps(network, 2, 1.3);
      ChainBatch batch(model::Analysis(network), schedule, plan, jit);
      if (!plain) batch.load({.clamp = clamp});

      batch.run(schedule, 0);
      return batch.read();
    };
    const Array found = states_of("layers");
    const Array wanted = states_of("lanes");
    for (std::size_t pair = 0; pair < units * units; ++pair) {
      double sum = 0;
      double squares = 0;
      for (std::size_t first = 0; first < found.size(); first += 2 * units) {
        const auto product = [&](const Array& states) {
          return (1 + states[first + pair / units]) * states[first + pair % units];
        };
        sum += product(found) - product(wanted);
        squares += std::pow(product(found) - product(wanted), 2);
      }
      ASSERT_LE(std::abs(sum), 4.5 * std::sqrt(squares)) << pair << " " << plain;
    }
  }
}

TEST(Layers, GiveTheSameBitsEverywhereAndTheRightEnergies) {
  std::vector<model::Domain> domains(91, gaussian);
  for (int unit = 0; unit < 90; ++unit) domains[unit] = std::array{binary, spin, categorical}[unit % 3];
  const Network network = restricted_network(domains, 40);
  const auto energy = std::make_shared<model::Expression>(model::expression_of({model::RecordOperator::energy}));
  const Schedule record{model::RecordState{}, model::RecordNumber{"e", energy}};
  Schedule schedule = record;
  for (const model::Range who : {model::Range{0, 91}, {0, 40}, {40, 91}}) {
    schedule.append({model::Update{{who}}, record});
  }
  for (const std::size_t chains : {1, 75}) {
    const ChainPlan plan{.chains = chains, .layout = "layers"};
    const auto run = [&](const Context& context) {
      return run_once(ChainProgram(model::Analysis(network), schedule, plan, context), schedule, {});
    };
    const Draws compiled = run(jit);
    const Draws interpreted = run({.backend = Backend::interpreter, .threads = 1});
    EXPECT_EQ(compiled.states.to_vector(), interpreted.states.to_vector());
    EXPECT_EQ(compiled.numbers.at("e").to_vector(), interpreted.numbers.at("e").to_vector());
    for (std::size_t row = 0; row < 4 * chains; ++row) {
      testing::State state(network.unit_count());
      compiled.states.copy_to(row * state.size(), state);
      ASSERT_NEAR(compiled.numbers.at("e")[row], testing::naive_energy(network, state), 1e-3);
    }
  }
}

// Each unit is joined to those whose depth differs by one, and is hidden unless its depth is 0.
Network deep_network(const std::vector<model::Domain>& domains, const std::vector<int>& depths, double density = 0.9) {
  std::mt19937 random(5);
  Network network = testing::random_network({domains, density}, random);
  for (std::size_t unit = 0; unit < depths.size(); ++unit) {
    if (depths[unit] > 0) network.groups[unit].role = model::Role::hidden;
  }
  const auto depth = [&](model::Row row) { return depths[network.group_of_row(row).units.begin]; };
  std::erase_if(network.edges,
                [&](const model::Edge& edge) { return std::abs(depth(edge.from) - depth(edge.to)) != 1; });
  return network;
}

// By brute force, after Gibbs updates of those units in turn.
std::vector<double> after_updates(const Network& network, std::vector<double> chances, model::Range who) {
  const std::vector<testing::State> states = testing::all_states(network);
  const std::vector<double> weights = testing::naive_distribution(network, 1);
  for (model::Unit unit = who.begin; unit < who.end; ++unit) {
    std::map<testing::State, std::pair<double, double>> totals;  // by the state of the other units
    const auto total_of = [&](testing::State state) -> auto& { return state[unit] = 0, totals[state]; };
    for (std::size_t index = 0; index < states.size(); ++index) {
      total_of(states[index]).first += chances[index];
      total_of(states[index]).second += weights[index];
    }
    for (std::size_t index = 0; index < states.size(); ++index)
      chances[index] = total_of(states[index]).first * weights[index] / total_of(states[index]).second;
  }
  return chances;
}

TEST(Layers, UpdateADeepNetworkAsBruteForceDoes) {
  const Network network = deep_network({spin, binary, categorical, binary, spin, categorical}, {0, 1, 1, 2, 3, 4});
  const std::vector<testing::State> states = testing::all_states(network);
  std::vector<double> chances(states.size());
  chances[0] = 1;
  Schedule schedule;
  for (const model::Range who : {model::Range{0, 6}, {3, 4}, {1, 5}, {0, 2}}) {
    schedule.add(model::Update{{who}});
    chances = after_updates(network, chances, who);
  }
  constexpr std::size_t chains = 100'000;
  ChainBatch batch(model::Analysis(network), schedule, {.chains = chains, .layout = "layers"}, jit);
  batch.load({.start = Array({1, 6}, states[0])});
  batch.run(schedule, 0);
  const Array found = batch.read();
  std::map<testing::State, double> counts;
  testing::State state(6);
  for (std::size_t chain = 0; chain < chains; ++chain) {
    found.copy_to(chain * state.size(), state);
    ++counts[state];
  }
  for (std::size_t index = 0; index < states.size(); ++index)
    EXPECT_NEAR(counts[states[index]], chains * chances[index], 3 + 4.5 * std::sqrt(chains * chances[index])) << index;
}

// Both sides are wide enough that the chains share their lists.
TEST(Layers, KeepTheFieldsOfAWideDeepNetwork) {
  std::vector<int> depths(560);
  for (int unit = 0; unit < 560; ++unit) depths[unit] = unit / 140;
  const Network network = deep_network(std::vector(560, spin), depths, 0.2);
  const auto energy = std::make_shared<model::Expression>(model::expression_of({model::RecordOperator::energy}));
  Schedule schedule;
  for (const model::Range who : {model::Range{0, 560}, {280, 420}, {0, 140}, {140, 560}})
    schedule.append({model::Update{{who}}, model::RecordState{}, model::RecordNumber{"e", energy}});
  constexpr std::size_t chains = 10;
  const Draws draws = run_once(
      ChainProgram(model::Analysis(network), schedule, {.chains = chains, .layout = "layers"}, jit), schedule, {});
  for (std::size_t row = 0; row < 4 * chains; ++row) {
    testing::State state(network.unit_count());
    draws.states.copy_to(row * state.size(), state);
    ASSERT_NEAR(draws.numbers.at("e")[row], testing::naive_energy(network, state), 5e-3);
  }
}

TEST(Layers, AreChosenForALargeNetworkOfLayersAndNoOther) {
  Network network = restricted_network(std::vector(200, binary), 80);
  const auto is_chosen = [&] {
    return choose_layout(model::Analysis(network), sweeps(network, 1, 1), {.chains = 64}).name == "layers";
  };
  EXPECT_TRUE(is_chosen());
  network.edges.insert(network.edges.begin(), {0, 1, 0.5});
  EXPECT_FALSE(is_chosen());
  std::vector<int> depths(300);
  for (int unit = 0; unit < 300; ++unit) depths[unit] = unit / 75;
  network = deep_network(std::vector(300, binary), depths);
  EXPECT_TRUE(is_chosen());
}

}  // namespace
}  // namespace nnp::engine
