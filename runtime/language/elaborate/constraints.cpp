#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/render.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using model::Relation;
using Comparison = Condition::Comparison;

// difference RELATION 0
struct Demand {
  Formula difference;
  Relation relation = Relation::equal;
};

// The values of the loops around a statement, outermost first, which tell its constraints apart.
void add_loop_values(const Turn* turn, std::vector<std::string>& indices) {
  if (!turn) return;
  add_loop_values(turn->outer, indices);
  for (const auto& binding : std::span(turn->scope->bindings).first(turn->variables)) {
    indices.push_back(brief_text(binding.second));
  }
}

std::string indexed_name(std::string name, const std::vector<std::string>& indices) {
  for (const std::string& index : indices) name += (&index == &indices.front() ? "[" : ", ") + index;
  return indices.empty() ? name : name + "]";
}

// It holds where its complement is zero, so `c[i] != c[j]` asks that a sum of products be zero.
Demand demand_truth(const Value& condition) {
  return {formula_of(apply(Operation::subtract, 1, std::make_shared<Formula>(truth_of(condition))))};
}

bool is_categorical_unit(const Value& value) {
  const Units* units = value.as<Units>();
  return units && units->space().network->group_of_unit(units->unit()).domain == model::Domain::categorical;
}

// 1000.3 - 1000.1 misses 0.2 by far more than the rounding of 0.2, which is all that a constraint is allowed later.
// So a difference of two constants becomes the decimal that it is within their own rounding of, if there is one.
double decimal_difference(double left, double right) {
  constexpr int digits = 13;
  const double difference = left - right;
  const double size = std::min(std::abs(left), std::abs(right));
  if (std::abs(difference) >= size || size >= std::pow(10, digits)) return difference;
  const double scale = std::pow(10, digits - std::ceil(std::log10(size)));
  const double decimal = std::round(difference * scale) / scale;
  return std::abs(decimal - difference) <= 4 * std::numeric_limits<double>::epsilon() * size ? decimal : difference;
}

Formula difference_of(const Value& left, const Value& right) {
  const auto constant_of = [](const Value& side) {
    return side.is_scalar() ? side.number() : formula_of(side).sum.constant();
  };
  Formula difference = formula_of(apply(Operation::subtract, left, right));
  const double constant = difference.sum.constant();
  if (std::isfinite(constant) && constant != std::rint(constant)) {
    difference.sum = difference.sum + -constant + decimal_difference(constant_of(left), constant_of(right));
  }
  return difference;
}

Demand demand_of(const Comparison& comparison) {
  const auto& [operation, left, right] = comparison;
  const auto is_simple = [](const Value& side) { return side.is_scalar() || is_categorical_unit(side); };
  if (is_simple(left) && is_simple(right)) return demand_truth(std::make_shared<Condition>(std::vector{comparison}));

  Formula difference = difference_of(left, right);
  if (operation == Operation::equal) return {difference, Relation::equal};
  if (operation == Operation::not_equal) return {difference, Relation::not_equal};
  const bool is_upper_bound = operation == Operation::less || operation == Operation::less_equal;
  if (operation == Operation::less || operation == Operation::greater)
    difference = made_inclusive(difference, is_upper_bound);
  return {difference, is_upper_bound ? Relation::at_most : Relation::at_least};
}

// low <= x <= high, or the same from high to low, of which only one half can be broken at a time.
bool is_interval(const std::vector<Comparison>& parts) {
  if (parts.size() != 2 || !parts[0].left.is_scalar() || !parts[1].right.is_scalar()) return false;
  const auto follows_bounds = [&](const Comparison& part) {
    const bool is_order = part.operation != Operation::equal && part.operation != Operation::not_equal;
    return is_order && is_true(combine(part.operation, parts[0].left.number(), parts[1].right.number())) &&
           parts[0].left.number() != parts[1].right.number();
  };
  return std::ranges::all_of(parts, follows_bounds) && &parts[0].right.object() == &parts[1].left.object();
}

std::vector<Demand> demands_of(const Value& value, bool is_soft) {
  const auto* condition = value.as<Condition>();
  // A penalty is paid once, however many of the comparisons fail.
  if (!condition || (is_soft && condition->comparisons.size() > 1 && !is_interval(condition->comparisons))) {
    const std::optional<Formula> shortfall = shortfall_of_sums(value);
    return {shortfall ? Demand{*shortfall, Relation::at_most} : demand_truth(value)};
  }
  std::vector<Demand> demands;
  demands.reserve(condition->comparisons.size());
  for (const Comparison& comparison : condition->comparisons) demands.push_back(demand_of(comparison));
  return demands;
}

// The two units, if all it says is that they differ, and they are categorical with the same values.
std::optional<std::pair<model::Unit, model::Unit>> unequal_units(const Value& value, const model::Network& network) {
  const auto* condition = value.as<Condition>();
  if (!condition || condition->comparisons.size() != 1) return std::nullopt;
  const auto& [operation, left, right] = condition->comparisons.front();
  const auto is_own = [&](const Value& side) {
    return is_categorical_unit(side) && side.as<Units>()->space().network.get() == &network;
  };
  if (operation != Operation::not_equal || !is_own(left) || !is_own(right)) return std::nullopt;
  const std::pair units(left.as<Units>()->unit(), right.as<Units>()->unit());
  const bool are_alike = network.group_of_unit(units.first).values == network.group_of_unit(units.second).values;
  return are_alike && units.first != units.second ? std::optional(units) : std::nullopt;
}

bool always_holds(const Demand& demand) {
  constexpr std::array tests{Operation::equal, Operation::not_equal, Operation::less_equal, Operation::greater_equal};
  const model::Sum& sum = demand.difference.sum;
  const bool is_settled = sum.term_count() == 0 || std::isinf(sum.constant());
  return is_settled && is_true(combine(tests[static_cast<std::size_t>(demand.relation)], sum.constant(), 0));
}

// In `sum(x) <= 1e18 * y` the allowance for rounding would let every x pass. Terms that are themselves what rounding
// left behind may be lost, and so may all those beside a bound that is out of reach.
void check_no_term_is_lost(const model::Expression& expression) {
  const model::Polynomial& difference = expression.polynomial;
  if (std::isinf(difference.constant)) fail("this bound is infinite, so no state can meet it");
  constexpr double least_meant = 1e-3;
  const double tolerance = rounding_tolerance(expression);
  if (tolerance < least_meant) return;
  const double total = magnitude_of(expression).largest - std::abs(difference.constant);
  double lost = 0;
  for_each_polynomial(expression, [&](const model::Polynomial& terms) {
    for (std::size_t term = 0; term < terms.term_count(); ++term) {
      const double size = std::abs(terms.coefficient(term));
      if (size <= tolerance) lost = std::max(lost, size);
    }
  });
  if (lost < least_meant || std::abs(difference.constant) > total + 2 * tolerance) return;
  fail("the coefficients here add up to {:.3g}, so one of {:.3g} is lost in rounding; make the largest smaller", total,
       lost);
}

double read_penalty(const Value& given) {
  const double penalty = given.number();
  if (!std::isfinite(penalty) || penalty < 0)
    fail("a penalty must be 0 or more, and finite, but this is {}", number_text(penalty));
  return penalty;
}

}  // namespace

void NetworkDraft::add(const syntax::Constrain& node, Frame& frame) {
  const Value conditions = evaluator_.evaluate(node.condition, frame);
  const auto penalty =
      node.penalty ? std::optional(evaluator_.evaluate_as(*node.penalty, frame, read_penalty)) : std::nullopt;
  if (penalty == 0) return;
  const std::string name = node.name.empty() ? std::string(text_of(node.condition.span)) : node.name;
  std::vector<std::string> loop_values;
  add_loop_values(frame.turn, loop_values);

  // An array of comparisons is a constraint for each.
  const Shape shape = shape_of(conditions);
  const std::vector<std::size_t> strides = strides_of(shape);
  const std::vector<AxisLabels> names = names_of_axes(conditions);
  for (std::size_t position = 0; position < element_count(shape); ++position) {
    std::vector<std::string> indices = loop_values;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::size_t index = position / strides[axis] % shape[axis];
      indices.push_back(names[axis] ? brief_text(value_of_label((*names[axis])[index])) : text("{}", index));
    }
    located(node.condition.span, [&] {
      const Value condition = element_of(conditions, position);
      if (const auto units = penalty ? std::nullopt : unequal_units(condition, *builder_.network()))
        return builder_.require_unequal(indexed_name(name, indices), units->first, units->second);
      for (const Demand& demand : demands_of(condition, penalty.has_value())) {
        check_same_network(demand.difference.space, space());
        if (always_holds(demand)) continue;
        model::Expression difference = demand.difference.sum.expression(check_interrupt);
        check_no_term_is_lost(difference);
        builder_.add_constraint({indexed_name(name, indices), std::move(difference), demand.relation, penalty});
      }
    });
  }
}

}  // namespace nnp::language
