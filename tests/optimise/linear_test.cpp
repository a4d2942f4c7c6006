#include <gtest/gtest.h>

#include <cmath>

#include "runtime/methods/optimise/coefficients.h"
#include "runtime/methods/optimise/linear/highs.h"
#include "runtime/methods/optimise/linear/relaxation.h"
#include "runtime/methods/optimise/presolve.h"
#include "tests/support/problems.h"

namespace nnp::optimise {
namespace {

using namespace nnp::testing;

constexpr double no_limit = std::numeric_limits<double>::infinity();

TEST(LinearProgram, BoundsEveryProblemAndSolvesThoseThatItStatesExactly) {
  std::mt19937 random(21);
  int solved = 0;
  int refuted = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const model::Network network = random_problem(6, trial % 2 == 0 ? 0.1 : 1, random);
    const model::Analysis analysis(network);
    const QuantisedEnergy energy(analysis, Coefficients(network).total);
    const std::optional<LinearProgram> program = linear_program_of(energy);
    if (!program) continue;
    const std::optional<double> optimum = naive_optimum(network);
    const Branching found = branch_and_cut(*program, no_limit, 1e12, {});
    if (!optimum) {
      ASSERT_TRUE(!program->is_exact || found.bound == no_limit) << trial;
      refuted += found.bound == no_limit ? 1 : 0;
      continue;
    }
    ASSERT_FALSE(is_refuted_by_relaxation(*program)) << trial;
    ASSERT_LE(network.offset + found.bound, *optimum) << trial;
    if (!program->is_exact) continue;
    ++solved;
    const State state = state_from(network, program->features_of(found.solution, energy.forms));
    ASSERT_TRUE(naive_feasible(network, state)) << trial;
    ASSERT_NEAR(naive_whole_energy(network, state), *optimum, 1e-9) << trial;
    ASSERT_NEAR(network.offset + found.bound, *optimum, 1e-4) << trial;
  }
  EXPECT_GT(solved, 120);
  EXPECT_GT(refuted, 5);
}

TEST(Relaxation, NoFeasibleStateBeatsItsRegrets) {
  std::mt19937 random(22);
  for (int trial = 0; trial < 200; ++trial) {
    const model::Network network = random_problem(5, 0.1, random);
    const model::Analysis analysis(network);
    const QuantisedEnergy energy(analysis, Coefficients(network).total);
    const std::optional<LinearProgram> program = linear_program_of(energy);
    if (!program) continue;
    // With no work to spare, it takes subgradients.
    const Relaxation relaxation = relax(*program, energy, trial % 2 == 0 ? 1e9 : 0, {});
    for (const State& state : all_states(network)) {
      if (!naive_feasible(network, state)) continue;
      double bound = relaxation.lower_bound;
      const Features features = features_from(network, state);
      for (Row row = 0; row < features.size(); ++row) bound += relaxation.regret(row, features[row]);
      ASSERT_LE(network.offset + bound * energy.quantum, naive_whole_energy(network, state) + 1e-12) << trial;
    }
  }
}

TEST(Relaxation, IsThatOfLinearProgramming) {
  model::Network bag;
  bag.add_group({.dimensions = {{3}}});
  bag.biases = {60, 100, 120};
  bag.constraints = {linear_constraint({0, 1, 2}, {10, 20, 30}, model::Relation::at_most, 50)};
  const model::Analysis analysis(bag);
  const QuantisedEnergy energy(analysis, 280);
  EXPECT_NEAR(relax(*linear_program_of(energy), energy, 1e9, {}).lower_bound * energy.quantum, -240, 1e-6);
}

// A sum of the first four units has slack of each kind, or a staircase of preferences, or both.
model::Network with_slack_and_steps(std::mt19937& random) {
  using model::Domain;
  using model::Relation;
  const auto whole = [&](int low, int high) {
    return static_cast<double>(low + static_cast<int>(random() % (high - low + 1)));
  };
  model::Network network =
      random_network({{Domain::binary, Domain::spin, Domain::binary, Domain::binary}, 0.9, 1}, random);
  const double scale = whole(1, 2);
  std::vector<Row> rows{0, 1, 2, 3};
  std::vector<double> coefficients{scale, scale * whole(0, 1), scale * whole(1, 2), -scale};
  for (int step = static_cast<int>(whole(0, 5)); step > 0; --step) {
    network.constraints.push_back(linear_constraint(rows, coefficients, Relation::at_least, scale * (step - 2)));
    network.constraints.back().penalty = whole(3, 3 + static_cast<int>(random() % 2));
  }
  for (const double sign : {1, -1}) {
    const bool is_bit = random() % 3 == 0;
    model::Group slack{.domain = random() % 2 == 0 ? Domain::spin : Domain::binary};
    if (!is_bit) slack = {.domain = Domain::categorical, .values = {0, 1, 2, 3}};
    const model::Range own = network.add_group(slack).rows;
    const double price = is_bit ? 0 : whole(0, 4);
    for (Row row = own.begin; row < own.end; ++row) {
      rows.push_back(row);
      coefficients.push_back(sign * (is_bit ? 1 : row - own.begin));
      network.biases[row] = -price * (row - own.begin);
    }
  }
  network.constraints.push_back(
      linear_constraint(rows, coefficients, static_cast<Relation>(random() % 4), whole(-2, 5)));
  return network;
}

TEST(Presolve, KeepsEnergiesAndTheOptimum) {
  std::mt19937 random(23);
  int without_slack = 0;
  int without_steps = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const model::Network network = with_slack_and_steps(random);
    const std::optional<Presolve> presolve = Presolve::of(model::Analysis(network), true);
    if (!presolve) continue;
    const model::Network& simpler = presolve->network();
    const auto is_preference = [](const model::Constraint& constraint) { return constraint.penalty.has_value(); };
    const auto is_given = [&](const model::Constraint& constraint) {
      return constraint.difference == network.constraints.back().difference;
    };
    without_slack += std::ranges::none_of(simpler.constraints, is_given) ? 1 : 0;
    without_steps +=
        is_preference(network.constraints[0]) && std::ranges::none_of(simpler.constraints, is_preference) ? 1 : 0;
    for (const State& state : all_states(network)) {
      const Features features = features_from(network, state);
      if (naive_feasible(simpler, state)) {
        const State whole = state_from(network, presolve->with_best_slack(features));
        ASSERT_TRUE(naive_feasible(network, whole)) << trial;
        ASSERT_NEAR(naive_whole_energy(network, whole), naive_whole_energy(simpler, state), 1e-9) << trial;
      }
      if (naive_feasible(network, state)) {
        const State held = state_from(network, presolve->with_slack_held(features));
        ASSERT_TRUE(naive_feasible(simpler, held)) << trial;
        ASSERT_LE(naive_whole_energy(simpler, held), naive_whole_energy(network, state) + 1e-9) << trial;
      }
    }
  }
  EXPECT_GT(without_slack, 100);
  EXPECT_GT(without_steps, 10);
}

}  // namespace
}  // namespace nnp::optimise
