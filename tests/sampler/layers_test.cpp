#include <gtest/gtest.h>

#include <cmath>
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

TEST(Layers, AreChosenForALargeRestrictedNetworkAndNoOther) {
  Network network = restricted_network(std::vector(200, binary), 80);
  const auto is_chosen = [&] {
    return choose_layout(model::Analysis(network), sweeps(network, 1, 1), {.chains = 64}).name == "layers";
  };
  EXPECT_TRUE(is_chosen());
  network.edges.insert(network.edges.begin(), {0, 1, 0.5});
  EXPECT_FALSE(is_chosen());
}

}  // namespace
}  // namespace nnp::engine
