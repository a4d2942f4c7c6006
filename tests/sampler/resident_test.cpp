// Chains that stay in their kernel, and the choice of that kernel.

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/lower/sampling/search_plans.h"
#include "runtime/engine/chain_batch.h"
#include "tests/support/contexts.h"
#include "tests/support/problems.h"

namespace nnp::engine {
namespace {

using model::Analysis;
using model::Domain;
using model::Network;
using model::UpdateRule;

constexpr Context interpreted{.backend = Backend::interpreter};

model::Update sweep_at(const Network& network, double temperature, UpdateRule rule = UpdateRule::gibbs) {
  return {{{0, network.unit_count()}}, rule, temperature};
}

// The first half of the units are hidden, and joined only to the second.
Network two_layers(std::mt19937& random) {
  Network network = testing::random_network({std::vector(12, Domain::spin), 1}, random);
  for (int unit = 0; unit < 6; ++unit) network.groups[unit].role = model::Role::hidden;
  std::erase_if(network.edges, [](const model::Edge& edge) { return (edge.from < 6) == (edge.to < 6); });
  return network;
}

TEST(ChainBatch, GoesOnWithNewWeightsAsIfItHadBeenMadeForThem) {
  std::mt19937 random(1);
  Network before = two_layers(random);
  before.edges[3].weight = 0;
  Network after = two_layers(random);
  after.offset = 5;
  const model::Schedule schedule{sweep_at(before, 1), record_sampled_energy()};
  for (const auto& [layout, context] : {std::pair{"lanes", interpreted},
                                        {"cached", interpreted},
                                        {"layers", interpreted},
                                        {"tiles", interpreted},
                                        {"tracked", interpreted},
                                        {"lanes", testing::as_gpu},
                                        {"cached", testing::as_gpu}}) {
    const ChainPlan plan{.chains = 37, .changing_weights = true, .layout = layout};
    ChainBatch changed(Analysis(before), schedule, plan, context);
    changed.run(schedule, 1);
    ChainBatch fresh(Analysis(after), schedule, plan, context);
    fresh.load({changed.read()});
    fresh.read();
    changed.set_weights(Analysis(after));
    changed.run(schedule, 2);
    fresh.run(schedule, 2);

    const Array states = changed.read();
    EXPECT_EQ(states.to_vector(), fresh.read().to_vector()) << layout;
    const std::vector<double> energies = changed.energies();
    testing::State state(after.unit_count());
    for (std::size_t chain = 0; chain < energies.size(); ++chain) {
      states.copy_to(chain * state.size(), state);
      ASSERT_NEAR(energies[chain], testing::naive_energy(after, state) - after.offset, 1e-4) << layout;
    }
  }
}

TEST(ChainBatch, TakesNewPenaltiesAndTemperatures) {
  Network network;
  network.add_group({.dimensions = {{2}}});
  network.constraints.push_back(testing::linear_constraint({0, 1}, {1}, model::Relation::at_most, 1));
  constexpr std::size_t chains = 4000;
  const model::Schedule schedule = repeated(8, sweep_at(network, 1));
  ChainBatch batch(Analysis(network), schedule, {.chains = chains}, testing::jit);
  for (const auto& [penalty, temperature] : {std::pair(0.0, 1.0), {2.0, 1.0}, {2.0, 4.0}}) {
    batch.set_penalties(std::array{penalty});
    batch.run(repeated(8, sweep_at(network, temperature)), static_cast<std::uint64_t>(penalty + temperature));
    const Array states = batch.read();
    double both = 0;
    for (std::size_t chain = 0; chain < chains; ++chain) both += states[2 * chain] * states[2 * chain + 1] / chains;
    EXPECT_NEAR(both, 1 / (1 + 3 * std::exp(penalty / temperature)), 0.025);
  }
}

// Each unit is joined to `reach` others on each side, a few places apart.
Network ring(std::uint32_t units, std::uint32_t reach, const std::function<double()>& weight) {
  Network network;
  network.add_group({.domain = Domain::spin, .dimensions = {{units}}});
  for (model::Row from = 0; from < units; ++from) {
    for (model::Row step = 1; step <= reach; ++step) {
      const model::Row to = from + (reach < 10 ? 37 * step : step);
      if (to < units) network.edges.push_back({from, to, weight()});
    }
  }
  return network;
}

TEST(CostModel, PicksTheUsualLayouts) {
  std::mt19937 random(2);
  const auto sign = [&] { return random() % 2 == 0 ? 1.0 : -1.0; };
  const auto real = [&] { return std::sqrt(static_cast<double>(random())) / 0x1p16; };
  const auto layout_for = [](const Network& network, std::size_t chains) {
    return choose_layout(Analysis(network), sweep_at(network, 1, UpdateRule::metropolis), {.chains = chains}).name;
  };
  const Network sparse = ring(2000, 3, sign);
  EXPECT_EQ(layout_for(sparse, 1), "levels");
  EXPECT_EQ(layout_for(sparse, 32), "bytes");
  EXPECT_EQ(layout_for(sparse, 256), "bits");
  EXPECT_EQ(layout_for(ring(2000, 3, real), 64), "bytes");
  EXPECT_EQ(layout_for(ring(500, 500, real), 8), "cached");

  Network potts;
  potts.add_group({.domain = model::Domain::categorical, .dimensions = {{2000}}, .values = {0, 1, 2}});
  for (const model::Edge& edge : sparse.edges) {
    for (model::Row place = 0; place < 3; ++place)
      potts.edges.push_back({3 * edge.from + place, 3 * edge.to + place, 1});
  }
  std::ranges::sort(potts.edges, {}, [](const model::Edge& edge) { return std::pair(edge.from, edge.to); });
  EXPECT_EQ(layout_for(potts, 1), "potts_levels");
  EXPECT_EQ(layout_for(potts, 64), "potts");
  potts.edges.back().weight = 2;
  EXPECT_EQ(layout_for(potts, 64), "lanes");

  const Network protein = testing::random_network({std::vector(60, Domain::categorical), 1}, random);
  EXPECT_EQ(layout_for(protein, 64), "tiles");

  Network cubic = sparse;
  cubic.higher_terms.polynomial.add_term(1, std::array<model::Row, 3>{0, 1, 2});
  EXPECT_EQ(layout_for(cubic, 256), "bits");
  Network limited = sparse;
  limited.constraints.push_back(testing::linear_constraint({0, 1, 2}, {1}, model::Relation::at_most, 3));
  EXPECT_EQ(layout_for(limited, 256), "bits");
  limited.constraints.push_back(testing::linear_constraint({0, 1, 2}, {1}, model::Relation::at_most, 2));
  EXPECT_EQ(layout_for(limited, 256), "tracked");
}

TEST(Prebuilt, CoversTheSearchOfAnyNetwork) {
  const auto is_prebuilt = [](const Network& network, const model::Schedule& schedule, const ChainPlan& plan) {
    return Executable(lower::lower_sampling(Analysis(network), lower::summary_of(schedule), plan).program, {})
        .is_prebuilt();
  };
  std::mt19937 random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const Network network =
        trial == 0 ? testing::random_assignment(5, true, random) : testing::random_problem(8, 0.1, random);
    EXPECT_TRUE(is_prebuilt(network, lower::tracked_search_repertoire(network), lower::tracked_search_plan())) << trial;
  }
  for (const double scale : {1.0, 100.0, 1e7}) {
    const Network spins = ring(3000, 2, [&] { return 1 + std::floor(scale * static_cast<double>(random()) / 0x1p32); });
    EXPECT_TRUE(is_prebuilt(spins, sweep_at(spins, 1, UpdateRule::metropolis), lower::lane_search_plan(1))) << scale;
    EXPECT_TRUE(is_prebuilt(spins, lower::tracked_search_repertoire(spins), lower::tracked_search_plan())) << scale;
  }
}

TEST(Prebuilt, CoversEveryKernelThatItsLayoutCallsCommon) {
  std::mt19937 random(5);
  std::set<std::string> layouts;
  for (int trial = 0; trial < 150; ++trial) {
    const std::vector domains(10 + random() % 150, random() % 2 == 0 ? Domain::spin : Domain::binary);
    const double density = std::array{0.01, 0.04, 0.15, 0.9}[random() % 4];
    const Network network = testing::random_network({domains, density, std::array{0.0, 1.0}[random() % 2]}, random);
    const ChainPlan plan{.chains = std::array<std::size_t, 6>{1, 10, 32, 64, 100, 1000}[random() % 6]};
    const model::Schedule schedule = sweep_at(network, 1, trial % 2 == 0 ? UpdateRule::gibbs : UpdateRule::metropolis);
    const Analysis analysis(network);
    const lower::LayoutCandidate layout = choose_layout(analysis, schedule, plan);
    if (!layout.is_common) continue;
    layouts.insert(layout.name);
    const ChainProgram program(analysis, schedule, plan, {});
    EXPECT_TRUE(Executable(program.kernel().program, {}).is_prebuilt()) << trial << " " << layout.description;
  }
  EXPECT_TRUE(layouts.contains("bits") && layouts.contains("bytes") && layouts.contains("cached"));
}

}  // namespace
}  // namespace nnp::engine
