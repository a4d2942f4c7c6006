#include "runtime/engine/assessment.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/base/interrupt.h"
#include "runtime/engine/energy.h"

namespace nnp::engine {
namespace {

using model::Constraint;
using model::Relation;

// Roundings that a coefficient may have met on its way through a script.
constexpr double earlier_roundings = 16;

bool holds(const Constraint& constraint, double tolerance, std::span<const double> features) {
  const double difference = value_of(constraint.difference, features);
  if (constraint.relation == Relation::at_most) return difference <= tolerance;
  if (constraint.relation == Relation::at_least) return difference >= -tolerance;
  return (std::abs(difference) <= tolerance) == (constraint.relation == Relation::equal);
}

}  // namespace

double rounding_tolerance(const model::Polynomial& polynomial) {
  double magnitude = std::abs(polynomial.constant);
  bool whole = polynomial.constant == std::rint(polynomial.constant);
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    const double coefficient = polynomial.coefficient(term);
    magnitude += std::abs(coefficient);
    whole = whole && coefficient == std::rint(coefficient);
  }
  if (whole && magnitude <= 0x1p53) return 0;
  const double roundings = earlier_roundings + static_cast<double>(polynomial.term_count());
  return roundings * (std::numeric_limits<double>::epsilon() / 2) * magnitude;
}

std::vector<double> features_of(const model::Network& network, std::span<const double> state) {
  std::vector<double> features;
  features.reserve(network.row_count());
  for (const model::Group& group : network.groups) {
    for (const double value : state.subspan(group.units.begin, group.units.size())) {
      if (group.domain != model::Domain::categorical) features.push_back(value);
      for (const double choice : group.values) features.push_back(value == choice ? 1 : 0);
    }
  }
  return features;
}

double value_of(const model::Polynomial& polynomial, std::span<const double> features) {
  double sum = polynomial.constant;
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    double product = polynomial.coefficient(term);
    for (const model::Row row : polynomial.factors(term)) product *= features[row];
    sum += product;
  }
  return sum;
}

Assessment assess(const model::Network& network, const Array& states, const Context& context) {
  Assessment result{.energies = pairwise_energies(network, states, context)};
  result.feasible.assign(result.energies.size(), 1);
  if (is_pairwise(network)) return result;

  std::vector<double> tolerances;
  tolerances.reserve(network.constraints.size());
  for (const Constraint& constraint : network.constraints) {
    tolerances.push_back(rounding_tolerance(constraint.difference));
  }
  parallel_for(context, result.energies.size(), [&](std::size_t row, std::size_t) {
    check_interrupt();
    std::vector<double> state(network.unit_count());
    states.copy_to(row * state.size(), state);
    const std::vector<double> features = features_of(network, state);
    double& energy = result.energies[row];
    energy += value_of(network.higher_terms, features);
    for (std::size_t index = 0; index < tolerances.size(); ++index) {
      const Constraint& constraint = network.constraints[index];
      if (!std::isnan(energy) && holds(constraint, tolerances[index], features)) continue;
      energy += constraint.penalty.value_or(0);
      if (!constraint.penalty) result.feasible[row] = 0;
    }
  });
  return result;
}

std::vector<std::string> violations(const model::Network& network, std::span<const double> state, bool soft) {
  const std::vector<double> features = features_of(network, state);
  std::vector<std::string> names;
  for (const Constraint& constraint : network.constraints) {
    if (constraint.penalty.has_value() != soft) continue;
    if (!holds(constraint, rounding_tolerance(constraint.difference), features)) names.push_back(constraint.name);
  }
  return names;
}

}  // namespace nnp::engine
