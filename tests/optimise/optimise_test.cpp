#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>

#include "compiler/lower/sampling/layouts/byte_gains.h"
#include "compiler/lower/sampling/search_plans.h"
#include "compiler/model/builder.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/coefficients.h"
#include "runtime/methods/optimise/enumerate.h"
#include "runtime/methods/optimise/method.h"
#include "runtime/methods/optimise/qubo.h"
#include "runtime/methods/optimise/run_chains.h"
#include "runtime/methods/optimise/solve.h"
#include "runtime/methods/optimise/spins/spin_core.h"
#include "tests/support/problems.h"

namespace nnp::optimise {
namespace {

using model::Analysis;
using model::Domain;
using model::Network;
using model::Relation;
using model::UpdateRule;
using namespace nnp::testing;

double energy_of(const QuantisedEnergy& energy, Amount amount) {
  return energy.analysis.network.offset + energy.quantum * static_cast<double>(amount);
}

Network spin_glass(std::size_t spins, double density, double step, std::mt19937& random) {
  return random_network({std::vector(spins, Domain::spin), density, step}, random);
}

TEST(Assessment, AgreesWithTheDefinitionOnEveryState) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Network network = random_problem(5, 0.1, random);
    for (const State& state : all_states(network)) {
      const engine::Assessment judged = engine::assess(network, Array({1, state.size()}, state), {});
      ASSERT_NEAR(judged.energies[0], naive_whole_energy(network, state), 1e-9);
      ASSERT_EQ(judged.feasible[0] == 1, naive_feasible(network, state));
      ASSERT_EQ(engine::violations(network, state).empty(), naive_feasible(network, state));
    }
  }
}

TEST(Enumeration, FindsTheOptimumOrThatNothingIsFeasible) {
  std::mt19937 random(2);
  int infeasible = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const Network network = random_problem(7, trial % 2 == 0 ? 0.1 : 1, random);
    const Analysis analysis(network);
    const QuantisedEnergy problem(analysis, Coefficients(network).total);
    Finding best{.score = {.broken = 1}};
    const std::optional<LinearProgram> program = linear_program_of(problem);
    Enumeration enumeration(problem, program ? std::optional(relax(*program, problem, 1e9, {})) : std::nullopt);
    while (!enumeration.advance(best.score, 50, {}, [&](const Finding& better) { return (best = better).score; }))
      continue;
    const std::optional<double> optimum = naive_optimum(network);
    ASSERT_EQ(best.score.broken == 0, optimum.has_value()) << trial;
    infeasible += !optimum;
    if (!optimum) continue;
    ASSERT_TRUE(naive_feasible(network, state_from(network, best.features))) << trial;
    ASSERT_NEAR(naive_whole_energy(network, state_from(network, best.features)), *optimum, 1e-9) << trial;
    ASSERT_NEAR(energy_of(problem, best.score.energy), *optimum, 1e-9) << trial;
  }
  EXPECT_GT(infeasible, 10);
}

// A move that was priced wrongly would leave the kernel's running total off, or a form at a wrong value.
void expect_moves_are_priced_right(const Network& network) {
  const Analysis analysis(network);
  const SearchChain::Program program(analysis, {});
  SearchChain chain(program, 3);
  const auto best_state = [&] { return state_from(network, chain.best_features()); };
  for (int sweep = 0; sweep < 40; ++sweep) {
    std::ranges::fill(chain.penalties(), 0.02 * sweep);
    chain.sweep(3.0 / (1 + sweep));
    ASSERT_NEAR(chain.tally(lower::Tally::best_energy), naive_whole_energy(network, best_state()), 1e-9);
    ASSERT_EQ(chain.tally(lower::Tally::best_broken), engine::violations(network, best_state()).size());
  }

  // The same over all the moves that a hot chain makes, in a schedule.
  const model::Schedule schedule = model::repeated(
      10, {lower::sweep_of(network, UpdateRule::metropolis), model::RecordState{}, engine::record_sampled_energy()});
  const engine::Draws draws =
      engine::run_once(engine::ChainProgram(analysis, schedule, {}, {.backend = Backend::interpreter}), schedule, {});
  State state(network.unit_count());
  for (std::size_t record = 0; record < 10; ++record) {
    draws.states.copy_to(record * state.size(), state);
    ASSERT_NEAR(draws.numbers.begin()->second[record], naive_whole_energy(network, state), 1e-9);
  }
}

TEST(SearchChain, PricesEveryKindOfMove) {
  std::mt19937 random(4);
  for (int trial = 0; trial < 100; ++trial) expect_moves_are_priced_right(random_problem(8, 0.1, random));
  for (const bool tour : {false, true}) {
    Network network = random_assignment(7, tour, random);
    expect_moves_are_priced_right(network);
    network.constraints.push_back(linear_constraint({0}, {1}, Relation::equal, 1));
    network.constraints.push_back(linear_constraint({10}, {1}, Relation::equal, 0));
    expect_moves_are_priced_right(network);
    const model::MoveGroups groups = find_move_groups(Analysis(network));
    ASSERT_EQ(groups.permutations.size(), 1);
    EXPECT_EQ(groups.permutations[0].size, 6);
    EXPECT_EQ(groups.permutations[0].is_tour(), tour);
  }
}

TEST(SpinCore, KeepsTheBestEnergyOfEveryStateOfTheCore) {
  std::mt19937 random(5);
  std::size_t spins_left = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::vector domains(10, Domain::spin);
    std::fill_n(domains.begin(), trial % 4, Domain::binary);
    const Network network = random_network({domains, 0.2 + 0.05 * (trial % 7), trial % 2 == 0 ? 0.0 : 1.0}, random);
    const SpinCore core(network);
    spins_left += core.network().unit_count();
    for (const State& state : all_states(core.network())) {
      const State whole = core.whole_state({state.begin(), state.end()});
      ASSERT_NEAR(naive_energy(core.network(), state), naive_energy(network, whole), 1e-9);
    }
    ASSERT_NEAR(*naive_optimum(core.network()), *naive_optimum(network), 1e-9);
  }
  EXPECT_GT(spins_left, 100);
  EXPECT_LT(spins_left, 700);
}

// At a temperature of zero no flip raises the energy, so a wrong or overflowing field would show.
void expect_lanes_descend(const Network& network, double coldest, std::size_t lane_bytes, bool has_hubs) {
  const Analysis analysis(network);
  const engine::ChainProgram program(analysis, lower::sweep_of(network, UpdateRule::metropolis),
                                     lower::lane_search_plan(coldest), {});
  const lower::ByteGains gains = *find_byte_gains(lower::SamplingSpec(analysis, program.summary, program.plan));
  EXPECT_EQ(size_of(gains.element), lane_bytes);
  EXPECT_EQ(gains.is_hub(0), has_hubs);
  SearchBlock lanes(program, 6);
  for (int sweep = 0; sweep < 200; ++sweep) lanes.sweep(UpdateRule::metropolis, 0);
  const Array states = lanes.read();
  for (const std::size_t lane : {std::size_t{0}, 32 / lane_bytes - 1}) {
    State state(network.unit_count());
    states.copy_to(lane * state.size(), state);
    const double energy = naive_energy(network, state);
    for (double& spin : state) {
      spin = -spin;
      EXPECT_GE(naive_energy(network, state), energy - coldest);
      spin = -spin;
    }
  }
}

TEST(Lanes, DescendInEveryWidth) {
  std::mt19937 random(7);
  expect_lanes_descend(spin_glass(60, 0.2, 1, random), 0.1, 1, false);
  expect_lanes_descend(spin_glass(120, 1, 1, random), 0.1, 2, false);
  expect_lanes_descend(spin_glass(60, 0.2, 0, random), 0.01, 2, false);
  expect_lanes_descend(spin_glass(60, 0.2, 0, random), 1e-6, 4, false);

  Network star = spin_glass(200, 0.05, 1, random);
  std::erase_if(star.edges, [](const model::Edge& edge) { return edge.from == 0; });
  for (Row row = 1; row < 150; ++row) star.edges.insert(star.edges.begin() + row - 1, {0, row, 3});
  expect_lanes_descend(star, 0.1, 1, true);
}

TEST(Annealers, ReachTheOptimumOfSmallProblemsWithoutEnumerating) {
  std::mt19937 random(8);
  const auto annealed = [](const Network& network, const auto& make) {
    const Analysis analysis(network);
    const Landscape landscape(analysis, {});
    const QuantisedEnergy& problem = landscape.energy;
    const Stops stops;
    Pace pace(1000, stops);
    const Finding finding = make(landscape)->run(1, pace);
    EXPECT_NEAR(energy_of(problem, finding.score.energy),
                naive_whole_energy(network, state_from(network, finding.features)), 1e-9);
    return finding.score.broken == 0 ? energy_of(problem, finding.score.energy) : unknown;
  };
  int optimal = 0;
  int feasible = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const Network network = random_problem(8, 0.1, random);
    const std::optional<double> optimum = naive_optimum(network);
    feasible += optimum.has_value();
    optimal += optimum &&
               std::abs(annealed(network, [](const Landscape& landscape) { return make_guided_annealer(landscape); }) -
                        *optimum) < 1e-9;
  }
  EXPECT_GE(optimal, 0.9 * feasible);
  for (int trial = 0; trial < 10; ++trial) {
    const Network network = spin_glass(12, 0.4, 0, random);
    EXPECT_NEAR(annealed(network, [](const Landscape& landscape) { return make_lane_annealer(landscape, {}); }),
                *naive_optimum(network), 1e-9);
  }
}

TEST(Solve, ProvesSmallProblems) {
  std::mt19937 random(9);
  for (int trial = 0; trial < 100; ++trial) {
    const Network network = trial % 4 == 0 ? spin_glass(11, 0.5, 0, random) : random_problem(8, 0.1, random);
    const Solution solution = solve(Analysis(network), {}, {});
    const std::optional<double> optimum = naive_optimum(network);
    ASSERT_EQ(solution.status(), optimum ? "proved optimal" : "proved infeasible");
    ASSERT_EQ(naive_feasible(network, solution.state), optimum.has_value());
    if (optimum) ASSERT_NEAR(naive_whole_energy(network, solution.state), *optimum, 1e-9);
  }
}

TEST(Solve, GivesTheSameAnswerOnAnyNumberOfThreads) {
  std::mt19937 random(10);
  const Network network = spin_glass(120, 0.1, 1, random);
  const Solution alone = solve(Analysis(network), {.seed = 5}, {.threads = 1});
  const Solution together = solve(Analysis(network), {.seed = 5}, {.threads = 2});
  EXPECT_EQ(alone.ending, Solution::Ending::work_done);
  EXPECT_EQ(alone.state, together.state);
  EXPECT_EQ(alone.status(), together.status());
  EXPECT_GT(alone.hits, 1);
  EXPECT_LE(alone.hits, alone.tries);
}

TEST(Solve, StopsAtTheTimeLimitOrTheTarget) {
  std::mt19937 random(11);
  const Network network = spin_glass(150, 0.1, 1, random);
  const Solution timed = solve(Analysis(network), {.seconds = 0.02}, {});
  EXPECT_EQ(timed.ending, Solution::Ending::time_limit);

  const Solution enough = solve(Analysis(network), {.seconds = 1000, .target = timed.energy + 5}, {});
  EXPECT_EQ(enough.ending, Solution::Ending::target);
  EXPECT_LE(naive_energy(network, enough.state), timed.energy + 5);
}

TEST(Temperatures, FollowTheScaleAndIgnoreOneTinyTerm) {
  std::mt19937 random(12);
  Network network = spin_glass(40, 0.2, 1, random);
  const Temperatures plain = find_temperatures(Analysis(network), {});
  EXPECT_GT(plain.hot, plain.cold);
  for (double& bias : network.biases) bias *= 1e9;
  for (model::Edge& edge : network.edges) edge.weight *= 1e9;
  EXPECT_NEAR(find_temperatures(Analysis(network), {}).hot / plain.hot, 1e9, 1);
  EXPECT_NEAR(find_temperatures(Analysis(network), {}).cold / plain.cold, 1e9, 1);

  network.add_group({.name = "loose", .domain = Domain::spin, .dimensions = {{.size = 2}}});
  network.edges.push_back({40, 41, 1e5});
  EXPECT_GT(find_temperatures(Analysis(network), {}).hot / plain.hot, 0.8e9);
  EXPECT_GT(find_temperatures(Analysis(network), {}).cold / plain.cold, 0.4e9);
}

bool has_functions(const Network& network) {
  const auto has_one = [](const model::Constraint& constraint) { return !constraint.difference.functions.empty(); };
  return !network.higher_terms.functions.empty() || std::ranges::any_of(network.constraints, has_one);
}

TEST(Algebra, MultiplyingOutKeepsEveryEnergyAndConstraint) {
  std::mt19937 random(17);
  int simplified = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto network = std::make_shared<const Network>(random_problem(5, 1, random));
    const std::shared_ptr<const Network> plain = multiplied_out(network, model::never_stop);
    simplified += has_functions(*network) && !has_functions(*plain) ? 1 : 0;
    for (const State& state : all_states(*network)) {
      ASSERT_EQ(naive_whole_energy(*plain, state), naive_whole_energy(*network, state)) << trial;
      ASSERT_EQ(naive_feasible(*plain, state), naive_feasible(*network, state)) << trial;
    }
  }
  EXPECT_GT(simplified, 10);
}

TEST(Qubo, KeepsFeasibleEnergiesAndRaisesAllOthersAboveTheOptimum) {
  std::mt19937 random(16);
  int checked = 0;
  for (int trial = 0; trial < 600; ++trial) {
    const Network network = random_problem(4, trial % 2 == 0 ? 0.1 : 1, random);
    if (has_functions(network)) continue;
    const Network qubo = to_qubo(network);
    const std::optional<double> optimum = naive_optimum(network);
    if (qubo.unit_count() > 13 || !optimum) continue;
    ++checked;
    std::map<State, double> lowest;  // over the helpers
    for (const State& bits : all_states(qubo)) {
      const double energy = naive_energy(qubo, bits);
      double& least = lowest.try_emplace(State(bits.begin(), bits.begin() + network.row_count()), energy).first->second;
      least = std::min(least, energy);
    }
    for (const State& state : all_states(network)) {
      if (!naive_feasible(network, state)) continue;
      State bits = engine::features_of(network, state);
      std::ranges::replace(bits, -1, 0);
      ASSERT_NEAR(lowest.extract(bits).mapped(), naive_whole_energy(network, state), 1e-6) << trial;
    }
    for (const auto& [bits, energy] : lowest) ASSERT_GT(energy, *optimum + 0.05) << trial;
  }
  EXPECT_GT(checked, 100);
}

// The feasible states that chains end in, against exp(-E) over the feasible states.
void expect_boltzmann_distribution(const Network& network, UpdateRule rule, model::UpdateOrder order) {
  constexpr std::size_t chains = 3000;
  const model::Update update{{{0, network.unit_count()}}, rule, 1, order};
  const Array ends = run_chains(Analysis(network), repeated(15, update), chains, 13, {}, {}).final_states;
  std::map<State, double> counts;
  double feasible = 0;
  for (std::size_t chain = 0; chain < chains; ++chain) {
    State state(network.unit_count());
    ends.copy_to(chain * state.size(), state);
    if (!naive_feasible(network, state)) continue;
    ++counts[state];
    ++feasible;
  }
  ASSERT_GT(feasible, 0.9 * chains);
  std::map<State, double> weights;
  double total = 0;
  for (const State& state : all_states(network)) {
    if (naive_feasible(network, state)) total += weights[state] = std::exp(-naive_whole_energy(network, state));
  }
  for (const auto& [state, weight] : weights) {
    const double expected = feasible * weight / total;
    EXPECT_NEAR(counts[state], expected, 4.5 * std::sqrt(expected) + 1);
  }
}

TEST(RunChains, SampleHigherTermsPreferencesAndRequirementsExactly) {
  std::mt19937 random(14);
  Network mixed =
      random_network({{Domain::spin, Domain::binary, Domain::binary, Domain::binary, Domain::categorical}}, random);
  mixed.higher_terms.polynomial.add_term(1.5, std::vector<Row>{0, 1, 5});
  mixed.constraints.push_back(linear_constraint({0, 4}, {1}, Relation::not_equal, 1));
  mixed.constraints.back().penalty = 0.7;
  Network one_hot = mixed;
  one_hot.constraints.push_back(linear_constraint({1, 2, 3}, {1}, Relation::equal, 1));
  Network counted = mixed;
  counted.constraints.push_back(linear_constraint({1, 2, 3}, {1}, Relation::equal, 2));
  for (const Network& network : {mixed, one_hot, counted, random_assignment(4, true, random)}) {
    expect_boltzmann_distribution(network, UpdateRule::gibbs, model::UpdateOrder::by_index);
    expect_boltzmann_distribution(network, UpdateRule::metropolis, model::UpdateOrder::randomly);
  }
}

TEST(RunChains, KeepClampsAndStartWhereTheyAreTold) {
  std::mt19937 random(15);
  for (int trial = 0; trial < 200; ++trial) {
    const Network network = trial % 5 == 0 ? random_assignment(3, false, random) : random_problem(6, 1, random);
    const std::vector<State> states = all_states(network);
    const State& start = states[random() % states.size()];
    State clamp = start;
    for (double& value : clamp) value = random() % 4 == 0 ? value : unknown;
    const model::Update update{{{0, network.unit_count()}}, UpdateRule::gibbs, 2};
    const model::Schedule schedule{model::RecordState{}, update, update, model::RecordState{}};
    engine::Starts inputs{.clamp = Array({1, clamp.size()}, clamp)};
    if (trial % 2 == 0) inputs.start = Array({1, start.size()}, start);
    const Array records = run_chains(Analysis(network), schedule, 1, 1, inputs, {}).states;
    for (std::size_t unit = 0; unit < start.size(); ++unit) {
      if (inputs.start) ASSERT_EQ(records[unit], start[unit]) << trial;
      if (!std::isnan(clamp[unit])) ASSERT_EQ(records[start.size() + unit], clamp[unit]) << trial;
    }
  }
}

}  // namespace
}  // namespace nnp::optimise
