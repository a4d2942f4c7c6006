#include "tests/optimise/problems.h"

#include <algorithm>
#include <cmath>

namespace nnp::testing {
namespace {

using model::Domain;
using model::Relation;
using model::Row;

double naive_value(const model::Network& network, const model::Polynomial& polynomial, const State& state) {
  double sum = polynomial.constant;
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    double product = polynomial.coefficient(term);
    for (const Row row : polynomial.factors(term)) {
      const model::Group& group = network.group_of_row(row);
      const double value = state[group.unit_of(row)];
      product *= group.values.empty() ? value : value == group.values[(row - group.rows.begin) % group.values.size()];
    }
    sum += product;
  }
  return sum;
}

bool naive_holds(const model::Network& network, const model::Constraint& constraint, const State& state) {
  const double difference = std::round(naive_value(network, constraint.difference, state) * 1e6);
  if (constraint.relation == Relation::at_most) return difference <= 0;
  if (constraint.relation == Relation::at_least) return difference >= 0;
  return constraint.relation == Relation::equal ? difference == 0 : difference != 0;
}

// One row from each of that many units.
std::vector<Row> random_rows(const model::Network& network, std::size_t count, std::mt19937& random) {
  std::vector<Row> rows;
  std::size_t left = network.groups.size();
  for (const model::Group& group : network.groups) {
    if (random() % left-- < count - rows.size()) rows.push_back(group.rows.begin + random() % group.rows.size());
  }
  return rows;
}

}  // namespace

model::Constraint linear_constraint(const std::vector<Row>& rows, const std::vector<double>& coefficients,
                                    Relation relation, double bound) {
  model::Constraint constraint{.name = "rule", .relation = relation};
  constraint.difference.constant = -bound;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    constraint.difference.add_term(coefficients[index % coefficients.size()], {&rows[index], 1});
  }
  return constraint;
}

model::Network random_problem(std::size_t units, double step, std::mt19937& random) {
  NetworkRecipe recipe{.density = random() % 2 == 0 ? 0 : 0.5, .step = step};
  constexpr std::array domains{Domain::binary, Domain::binary, Domain::binary, Domain::spin, Domain::categorical};
  for (std::size_t unit = 0; unit < units; ++unit) recipe.domains.push_back(domains[random() % domains.size()]);
  model::Network network = random_network(recipe, random);
  const auto coefficient = [&] { return step * (random() % 2 == 0 ? 1 : -1) * static_cast<double>(1 + random() % 3); };

  for (std::size_t left = random() % 2 * 3; left > 0; --left) {
    network.higher_terms.add_term(coefficient(), random_rows(network, 3 + random() % 2, random));
  }
  for (std::size_t left = 1 + random() % 4; left > 0; --left) {
    const std::vector<Row> rows = random_rows(network, 2 + random() % 3, random);
    model::Constraint constraint = linear_constraint(rows, {1}, Relation::equal, 1);
    if (random() % 3 != 0) {
      const auto relation = static_cast<Relation>(random() % 4);
      constraint = linear_constraint(rows, {coefficient(), coefficient(), coefficient()}, relation, coefficient());
      if (random() % 3 == 0) constraint.difference.add_term(coefficient(), random_rows(network, 2, random));
    }
    if (random() % 4 == 0) constraint.penalty = std::abs(coefficient());
    network.constraints.push_back(constraint);
  }
  return network;
}

model::Network random_assignment(std::uint32_t n, bool tour, std::mt19937& random) {
  model::Network network;
  network.add_group({.name = "x", .dimensions = {{.size = n}, {.size = n}}});
  for (Row from = 0; from < n * n; ++from) {
    for (Row to = from + 1; to < n * n; ++to) {
      const std::uint32_t apart = to / n - from / n;
      if (!tour || apart == 1 || apart == n - 1)
        network.edges.push_back({from, to, static_cast<double>(random() % 9) / 8});
    }
  }
  for (std::uint32_t line = 0; line < n; ++line) {
    std::vector<Row> across;
    std::vector<Row> down;
    for (std::uint32_t place = 0; place < n; ++place) {
      across.push_back(line * n + place);
      down.push_back(place * n + line);
    }
    network.constraints.push_back(linear_constraint(down, {1}, Relation::equal, 1));
    network.constraints.push_back(linear_constraint(across, {1}, Relation::equal, 1));
  }
  return network;
}

bool naive_feasible(const model::Network& network, const State& state) {
  return std::ranges::all_of(network.constraints, [&](const model::Constraint& constraint) {
    return constraint.penalty || naive_holds(network, constraint, state);
  });
}

double naive_whole_energy(const model::Network& network, const State& state) {
  double energy = naive_energy(network, state) + naive_value(network, network.higher_terms, state);
  for (const model::Constraint& constraint : network.constraints) {
    if (constraint.penalty && !naive_holds(network, constraint, state)) energy += *constraint.penalty;
  }
  return energy;
}

std::optional<double> naive_optimum(const model::Network& network) {
  std::optional<double> least;
  for (const State& state : all_states(network)) {
    if (!naive_feasible(network, state)) continue;
    const double energy = naive_whole_energy(network, state);
    least = std::min(least.value_or(energy), energy);
  }
  return least;
}

}  // namespace nnp::testing
