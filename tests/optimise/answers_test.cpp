// What `solve` says beside its best state, and each method of its race, against brute force.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "runtime/methods/optimise/method.h"
#include "runtime/methods/optimise/solve.h"
#include "tests/support/problems.h"

namespace nnp::optimise {
namespace {

using model::Analysis;
using model::Network;
using model::Relation;
using testing::State;

bool agrees(const State& state, const State& clamp) {
  return std::ranges::equal(state, clamp, [](double own, double held) { return std::isnan(held) || own == held; });
}

// Of the feasible states that agree with the clamp, rising.
std::vector<double> all_energies(const Network& network, const State& clamp) {
  std::vector<double> energies;
  for (const State& state : testing::all_states(network)) {
    if (agrees(state, clamp) && testing::naive_feasible(network, state))
      energies.push_back(testing::naive_whole_energy(network, state));
  }
  std::ranges::sort(energies);
  return energies;
}

Network with_only(Network network, const std::vector<std::string>& names) {
  std::erase_if(network.constraints,
                [&](const model::Constraint& each) { return std::ranges::count(names, each.name) == 0; });
  return network;
}

TEST(Answers, ClampsCountsBoundsAndConflictsAreRight) {
  std::mt19937 random(1);
  int conflicts = 0;
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    Network network = trial % 4 == 0 ? testing::random_network({std::vector(7, model::Domain::spin), 0.5, 1}, random)
                                     : testing::random_problem(7, 0.1, random);
    for (std::size_t index = 0; index < network.constraints.size(); ++index)
      network.constraints[index].name = std::to_string(index);
    const std::vector<State> states = testing::all_states(network);
    State clamp = states[random() % states.size()];
    for (double& value : clamp) value = random() % 3 == 0 ? value : unknown;
    const Solution solution = solve(Analysis(network), {.clamp = clamp, .count = 4}, {});
    const std::vector<double> wanted = all_energies(network, clamp);
    ASSERT_TRUE(solution.is_proved());
    ASSERT_EQ(solution.feasible, !wanted.empty());
    ASSERT_TRUE(agrees(solution.state, clamp));
    if (wanted.empty()) {
      ++conflicts;
      ASSERT_TRUE(all_energies(with_only(network, solution.conflict), clamp).empty());
      for (const std::string& name : solution.conflict) {
        std::vector<std::string> fewer = solution.conflict;
        std::erase(fewer, name);
        ASSERT_FALSE(all_energies(with_only(network, fewer), clamp).empty()) << name;
      }
      continue;
    }
    ASSERT_NEAR(solution.bound, wanted.front(), 1e-9);
    std::set<State> different;
    for (std::size_t row = 0; row < solution.energies.size(); ++row) {
      State state(clamp.size());
      solution.states.copy_to(row * state.size(), state);
      different.insert(state);
      ASSERT_TRUE(agrees(state, clamp) && testing::naive_feasible(network, state));
      ASSERT_NEAR(testing::naive_whole_energy(network, state), wanted[row], 1e-9);
    }
    ASSERT_EQ(different.size(), std::min<std::size_t>(4, wanted.size()));
  }
  EXPECT_GT(conflicts, 10);
}

TEST(Answers, StiffCouplingsAreContractedExactly) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 40; ++trial) {
    Network network = testing::random_network(
        {std::vector(10, trial % 2 == 0 ? model::Domain::spin : model::Domain::binary), 0.8, 1}, random);
    for (model::Edge& edge : network.edges) edge.weight *= random() % 8 == 0 ? 12 : 1;
    for (double& bias : network.biases) bias *= random() % 8 == 0 ? 12 : 1;
    ASSERT_EQ(solve(Analysis(network), {}, {}).energy, testing::naive_optimum(network)) << trial;
  }
}

// The least energy that each of the methods reaches, and none where it ends infeasible.
std::vector<std::optional<double>> energies_reached(const Network& network, void (*add)(const Landscape&, Methods&)) {
  const Analysis analysis(network);
  const Landscape landscape(analysis, {});
  Methods methods;
  add(landscape, methods);
  std::vector<std::optional<double>> energies;
  for (const auto& method : methods) {
    const Stops stops;
    Pace pace(30, stops);
    const State state = model::state_from(network, method->run(1, pace).features);
    energies.push_back(testing::naive_feasible(network, state)
                           ? std::optional(testing::naive_whole_energy(network, state))
                           : std::nullopt);
  }
  return energies;
}

TEST(Methods, WalksSolveSmallProblemsOfEveryKindOfRequirement) {
  std::mt19937 random(3);
  int runs = 0;
  int misses = 0;
  for (int trial = 0; trial < 150; ++trial) {
    Network network = testing::random_problem(7, 1, random);
    network.edges.clear();
    network.higher_terms = {};
    std::erase_if(network.constraints, [](const model::Constraint& each) { return each.penalty.has_value(); });
    if (trial % 2 == 0) std::ranges::fill(network.biases, 0);
    const std::optional<double> optimum = testing::naive_optimum(network);
    for (const std::optional<double> reached : energies_reached(network, add_weighting_searches)) {
      ++runs;
      misses += reached == optimum ? 0 : 1;
    }
  }
  EXPECT_GT(runs, 60);
  EXPECT_LE(misses, runs / 20);
}

TEST(Methods, FlipsReachTheOptimumOfSquares) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 10; ++trial) {
    Network network = testing::random_network(
        {std::vector(11, trial % 2 == 0 ? model::Domain::spin : model::Domain::binary), 0.3, 1}, random);
    testing::add_higher_terms(network, 5, 1, random);
    for (Row lag = 1; lag < 10; ++lag) {
      model::Expression sum;
      sum.polynomial.constant = static_cast<double>(random() % 3) - 1;
      for (Row row = 0; row + lag < 11; ++row)
        sum.polynomial.add_term(random() % 2 == 0 ? 1 : -2, std::array{row, row + lag});
      network.higher_terms.functions.push_back(
          {lag % 4 == 0 ? -1.0 : 2.0,
           std::make_shared<const model::Function>(model::Operator::power, std::vector{sum}, 2)});
    }
    EXPECT_EQ(energies_reached(network, add_flip_search), std::vector{testing::naive_optimum(network)}) << trial;
  }
}

Network permutation_network(Row size) {
  Network network;
  network.add_group({.dimensions = {{size * size}}});
  for (const bool is_line : {true, false}) {
    for (Row first = 0; first < size; ++first) {
      std::vector<Row> rows(size);
      for (Row second = 0; second < size; ++second)
        rows[second] = is_line ? first * size + second : second * size + first;
      network.constraints.push_back(testing::linear_constraint(rows, {1}, Relation::equal, 1));
    }
  }
  return network;
}

// A tour is the assignment whose flows make a ring.
TEST(Methods, ToursAndAssignmentsReachTheOptimum) {
  constexpr Row size = 9;
  std::mt19937 random(4);
  for (const std::string kind : {"closed", "from home", "assignment"}) {
    std::array<std::array<double, size>, size> flows{};
    std::array<std::array<double, size>, size> distances{};
    for (Row a = 0; a < size; ++a) {
      for (Row b = 0; b < a; ++b) {
        distances[a][b] = distances[b][a] = static_cast<double>(1 + random() % 50);
        flows[a][b] = flows[b][a] =
            kind == "assignment" ? static_cast<double>(random() % 5) : a - b == 1 || a - b == size - 1;
      }
    }
    Network network = permutation_network(size);
    for (Row from = 0; from < size * size; ++from) {
      for (Row to = from + 1; to < size * size; ++to) {
        const double cost = flows[from / size][to / size] * distances[from % size][to % size];
        if (cost != 0) network.edges.push_back({from, to, -cost});
      }
      if (kind == "assignment") network.biases[from] = static_cast<double>(random() % 30);
    }
    if (kind == "from home")
      network.constraints.push_back(testing::linear_constraint({3 * size + 5}, {1}, Relation::equal, 1));

    std::array<Row, size> columns{};
    std::iota(columns.begin(), columns.end(), 0);
    double least = std::numeric_limits<double>::infinity();
    do {
      double cost = 0;
      for (Row a = 0; a < size; ++a) {
        cost -= network.biases[a * size + columns[a]];
        for (Row b = 0; b < a; ++b) cost += flows[a][b] * distances[columns[a]][columns[b]];
      }
      least = std::min(least, cost);
    } while (std::ranges::next_permutation(columns).found);
    EXPECT_EQ(energies_reached(network, add_arrangement_search), std::vector{std::optional(least)}) << kind;
  }
}

}  // namespace
}  // namespace nnp::optimise
