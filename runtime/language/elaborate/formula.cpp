#include "runtime/language/elaborate/formula.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/operators.h"

namespace nnp::language {
namespace {

using model::Domain;
using model::RecordOperator;
using model::Sum;

// In a schedule, a product with more terms stays a product.
constexpr std::size_t most_multiplied_out = 16;
// `any` of n conditions has 2^n terms, so past this many it asks that their sum be at least 1.
constexpr std::size_t most_alternatives_multiplied = 4;

// Each value that something can have, and the polynomial that is 1 just where it has that value.
using Outcomes = std::vector<std::pair<double, Sum>>;

Space common_space(const Space& a, const Space& b) {
  check_same_network(a, b);
  return a.network ? a : b;
}

bool is_constant(const Formula& formula) { return formula.sum.term_count() == 0; }

Formula as_truth(Formula formula) {
  formula.is_truth = true;
  return formula;
}

Formula constant(double number) { return {{}, number}; }

Formula add(const Formula& a, const Formula& b) { return {common_space(a.space, b.space), a.sum + b.sum}; }

Formula multiply(const Formula& a, const Formula& b) {
  Space space = common_space(a.space, b.space);
  const bool is_dear = space.is_schedule && !is_constant(a) && !is_constant(b) &&
                       a.sum.term_count() * b.sum.term_count() > most_multiplied_out;
  if (is_dear) return function_of(model::Operator::product, std::array{a, b});
  Sum sum = space.network ? product(a.sum, b.sum, *space.network, check_interrupt) : a.sum * b.sum.constant();
  Formula result(std::move(space), std::move(sum));
  result.is_truth = a.is_truth && b.is_truth;
  return result;
}

Formula subtract(const Formula& a, const Formula& b) { return add(a, multiply(constant(-1), b)); }
Formula complement(const Formula& truth) { return as_truth(subtract(constant(1), truth)); }

Formula divide(const Formula& a, const Formula& b) {
  if (is_constant(b) && b.sum.constant() == 0) fail("an expression in units cannot be divided by zero");
  // A recorded mean is divided last, so that it is exactly 1 when all the units are.
  if (!is_constant(b) || a.space.is_schedule)
    return function_of(RecordOperator::quotient, std::array{a, b}, "division by units");
  return {a.space, a.sum / b.sum.constant()};
}

Formula power(const Formula& base, const Formula& exponent) {
  const double times = exponent.sum.constant();
  if (!is_constant(exponent) || times != std::floor(times) || times < 0 || times > model::max_exponent) {
    fail("a power of units must be a whole number from 0 to {}", model::max_exponent);
  }
  if (times == 0) return constant(1);
  if (times == 1 || base.is_truth) return base;
  const int whole = static_cast<int>(times);
  if (!base.space.is_schedule) return {base.space, power(base.sum, whole, *base.space.network, check_interrupt)};
  return {base.space,
          Sum(model::expression_of({model::Operator::power, {base.sum.expression(check_interrupt)}, whole}))};
}

Formula formula_of_unit(const Units& units) {
  const model::Group& group = units.space().network->group_of_unit(units.unit());
  Formula formula(units.space(), Sum::value_of(group, units.unit()));
  formula.is_truth = group.domain == Domain::binary;
  return formula;
}

std::optional<Outcomes> outcomes_of(const Value& value, const Formula& formula) {
  if (is_constant(formula)) return Outcomes{{formula.sum.constant(), 1}};
  if (formula.is_truth) return Outcomes{{0, complement(formula).sum}, {1, formula.sum}};
  const Units* units = value.as<Units>();
  if (!units) return std::nullopt;
  const model::Group& group = units->space().network->group_of_unit(units->unit());
  if (group.domain == Domain::gaussian || group.domain == Domain::integer) return std::nullopt;
  if (group.domain == Domain::spin) return Outcomes{{-1, formula.sum / -2 + 0.5}, {1, formula.sum / 2 + 0.5}};
  Outcomes outcomes;
  model::Row row = group.first_row(units->unit());
  for (const double each : group.values) outcomes.emplace_back(each, Sum::feature(row++));
  return outcomes;
}

// But for its constant.
bool takes_whole_values(const Formula& formula) {
  model::Expression terms = formula.sum.expression(check_interrupt);
  terms.polynomial.constant = 0;
  return magnitude_of(terms).is_whole && !mentions_gaussian(*formula.space.network, terms);
}

Formula extreme_of(model::Operator op, const Formula& a, const Formula& b) { return function_of(op, std::array{a, b}); }

// What is above zero just where the comparison fails.
Formula shortfall_of(Operation operation, const Formula& a, const Formula& b) {
  if (operation == Operation::greater || operation == Operation::greater_equal)
    return shortfall_of(operation == Operation::greater ? Operation::less : Operation::less_equal, b, a);
  if (operation == Operation::not_equal)
    return extreme_of(model::Operator::min, shortfall_of(Operation::less, a, b), shortfall_of(Operation::less, b, a));
  Formula difference = subtract(a, b);
  if (std::isinf(difference.sum.constant()))
    return constant(operation != Operation::equal && difference.sum.constant() < 0 ? 0 : 1);
  if (operation == Operation::less) return made_inclusive(difference, true);
  if (operation == Operation::equal && !takes_whole_values(difference))
    return function_of(model::Operator::abs, std::array{difference});
  if (operation == Operation::equal) {
    return extreme_of(model::Operator::max, shortfall_of(Operation::less_equal, a, b),
                      shortfall_of(Operation::less_equal, b, a));
  }
  if (takes_whole_values(difference))
    difference.sum = difference.sum + -difference.sum.constant() + std::ceil(difference.sum.constant());
  return difference;
}

// In a network, it is a ramp that no whole number lies on.
Formula truth_by_ramp(Operation operation, const Formula& a, const Formula& b) {
  const Formula shortfall = shortfall_of(operation, a, b);
  if (is_constant(shortfall)) return as_truth(constant(shortfall.sum.constant() <= 0 ? 1 : 0));
  if (!takes_whole_values(shortfall)) {
    throw Error("a comparison of sums can be a term worth 0 or 1 only if their coefficients are whole")
        .with_note(
            "with any coefficients, comparisons joined by `and` and `or` can be the condition of `require` or "
            "`prefer`");
  }

  return complement(
      extreme_of(model::Operator::min, extreme_of(model::Operator::max, shortfall, constant(0)), constant(1)));
}

Formula compare_as_tree(Operation operation, const Formula& a, const Formula& b) {
  if (!common_space(a.space, b.space).is_schedule) return truth_by_ramp(operation, a, b);
  if (operation == Operation::greater) return compare_as_tree(Operation::less, b, a);
  if (operation == Operation::greater_equal) return compare_as_tree(Operation::less_equal, b, a);
  const RecordOperator order = operation == Operation::less ? RecordOperator::less : RecordOperator::less_equal;
  return as_truth(function_of(operation == Operation::equal ? RecordOperator::equal : order, std::array{a, b}));
}

Formula truth_of_comparison(Operation operation, const Value& left, const Value& right) {
  if (operation == Operation::not_equal) return complement(truth_of_comparison(Operation::equal, left, right));
  const Formula a = formula_of(left);
  const Formula b = formula_of(right);
  const auto lefts = outcomes_of(left, a);
  const auto rights = outcomes_of(right, b);
  if (!lefts || !rights) return compare_as_tree(operation, a, b);
  const Space space = common_space(a.space, b.space);
  Sum total;
  for (const auto& [x, has_x] : *lefts) {
    for (const auto& [y, has_y] : *rights) {
      if (is_true(combine(operation, x, y))) total = total + product(has_x, has_y, *space.network, check_interrupt);
    }
  }
  return as_truth({space, total});
}

// `x == 0` on a spin never holds, and is more likely a slip than meant.
void check_can_equal(const Value& unit, const Value& number) {
  const Units* units = unit.as<Units>();
  if (!units || !number.is_scalar()) return;
  if (units->space().network->group_of_unit(units->unit()).domain != Domain::spin || number.number() != 0) return;
  fail("`{}` is a spin, so it is -1 or 1 and never 0", units->to_text());
}

Value compare(Operation operation, const Value& left, const Value& right) {
  for (const Value* side : {&left, &right}) {
    if (side->is_scalar() && std::isnan(side->number())) fail("units cannot be compared with `?`");
  }
  if (operation == Operation::equal || operation == Operation::not_equal) {
    check_can_equal(left, right);
    check_can_equal(right, left);
  }
  // A comparison inside a comparison is a number, which also keeps conditions from nesting without end.
  const auto side = [](const Value& value) {
    return value.as<Condition>() ? std::make_shared<Formula>(formula_of(value)) : value;
  };
  return std::make_shared<Condition>(std::vector<Condition::Comparison>{{operation, side(left), side(right)}});
}

bool is_comparisons(const Value& value) { return value.as<Condition>() && value.as<Condition>()->alternatives.empty(); }

Value all_comparisons(std::span<const Value> conditions) {
  std::vector<Condition::Comparison> comparisons;
  for (const Value& each : conditions)
    std::ranges::copy(each.as<Condition>()->comparisons, std::back_inserter(comparisons));
  return std::make_shared<Condition>(std::move(comparisons));
}

Value at_least_one(std::span<const Value> conditions) {
  Formula count = constant(0);
  for (const Value& each : conditions) count = add(count, truth_of(each));
  const auto condition = std::make_shared<Condition>(
      std::vector<Condition::Comparison>{{Operation::greater_equal, std::make_shared<Formula>(count), 1}});
  if (!count.space.is_schedule) condition->alternatives.assign(conditions.begin(), conditions.end());
  return condition;
}

bool asks_for_any(const Condition& count) { return count.comparisons.front().operation == Operation::greater_equal; }

Value opposite_count(Condition count) {
  const bool was_any = asks_for_any(count);
  count.comparisons.front().operation = was_any ? Operation::less_equal : Operation::greater_equal;
  count.comparisons.front().right = was_any ? 0 : 1;
  return std::make_shared<Condition>(std::move(count));
}

Formula none_of(std::span<const Value> conditions) {
  std::vector<Value> complements;
  for (const Value& each : conditions) complements.emplace_back(std::make_shared<Formula>(complement(truth_of(each))));
  return as_truth(formula_of(apply_to_all(Operation::multiply, complements)));
}

// In a network: it has a comparison that no short polynomial stands for.
bool compares_sums(const Value& value) {
  return is_comparisons(value) && std::ranges::any_of(value.as<Condition>()->comparisons, [](const auto& comparison) {
           const Formula a = formula_of(comparison.left);
           const Formula b = formula_of(comparison.right);
           return !common_space(a.space, b.space).is_schedule &&
                  !(outcomes_of(comparison.left, a) && outcomes_of(comparison.right, b));
         });
}

// The lesser or the greater. Where either rounds, the smaller is first brought to the size of the other, so that the
// allowance for the other's rounding does not swallow it.
Formula extreme_shortfall(model::Operator op, Formula a, Formula b) {
  const model::Expression first = a.sum.expression(check_interrupt);
  const model::Expression second = b.sum.expression(check_interrupt);
  const double ratio = magnitude_of(first).largest / magnitude_of(second).largest;
  if (rounding_tolerance(first) + rounding_tolerance(second) > 0 && std::isnormal(ratio)) {
    Formula& smaller = ratio < 1 ? a : b;
    smaller.sum = smaller.sum * std::ldexp(1, std::ilogb(std::max(ratio, 1 / ratio)));
  }
  return extreme_of(op, a, b);
}

Formula shortfall_of(const Value& condition) {
  if (!compares_sums(condition)) return complement(truth_of(condition));
  std::optional<Formula> worst;
  for (const auto& [operation, left, right] : condition.as<Condition>()->comparisons) {
    const Formula own = shortfall_of(operation, formula_of(left), formula_of(right));
    worst = worst ? extreme_shortfall(model::Operator::max, *worst, own) : own;
  }
  return *worst;
}

// One of two conditions holds where the lesser shortfall is at most zero, and both do where the greater is.
Value join_shortfalls(bool is_and, const Value& left, const Value& right) {
  const Formula joined =
      extreme_shortfall(is_and ? model::Operator::max : model::Operator::min, shortfall_of(left), shortfall_of(right));
  return compare(Operation::less_equal, std::make_shared<Formula>(joined), 0);
}

Value apply_logic(Operation operation, const Value& left, const Value& right) {
  const bool is_and = operation == Operation::logical_and;
  if (right.is_scalar()) return apply_logic(operation, right, left);
  if (left.is_scalar()) {
    if (std::isnan(left.number())) fail("a condition on units cannot be combined with `?`");
    return is_true(left.number()) == is_and ? right : Value(!is_and);
  }
  if (is_and && is_comparisons(left) && is_comparisons(right)) return all_comparisons(std::array{left, right});
  if (compares_sums(left) || compares_sums(right)) return join_shortfalls(is_and, left, right);
  const Formula a = truth_of(left);
  const Formula b = truth_of(right);
  return std::make_shared<Formula>(
      as_truth(is_and ? multiply(a, b) : complement(multiply(complement(a), complement(b)))));
}

Formula calculate(Operation operation, const Formula& a, const Formula& b) {
  switch (operation) {
    case Operation::add:
      return add(a, b);
    case Operation::subtract: {
      const bool is_complement = is_constant(a) && a.sum.constant() == 1 && b.is_truth;
      return is_complement ? complement(b) : subtract(a, b);
    }
    case Operation::multiply:
      return multiply(a, b);
    case Operation::divide:
      return divide(a, b);
    case Operation::power:
      return power(a, b);
    case Operation::minimum:
      return function_of(model::Operator::min, std::array{a, b});
    case Operation::maximum:
      return function_of(model::Operator::max, std::array{a, b});
    default:
      fail("`%` and `//` cannot be used on units");
  }
}

}  // namespace

Formula function_of(std::variant<model::Operator, RecordOperator> op, std::span<const Formula> operands,
                    std::string_view spelling) {
  Space space = common_space(operands.front().space, operands.back().space);
  if (!space.is_schedule && std::holds_alternative<RecordOperator>(op)) {
    throw Error(text("objectives and constraints cannot use {}", spelling))
        .with_note("they are made of sums, products, whole powers, `abs`, `minimum` and `maximum`");
  }
  std::vector<model::Expression> expressions;
  for (const Formula& operand : operands) expressions.push_back(operand.sum.expression(check_interrupt));
  return {std::move(space), Sum(model::expression_of({op, std::move(expressions)}))};
}

Summands::Summands(const Value& array) {
  for (std::size_t index = 0, count = element_count(shape_of(array)); index < count; ++index) {
    const Formula formula = formula_of(element_of(array, index));
    space_ = common_space(space_, formula.space);
    expressions_.push_back(formula.sum.expression(check_interrupt));
  }
}

Value Summands::weighted_sum(std::size_t first, std::size_t stride, std::span<const double> weights) const {
  check_interrupt();
  model::Expression total;
  for (std::size_t step = 0; step < weights.size(); ++step) {
    const double weight = weights[step];
    if (weight == 0) continue;
    const auto& [terms, functions] = expressions_[first + step * stride];
    if (terms.constant != 0) total.polynomial.constant += weight * terms.constant;
    for (std::size_t term = 0; term < terms.term_count(); ++term)
      total.polynomial.add_term(weight * terms.coefficient(term), terms.factors(term));
    for (const auto& [coefficient, function] : functions) total.functions.push_back({weight * coefficient, function});
  }
  if (total.is_constant()) return total.polynomial.constant;
  return std::make_shared<Formula>(space_, Sum(std::move(total)));
}

bool holds_units(const Value& value) {
  if (value.is(Value::Kind::list)) {
    check_interrupt();
    return std::ranges::any_of(value.list().items, holds_units);
  }
  return value.as<Formula>() || value.as<Units>() || value.as<Condition>();
}

Formula formula_of(const Value& value) {
  if (const auto* formula = value.as<Formula>()) return *formula;
  if (const auto* units = value.as<Units>(); units && units->is_single()) return formula_of_unit(*units);
  if (const auto* condition = value.as<Condition>(); condition && !is_comparisons(value)) {
    const Formula none = none_of(condition->alternatives);
    return asks_for_any(*condition) ? complement(none) : none;
  }
  if (const auto* condition = value.as<Condition>()) {
    std::vector<Value> truths;
    truths.reserve(condition->comparisons.size());
    for (const auto& [operation, left, right] : condition->comparisons) {
      truths.emplace_back(std::make_shared<Formula>(truth_of_comparison(operation, left, right)));
    }
    return as_truth(formula_of(apply_to_all(Operation::multiply, truths)));
  }
  if (!shape_of(value).empty()) fail("expected one number, but this is {}; `sum` adds them up", value.description());
  Formula number = constant(value.number());
  number.is_truth = value.is(Value::Kind::boolean);
  return number;
}

Formula truth_of(const Value& value) {
  Formula formula = formula_of(value);
  if (!formula.is_truth)
    fail("expected a condition, such as a comparison or a binary unit, but this is {}", value.description());
  return formula;
}

std::optional<Formula> shortfall_of_sums(const Value& condition) {
  return compares_sums(condition) ? std::optional(shortfall_of(condition)) : std::nullopt;
}

Formula made_inclusive(Formula difference, bool is_upper_bound) {
  const double constant = difference.sum.constant();
  if (std::isinf(constant)) return difference;
  if (!takes_whole_values(difference)) {
    throw Error("`<` and `>` need sums of whole numbers; write `<=` or `>=`")
        .with_note(
            "`not`, the first condition of `implies`, and `!=` beside `or` turn into them; write the opposite "
            "comparison, and join it by `or`");
  }
  // For a whole x, x + c < 0 is x + floor(c) + 1 <= 0.
  difference.sum = difference.sum + -constant + (is_upper_bound ? std::floor(constant) + 1 : std::ceil(constant) - 1);
  return difference;
}

Value apply_to_units(Operation operation, const Value& left, const Value& right) {
  if (operation >= Operation::logical_and) return apply_logic(operation, left, right);
  if (gives_boolean(operation)) return compare(operation, left, right);
  return std::make_shared<Formula>(calculate(operation, formula_of(left), formula_of(right)));
}

Value apply_to_all(Operation operation, std::span<const Value> values) {
  check_interrupt();
  if (values.size() == 1) return values.front();
  const Value left = apply_to_all(operation, values.first(values.size() / 2));
  return apply(operation, left, apply_to_all(operation, values.subspan(values.size() / 2)));
}

std::optional<Value> join_at_once(Operation operation, std::span<const Value> conditions) {
  if (conditions.size() <= most_alternatives_multiplied) return std::nullopt;
  if (operation == Operation::logical_and) {
    return std::ranges::all_of(conditions, is_comparisons) ? std::optional(all_comparisons(conditions)) : std::nullopt;
  }
  return std::ranges::all_of(conditions, holds_units) && std::ranges::none_of(conditions, compares_sums)
             ? std::optional(at_least_one(conditions))
             : std::nullopt;
}

Value negate_condition(const Value& value) {
  const auto* condition = value.as<Condition>();
  if (condition && !is_comparisons(value)) return opposite_count(*condition);
  if (!condition || condition->comparisons.size() > 1) return std::make_shared<Formula>(complement(truth_of(value)));
  using enum Operation;
  constexpr std::array opposites{not_equal, equal, greater_equal, greater, less_equal, less};
  const auto& [operation, left, right] = condition->comparisons.front();
  return compare(opposites[static_cast<std::size_t>(operation) - static_cast<std::size_t>(equal)], left, right);
}

}  // namespace nnp::language
