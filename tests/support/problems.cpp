#include "tests/support/problems.h"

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

double naive_value(const model::Network& network, const model::Expression& expression, const State& state) {
  double sum = naive_value(network, expression.polynomial, state);
  for (const auto& [coefficient, function] : expression.functions) {
    const double a = naive_value(network, function->operands.front(), state);
    const double b = naive_value(network, function->operands.back(), state);
    const std::array by_operator{std::pow(a, function->exponent), std::abs(a), a * b, std::min(a, b), std::max(a, b)};
    sum += coefficient * by_operator.at(static_cast<std::size_t>(std::get<model::Operator>(function->op)));
  }
  return sum;
}

double random_multiple(double step, std::uint32_t most, std::mt19937& random) {
  const double sign = random() % 2 == 0 ? 1 : -1;
  return step * sign * static_cast<double>(1 + random() % most);
}

bool naive_holds(const model::Network& network, const model::Constraint& constraint, const State& state) {
  const double difference = std::round(naive_value(network, constraint.difference, state) * 1e6);
  if (constraint.relation == Relation::at_most) return difference <= 0;
  if (constraint.relation == Relation::at_least) return difference >= 0;
  return constraint.relation == Relation::equal ? difference == 0 : difference != 0;
}

// One row from each of that many units, or as many as are not gaussian.
std::vector<Row> random_rows(const model::Network& network, std::size_t count, std::mt19937& random) {
  std::vector<model::Unit> units;
  for (model::Unit unit = 0; unit < network.unit_count(); ++unit) {
    if (network.group_of_unit(unit).domain != Domain::gaussian) units.push_back(unit);
  }
  std::vector<Row> rows;
  std::size_t left = units.size();
  for (const model::Unit unit : units) {
    const model::Group& group = network.group_of_unit(unit);
    if (random() % left-- < count - rows.size())
      rows.push_back(group.first_row(unit) + random() % group.rows_per_unit());
  }
  return rows;
}

}  // namespace

model::Constraint linear_constraint(const std::vector<Row>& rows, const std::vector<double>& coefficients,
                                    Relation relation, double bound) {
  model::Constraint constraint{.name = "rule", .relation = relation};
  constraint.difference.polynomial.constant = -bound;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    constraint.difference.polynomial.add_term(coefficients[index % coefficients.size()], {&rows[index], 1});
  }
  return constraint;
}

void add_higher_terms(model::Network& network, std::size_t count, double step, std::mt19937& random) {
  for (; count > 0; --count) {
    const std::vector<Row> rows = random_rows(network, 3 + random() % 2, random);
    if (rows.size() > 2) network.higher_terms.polynomial.add_term(random_multiple(step, 2, random), rows);
  }
}

model::Expression random_functions(const model::Network& network, double step, int depth, std::mt19937& random) {
  model::Expression made;
  for (std::size_t left = 1 + random() % 2; left > 0; --left) {
    const auto op = static_cast<model::Operator>(random() % 5);
    std::vector<model::Expression> operands(operand_count(op));
    for (model::Expression& operand : operands) {
      if (depth > 1 && random() % 2 == 0) operand = random_functions(network, 1, depth - 1, random);
      if (!operand.functions.empty() && random() % 2 == 0) continue;
      operand.polynomial.constant = static_cast<double>(random() % 3) - 1;
      if (&operand != operands.data() && random() % 2 == 0) continue;
      for (const Row row : random_rows(network, 3, random))
        operand.polynomial.add_term(random_multiple(1, 1, random), {&row, 1});
      const std::vector<Row> pair = random_rows(network, 2, random);
      if (pair.size() == 2 && random() % 3 == 0) operand.polynomial.add_term(1, pair);
    }
    const int exponent = op == model::Operator::power ? 2 + static_cast<int>(random() % 2) : 1;
    made.functions.push_back(
        {random_multiple(step, 1, random), std::make_shared<const model::Function>(op, operands, exponent)});
  }
  return made;
}

model::Constraint random_constraint(const model::Network& network, double step, std::mt19937& random) {
  const auto coefficient = [&] { return random_multiple(step, 3, random); };
  const std::vector<Row> rows = random_rows(network, 2 + random() % 3, random);
  model::Constraint constraint = linear_constraint(rows, {1}, Relation::equal, 1);
  if (random() % 3 != 0) {
    const auto relation = static_cast<Relation>(random() % 4);
    const std::vector coefficients{coefficient(), coefficient(), coefficient()};
    constraint = linear_constraint(rows, coefficients, relation, coefficient());
    const std::vector<Row> pair = random_rows(network, 2, random);
    if (!pair.empty() && random() % 3 == 0) constraint.difference.polynomial.add_term(coefficient(), pair);
    if (random() % 5 == 0) constraint.difference.functions = random_functions(network, step, 2, random).functions;
  }
  if (random() % 4 == 0) constraint.penalty = std::abs(coefficient());
  return constraint;
}

model::Network random_problem(std::size_t units, double step, std::mt19937& random) {
  NetworkRecipe recipe{.density = random() % 2 == 0 ? 0 : 0.5, .step = step};
  constexpr std::array domains{Domain::binary, Domain::binary, Domain::binary, Domain::spin, Domain::categorical};
  for (std::size_t unit = 0; unit < units; ++unit) recipe.domains.push_back(domains[random() % domains.size()]);
  model::Network network = random_network(recipe, random);
  add_higher_terms(network, random() % 2 * 3, step, random);
  if (random() % 3 == 0) network.higher_terms.functions = random_functions(network, step, 2, random).functions;
  for (std::size_t left = 1 + random() % 4; left > 0; --left)
    network.constraints.push_back(random_constraint(network, step, random));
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

double naive_penalty(const model::Network& network, const State& state, double weight) {
  double penalty = 0;
  for (const model::Constraint& constraint : network.constraints) {
    if (constraint.penalty || naive_holds(network, constraint, state)) continue;
    const model::Polynomial& terms = constraint.difference.polynomial;
    double mean = 0;
    for (std::size_t term = 0; term < terms.term_count(); ++term)
      mean += std::abs(terms.coefficient(term)) / terms.term_count();
    const double distance =
        constraint.relation == Relation::not_equal ? 1 : std::abs(naive_value(network, terms, state)) / mean;
    penalty += weight * (1 + distance) / 2;
  }
  return penalty;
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
