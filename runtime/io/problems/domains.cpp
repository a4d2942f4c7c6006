#include "runtime/io/problems/domains.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/model/algebra.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using Kind = StatedProblem::Kind;
using Variable = StatedProblem::Variable;

// A bound past this stands for none, as dimod's 2^53 - 1 does.
constexpr double farthest_bound = model::Digits::farthest;
// A range up to this stays as stated, so that every state within it can be scored.
constexpr double widest_kept_range = 100;
constexpr double bound_slack = 1e-9;

bool is_binding(const StatedProblem::Constraint& constraint) { return !constraint.weight && !constraint.only_if; }
bool is_integral(double number) { return std::isfinite(number) && number == std::rint(number); }

void make_integer(Variable& variable) {
  variable.kind = Kind::integer;
  variable.low = variable.low < -farthest_bound ? -no_bound : std::ceil(variable.low - bound_slack) + 0.0;
  variable.high = variable.high > farthest_bound ? no_bound : std::floor(variable.high + bound_slack);
}

// Takes the variable's linear term out of the sum, and gives its coefficient.
double take_linear_term(model::Polynomial& sum, model::Row variable) {
  const model::Polynomial old = std::exchange(sum, {});
  sum.constant = old.constant;
  double taken = 0;
  for (std::size_t term = 0; term < old.term_count(); ++term) {
    if (std::ranges::equal(old.factors(term), std::array{variable})) {
      taken = old.coefficient(term);
    } else {
      sum.add_term(old.coefficient(term), old.factors(term));
    }
  }
  return taken;
}

// CPLEX and Gurobi write a range as an equation with a slack whose name starts with Rg. SCIP moves a quadratic
// objective into a constraint on `quadobjvar`. Gurobi, PuLP and Pyomo have a fixed variable to carry a constant.
void remove_writers_variables(StatedProblem& problem) {
  std::vector<std::size_t> uses(problem.variables.size());
  for (const model::Row factor : problem.objective.all_factors()) ++uses[factor];
  for (const StatedProblem::Constraint& constraint : problem.constraints) {
    for (const model::Row factor : constraint.sum.all_factors()) ++uses[factor];
    if (constraint.only_if) ++uses[constraint.only_if->variable];
  }
  for (Variable& variable : problem.variables) {
    const bool is_carrier =
        std::ranges::count(std::array{"Constant", "__dummy", "ONE_VAR_CONSTANT"}, variable.name) > 0;
    if (is_carrier && variable.low == variable.high && is_integral(variable.low)) variable.kind = Kind::absent;
  }
  const auto is_continuous = [&](model::Row factor) {
    const Variable& variable = problem.variables[factor];
    return variable.kind == Kind::continuous && variable.low < variable.high;
  };
  for (StatedProblem::Constraint& constraint : problem.constraints) {
    const std::span<const model::Row> factors = constraint.sum.all_factors();
    const auto found = std::ranges::find_if(factors, is_continuous);
    if (!is_binding(constraint) || found == factors.end()) continue;
    const model::Row position = *found;
    Variable& variable = problem.variables[position];
    if (variable.name.starts_with("Rg") && uses[position] == 1 && constraint.low == constraint.high) {
      const double coefficient = take_linear_term(constraint.sum, position);
      if (coefficient == 0) continue;
      constraint.low -= std::max(coefficient * variable.low, coefficient * variable.high);
      constraint.high -= std::min(coefficient * variable.low, coefficient * variable.high);
      variable.kind = Kind::absent;
    } else if (variable.name == "quadobjvar" && uses[position] == 2 && variable.low == -no_bound &&
               variable.high == no_bound) {
      // Unless it is marked absent it is refused, so the sums need not be put back.
      const double ratio = take_linear_term(problem.objective, position) / take_linear_term(constraint.sum, position);
      const double bound = (ratio > 0) != problem.maximize ? constraint.low : constraint.high;
      if (ratio == 0 || !std::isfinite(ratio * bound)) continue;
      const model::Sum rest = model::Sum(model::Expression{constraint.sum}) + -bound;
      problem.objective =
          (model::Sum(model::Expression{problem.objective}) + rest * -ratio).expression(check_interrupt).polynomial;
      constraint = {};
      variable.kind = Kind::absent;
    }
  }
}

// In `total = 2 a + b`, with integers on the right, `total` can only be an integer.
bool find_implied_integer(const StatedProblem::Constraint& constraint, std::vector<Variable>& variables) {
  if (constraint.low != constraint.high) return false;
  const model::Polynomial& sum = constraint.sum;
  const auto is_continuous = [&](model::Row factor) { return variables[factor].kind == Kind::continuous; };
  if (std::ranges::count_if(sum.all_factors(), is_continuous) != 1) return false;
  std::size_t own = 0;
  while (std::ranges::none_of(sum.factors(own), is_continuous)) ++own;
  bool is_implied = sum.factors(own).size() == 1 && is_integral((constraint.low - sum.constant) / sum.coefficient(own));
  for (std::size_t term = 0; term < sum.term_count(); ++term) {
    is_implied = is_implied && is_integral(sum.coefficient(term) / sum.coefficient(own));
  }
  if (is_implied) make_integer(variables[sum.factors(own)[0]]);
  return is_implied;
}

double least_of_term(double coefficient, std::span<const model::Row> factors, const std::vector<Variable>& variables) {
  const auto times = [](double a, double b) { return a == 0 || b == 0 ? 0 : a * b; };
  std::pair range(coefficient, coefficient);
  for (std::size_t at = 0; at < factors.size(); ++at) {
    double low = variables[factors[at]].low;
    double high = variables[factors[at]].high;
    if (at + 1 < factors.size() && factors[at + 1] == factors[at]) {
      ++at;
      const double nearest = std::max({0.0, low, -high});
      high = std::max(low * low, high * high);
      low = nearest * nearest;
    }
    range = std::minmax(
        {times(range.first, low), times(range.first, high), times(range.second, low), times(range.second, high)});
  }
  return range.first;
}

// From sign * sum <= limit. Bounds never cross: a problem without a feasible state is left for the search to report.
bool narrow(const model::Polynomial& sum, double sign, double limit, std::vector<Variable>& variables) {
  if (std::isinf(limit)) return false;
  std::vector<double> least(sum.term_count());
  double room = limit - sign * sum.constant;
  double size = std::abs(limit) + std::abs(sum.constant);
  std::size_t unbounded = 0;
  for (std::size_t term = 0; term < least.size(); ++term) {
    least[term] = least_of_term(sign * sum.coefficient(term), sum.factors(term), variables);
    unbounded += !std::isfinite(least[term]);
    if (std::isfinite(least[term])) room -= least[term], size += std::abs(least[term]);
  }
  bool has_changed = false;
  for (std::size_t term = 0; term < least.size(); ++term) {
    const std::span<const model::Row> factors = sum.factors(term);
    const double coefficient = sign * sum.coefficient(term);
    const bool is_finite = std::isfinite(least[term]);
    const bool is_square = factors.size() == 2 && factors[0] == factors[1] && coefficient > 0;
    Variable& variable = variables[factors[0]];
    if (unbounded > !is_finite || variable.kind != Kind::integer || (factors.size() > 1 && !is_square)) continue;
    const double ratio = (room + (is_finite ? least[term] : 0) + bound_slack * size) / std::abs(coefficient);
    const double most = std::floor(is_square ? std::sqrt(std::max(ratio, 0.0)) : ratio);
    if (!(std::abs(most) <= farthest_bound)) continue;
    const std::pair before(variable.low, variable.high);
    if (coefficient > 0) variable.high = std::clamp(most, variable.low, variable.high);
    if (coefficient < 0 || is_square) variable.low = std::clamp(0.0 - most, variable.low, variable.high);
    has_changed |= before != std::pair(variable.low, variable.high);
  }
  return has_changed;
}

// Passes go each way in turn, so that a chain of bounds needs few.
template <typename Step>
void repeat_over_constraints(const StatedProblem& problem, const Step& step) {
  constexpr int most_passes = 30;
  bool has_changed = true;
  for (int pass = 0; pass < most_passes && std::exchange(has_changed, false); ++pass) {
    for (std::size_t at = 0, count = problem.constraints.size(); at < count; ++at) {
      check_interrupt();
      const StatedProblem::Constraint& constraint = problem.constraints[pass % 2 == 0 ? at : count - 1 - at];
      if (is_binding(constraint)) has_changed |= step(constraint);
    }
  }
}

void check_has_values(const StatedProblem& problem) {
  for (const Variable& variable : problem.variables) {
    if (variable.low <= variable.high && variable.low < no_bound && variable.high > -no_bound) continue;
    problem.fail_at(variable.line, text("{} can have no value, as it is at least {} and at most {}",
                                        excerpt(variable.name), variable.low, variable.high));
  }
}

}  // namespace

void settle_domains(StatedProblem& problem) {
  std::vector<Variable>& variables = problem.variables;
  check_has_values(problem);
  if (problem.file) remove_writers_variables(problem);
  for (Variable& variable : variables) {
    const bool is_fixed = variable.kind == Kind::continuous && variable.low == variable.high;
    if (variable.kind == Kind::integer || (is_fixed && is_integral(variable.low))) make_integer(variable);
  }
  repeat_over_constraints(problem, [&](const auto& constraint) { return find_implied_integer(constraint, variables); });
  check_has_values(problem);
  for (const Variable& variable : variables) {
    if (variable.kind != Kind::continuous || variable.low == variable.high) continue;
    problem.fail_at(variable.line,
                    text("{} is continuous, and nnp has only binary and integer variables", excerpt(variable.name)),
                    "declare it an integer if it is one; for a mixed problem, use a solver such as HiGHS or SCIP");
  }

  const auto is_wide = [](const Variable& variable) {
    return variable.kind == Kind::integer && variable.high - variable.low > widest_kept_range;
  };
  if (std::ranges::none_of(variables, is_wide)) return;
  std::vector<Variable> narrowed = variables;
  repeat_over_constraints(problem, [&](const auto& constraint) {
    const bool has_changed = narrow(constraint.sum, 1, constraint.high, narrowed);
    return narrow(constraint.sum, -1, -constraint.low, narrowed) || has_changed;
  });
  for (std::size_t at = 0; at < variables.size(); ++at) {
    if (!is_wide(variables[at])) continue;
    const Variable& variable = variables[at] = narrowed[at];
    if (std::isfinite(variable.high - variable.low)) continue;
    problem.fail_at(variable.line, text("{} has no {} bound, and the constraints give it none", excerpt(variable.name),
                                        std::isinf(variable.high) ? "upper" : "lower"));
  }
}

}  // namespace nnp::io
