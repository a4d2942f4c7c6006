#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "compiler/model/builder.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/problems/domains.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using namespace model;

Polynomial in_order(const Polynomial& sum) {
  Polynomial sorted;
  sorted.constant = sum.constant;
  std::vector<Row> factors;
  for (std::size_t term = 0; term < sum.term_count(); ++term) {
    factors.assign(sum.factors(term).begin(), sum.factors(term).end());
    std::ranges::sort(factors);
    sorted.add_term(sum.coefficient(term), factors);
  }
  return gathered(sorted, check_interrupt);
}

class Translation {
 public:
  explicit Translation(const StatedProblem& problem) : problem_(problem), builder_("Problem", check_interrupt) {
    add_units();
    builder_.add_objective(Sum(over_rows(problem.objective)), problem.maximize);
    for (const StatedProblem::Constraint& constraint : problem.constraints) add(constraint);
  }

  // Nothing else holds the network, so it need not be copied.
  Network finish() { return std::move(*std::const_pointer_cast<Network>(builder_.finish())); }

 private:
  void add_units() {
    if (problem_.is_numbered) {
      Dimension numbers{static_cast<std::uint32_t>(problem_.variables.size())};
      for (std::uint32_t at = 0; at < numbers.size; ++at) numbers.labels.emplace_back(at + 1.0);
      builder_.add_group({"x", Role::visible, Domain::binary, {std::move(numbers)}});
      return;
    }
    std::unordered_set<std::string_view> names;
    for (const auto& [name, kind, low, high, line] : problem_.variables) {
      check_interrupt();
      groups_.push_back(network_->groups.size());
      if (kind == StatedProblem::Kind::absent) continue;
      if (name.empty()) problem_.fail_at(line, "a variable has no name");
      if (!names.insert(name).second) problem_.fail_at(line, text("two variables are named {}", excerpt(name)));
      Group group{name, Role::visible, kind == StatedProblem::Kind::spin ? Domain::spin : Domain::binary};
      if (problem_.is_over_values) {
        group.domain = Domain::categorical;
        group.values.resize(static_cast<std::size_t>(high - low) + 1);
        std::iota(group.values.begin(), group.values.end(), low);
      } else if (group.domain == Domain::binary && (low != 0 || high != 1)) {
        if (std::max(-low, high) > Digits::farthest)
          problem_.fail_at(line, text("{} runs from {} to {}, and an integer must lie between -10^15 and 10^15",
                                      excerpt(name), low, high));
        group.domain = Domain::integer;
        group.digits = {low, static_cast<std::uint64_t>(high - low)};
      }
      builder_.add_group(std::move(group));
    }
  }

  // Binary variables and spins make one term, which the integers among the factors then multiply.
  void add_term(double coefficient, std::span<const Row> factors, Expression& sum) {
    rows_.clear();
    std::optional<Sum> integers;
    while (!factors.empty()) {
      const Row variable = factors[0];
      const int exponent = static_cast<int>(std::ranges::upper_bound(factors, variable) - factors.begin());
      factors = factors.subspan(exponent);
      if (const StatedProblem::Variable& stated = problem_.variables[variable]; stated.low == stated.high) {
        coefficient *= raised(stated.low, exponent);
        continue;
      }
      const Group& group = network_->groups[problem_.is_numbered ? 0 : groups_[variable]];
      if (group.domain == Domain::integer) {
        if (exponent > max_exponent)
          problem_.fail_at(problem_.variables[variable].line,
                           text("{} has a power above {}", excerpt(group.name), max_exponent));
        const Sum own = power(Sum::value_of(group, group.units.begin), exponent, *network_, check_interrupt);
        integers = product(integers.value_or(1), own, *network_, check_interrupt);
      } else if (group.domain == Domain::binary || exponent % 2 == 1) {
        rows_.push_back(problem_.is_numbered ? variable : group.rows.begin);
      }
    }
    Polynomial alone;
    Polynomial& terms = integers ? alone : sum.polynomial;
    if (rows_.empty()) terms.constant += coefficient;
    if (!rows_.empty() && coefficient != 0) terms.add_term(coefficient, rows_);
    if (!integers) return;
    const auto [whole, functions] =
        product(Sum(Expression{alone}), *integers, *network_, check_interrupt).expression(check_interrupt);
    sum.polynomial.constant += whole.constant;
    for (std::size_t term = 0; term < whole.term_count(); ++term)
      sum.polynomial.add_term(whole.coefficient(term), whole.factors(term));
    std::ranges::copy(functions, std::back_inserter(sum.functions));
  }

  Expression over_rows(const Polynomial& sum) {
    if (problem_.is_over_values) return {sum};
    Expression expanded;
    expanded.polynomial.constant = sum.constant;
    for (std::size_t term = 0; term < sum.term_count(); ++term) {
      check_interrupt();
      add_term(sum.coefficient(term), sum.factors(term), expanded);
    }
    expanded.polynomial = gathered(expanded.polynomial, check_interrupt);
    return expanded;
  }

  // sum - bound, and zero where the constraint does not apply.
  Expression difference_of(const StatedProblem::Constraint& constraint, double bound) {
    Polynomial sum = constraint.sum;
    sum.constant -= bound;
    if (!constraint.only_if) return over_rows(sum);
    const StatedProblem::Variable& flag = problem_.variables[constraint.only_if->variable];
    if (flag.kind != StatedProblem::Kind::integer || flag.low < 0 || flag.high > 1) {
      problem_.fail_at(constraint.line, text("{} switches a constraint, so it must be binary", excerpt(flag.name)));
    }
    Polynomial product;
    std::vector literals{*constraint.only_if};
    StatedProblem::add_product(product, sum.constant, literals);
    for (std::size_t term = 0; term < sum.term_count(); ++term) {
      literals.resize(1);
      for (const Row factor : sum.factors(term)) literals.push_back({factor});
      StatedProblem::add_product(product, sum.coefficient(term), literals);
    }
    return over_rows(in_order(product));
  }

  void add(const StatedProblem::Constraint& constraint) {
    if (constraint.weight == 0) return;
    if (!(constraint.low <= constraint.high) || constraint.low == no_bound || constraint.high == -no_bound) {
      problem_.fail_at(constraint.line, text("{} asks for a sum of at least {} and at most {}",
                                             excerpt(constraint.name), constraint.low, constraint.high));
    }
    if (constraint.low == constraint.high) return add(constraint, Relation::equal, constraint.low);
    if (constraint.low > -no_bound) add(constraint, Relation::at_least, constraint.low);
    if (constraint.high < no_bound) add(constraint, Relation::at_most, constraint.high);
  }

  void add(const StatedProblem::Constraint& constraint, Relation relation, double bound) {
    Expression difference = difference_of(constraint, bound);
    check_precision(constraint, difference);
    const double constant = difference.polynomial.constant;
    const bool holds = relation == Relation::at_least  ? constant >= 0
                       : relation == Relation::at_most ? constant <= 0
                                                       : constant == 0;
    if (difference.is_constant() && holds) return;
    if (!constraint.weight || constraint.exponent == 0) {
      return builder_.add_constraint({constraint.name, std::move(difference), relation, constraint.weight});
    }
    const int exponent = constraint.exponent;
    if (relation == Relation::at_least) difference = (Sum(std::move(difference)) * -1).expression(check_interrupt);
    if (relation != Relation::equal) difference = expression_of({Operator::max, {std::move(difference), {}}});
    if (relation == Relation::equal && exponent % 2 == 1) difference = expression_of({Operator::abs, {difference}});
    if (exponent > 1) difference = expression_of({Operator::power, {std::move(difference)}, exponent});
    builder_.add_objective(Sum(std::move(difference)) * *constraint.weight, false);
  }

  // In `x <= 1e18 y` the allowance for rounding would let every x pass.
  void check_precision(const StatedProblem::Constraint& constraint, const Expression& difference) const {
    constexpr double least_meant = 1e-3;
    const double tolerance = rounding_tolerance(difference);
    const double size = magnitude_of(difference).largest;
    const double constant = std::abs(difference.polynomial.constant);
    if (constant > size - constant + 2 * tolerance) return;  // the bound is out of reach
    for (std::size_t term = 0; term < constraint.sum.term_count(); ++term) {
      const double coefficient = std::abs(constraint.sum.coefficient(term));
      if (coefficient < least_meant || coefficient > tolerance) continue;
      problem_.fail_at(constraint.line,
                       text("the coefficients of {} add up to {:.3g}, so one of {:.3g} is lost in rounding",
                            excerpt(constraint.name), size, coefficient));
    }
  }

  const StatedProblem& problem_;
  NetworkBuilder builder_;
  std::shared_ptr<const Network> network_ = builder_.network();
  std::vector<std::size_t> groups_;  // of each variable
  std::vector<Row> rows_;
};

}  // namespace

Network network_of(StatedProblem problem) {
  const auto put_in_order = [&](Polynomial& sum, std::size_t line, const std::string& owner) {
    sum = in_order(sum);
    if (!std::isfinite(magnitude_of(sum).largest)) {
      problem.fail_at(line, text("the coefficients of {} must be finite, and so must their sum", owner));
    }
  };
  put_in_order(problem.objective, 0, "the objective");
  for (StatedProblem::Constraint& constraint : problem.constraints) {
    put_in_order(constraint.sum, constraint.line, text("`{}`", constraint.name));
  }
  if (!problem.is_over_values) settle_domains(problem);
  return Translation(problem).finish();
}

}  // namespace nnp::io
