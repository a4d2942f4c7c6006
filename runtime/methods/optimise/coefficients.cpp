#include "runtime/methods/optimise/coefficients.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

Coefficients::Coefficients(const model::Network& network) {
  double count = 0;
  const auto add = [&](double coefficient) {
    if (coefficient == 0) return;
    ++count;
    total += std::abs(coefficient);
    smallest = std::min(smallest, std::abs(coefficient));
    are_whole = are_whole && coefficient == std::rint(coefficient);
  };
  const auto& [terms, functions] = network.higher_terms;
  for (std::size_t term = 0; term < terms.term_count(); ++term) add(terms.coefficient(term));
  for (const model::FunctionTerm& term : functions) {
    const model::Magnitude magnitude = magnitude_of(model::Expression{.functions = {term}});
    add(magnitude.largest);
    are_whole = are_whole && magnitude.is_whole;
    smallest = std::min(smallest, std::abs(term.coefficient));
  }
  for (const double bias : network.biases) add(bias);
  model::for_each_connection(network, [&](Row, Row, double weight) { add(weight); });
  const double mean_of_objective = count == 0 ? 0 : total / count;

  const model::Constraint* dearest = nullptr;
  for (const model::Constraint& constraint : network.constraints) {
    add(constraint.penalty.value_or(0));
    if (constraint.penalty && (!dearest || constraint.penalty > dearest->penalty)) dearest = &constraint;
  }
  if (!std::isfinite(total + std::abs(network.offset))) {
    fail("the coefficients are too large to add up; scale them down");
  }
  if (dearest && mean_of_objective > 0 && resolution() > mean_of_objective) {
    fail("beside the penalty of `{}`, {}, the objective is lost in rounding; lower it, or write `require`",
         dearest->name, *dearest->penalty);
  }
}

double Coefficients::resolution() const { return QuantisedEnergy::tolerance * quantum_for(total); }

double Coefficients::margin_at(double energy) const {
  return are_exact() || resolution() <= negligible_share * std::max(std::abs(energy), smallest) ? 0 : resolution();
}

}  // namespace nnp::optimise
