#include "runtime/language/evaluate/operators.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "compiler/diagnostics/error.h"
#include "runtime/array/order.h"
#include "runtime/array/product.h"
#include "runtime/array/selection.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using syntax::Operator;

Value scalar_result(Operation operation, double result) {
  return gives_boolean(operation) && !std::isnan(result) ? Value(result != 0) : Value(result);
}

[[noreturn]] void refuse_operands(Operation operation, const Value& left, const Value& right) {
  constexpr std::array spellings{"+",  "-",  "*", "/",  "//", "%",  "**",  "minimum", "maximum",
                                 "==", "!=", "<", "<=", ">",  ">=", "and", "or"};
  Error error(text("`{}` cannot combine {} and {}", spellings[static_cast<std::size_t>(operation)], left.description(),
                   right.description()));
  if (operation == Operation::add && (left.is(Kind::string) || right.is(Kind::string))) {
    error.notes.emplace_back("to put a value into a string, write \"T = {t}\"");
  }
  throw std::move(error);
}

Value apply_to_others(Operation operation, const Value& left, const Value& right) {
  const bool tests_equality = operation == Operation::equal || operation == Operation::not_equal;
  if (left.is(Kind::string) && right.is(Kind::string)) {
    if (operation == Operation::add) {
      check_string_size(left.string().size() + right.string().size());
      return left.string() + right.string();
    }
    if (gives_boolean(operation) && operation < Operation::logical_and) {
      return scalar_result(operation, combine(operation, left.string().compare(right.string()), 0));
    }
  }
  // A column of labels may hold both numbers and strings, and gaps.
  if (tests_equality && left.is(Kind::string) != right.is(Kind::string) && (left.is_scalar() || right.is_scalar())) {
    const double number = (left.is_scalar() ? left : right).number();
    return std::isnan(number) ? Value(number) : Value(operation == Operation::not_equal);
  }
  refuse_operands(operation, left, right);
}

Value apply_to_lists(Operation operation, const Value& left, const Value& right) {
  List result{broadcast_shapes(shape_of(left), shape_of(right))};
  check_item_count(element_count(result.shape));
  const std::vector<std::size_t> lefts = broadcasting(shape_of(left), result.shape).positions();
  const std::vector<std::size_t> rights = broadcasting(shape_of(right), result.shape).positions();
  result.items.reserve(lefts.size());
  for (std::size_t index = 0; index < lefts.size(); ++index) {
    check_interrupt();
    result.items.push_back(apply(operation, element_of(left, lefts[index]), element_of(right, rights[index])));
  }
  result.names.resize(result.shape.size());
  for (const Value* side : {&right, &left}) {
    const std::vector<AxisLabels> names = names_of_axes(*side);
    for (std::size_t axis = 0, own = result.shape.size() - names.size(); axis < names.size(); ++axis, ++own) {
      if (names[axis] && names[axis]->size() == result.shape[own]) result.names[own] = names[axis];
    }
  }
  Value whole = std::move(result);
  // It is a mask even if all of it is `?`.
  return gives_boolean(operation) && whole.is(Kind::array) ? whole.elements().marked_boolean(true) : whole;
}

bool is_zero(const Value& value) { return value.is_scalar() && value.number() == 0; }

Value multiply_lists(const Value& left, const Value& right) {
  const ProductPlan plan = plan_product(shape_of(left), shape_of(right));
  check_item_count(element_count(plan.shape));
  List result{.shape = plan.shape, .names = std::vector<AxisLabels>(plan.shape.size())};
  const std::vector<AxisLabels> rows = names_of_axes(left);
  const std::vector<AxisLabels> columns = names_of_axes(right);
  if (columns.size() <= 2) std::copy(rows.begin(), rows.end() - 1, result.names.begin());
  if (columns.size() >= 2) result.names.back() = columns.back();
  // Numbers times units is the usual case, and needs no value for each product.
  const Value& varying = left.is_numeric() ? right : left;
  const Array numbers = left.is_numeric() ? left.array() : right.is_numeric() ? right.array() : Array();
  const auto summands = numbers.size() > 0 && holds_units(varying) ? std::optional(Summands(varying)) : std::nullopt;
  std::vector<double> weights(plan.depth);
  for (std::size_t matrix = 0; matrix < plan.left_matrices.size(); ++matrix) {
    for (std::size_t cell = 0; cell < plan.rows * plan.columns; ++cell) {
      const std::size_t row = (plan.left_matrices[matrix] * plan.rows + cell / plan.columns) * plan.depth;
      const std::size_t column = plan.right_matrices[matrix] * plan.depth * plan.columns + cell % plan.columns;
      if (summands) {
        const bool are_left = left.is_numeric();
        for (std::size_t step = 0; step < plan.depth; ++step)
          weights[step] = numbers[are_left ? row + step : column + step * plan.columns];
        result.items.push_back(are_left ? summands->weighted_sum(column, plan.columns, weights)
                                        : summands->weighted_sum(row, 1, weights));
        continue;
      }
      Value total = 0;
      for (std::size_t step = 0; step < plan.depth; ++step) {
        check_interrupt();
        const Value a = element_of(left, row + step);
        const Value b = element_of(right, column + step * plan.columns);
        if (!is_zero(a) && !is_zero(b)) total = apply(Operation::add, total, apply(Operation::multiply, a, b));
      }
      result.items.push_back(std::move(total));
    }
  }
  return result;
}

Value make_range(const Value& left, const Value& right) {
  const std::int64_t first = left.integer();
  return WholeRange{static_cast<double>(first),
                    static_cast<std::size_t>(std::max<std::int64_t>(right.integer() - first, 0))};
}

Array find_numbers(const Array& items, const Value& whole) {
  if (const WholeRange* range = whole.range()) {
    const auto holds = [&](double item) -> double {
      const bool within = item >= range->first && item - range->first < static_cast<double>(range->count);
      return std::isnan(item) ? unknown : within && item == std::floor(item);
    };
    return map_elements(items, holds).marked_boolean(true);
  }
  std::vector<double> pool = whole.elements().to_vector();
  const bool has_gaps = std::ranges::any_of(pool, [](double number) { return std::isnan(number); });
  return is_among(items, std::move(pool), has_gaps ? unknown : 0);
}

bool is_all_strings(const Value& value) {
  return value.is(Kind::list) &&
         std::ranges::all_of(value.list().items, [](const Value& item) { return item.is(Kind::string); });
}

Value is_member(const Value& item, const Value& whole) {
  if (whole.is(Kind::string)) return whole.string().find(item.string()) != std::string::npos;
  if (whole.is(Kind::record)) return whole.record().find(item.string()) != nullptr;
  const std::span shape = axes_of(whole);
  if (shape.size() != 1) whole.refuse("a row of values after `in`");
  if (item.is_numeric() && whole.is(Kind::array)) return find_numbers(item.array(), whole);
  if (is_all_strings(item) && is_all_strings(whole)) {
    std::unordered_set<std::string_view> words;
    for (const Value& word : whole.list().items) words.insert(word.string());
    return map_values(item, [&](const Value& word) { return words.contains(word.string()); });
  }
  return map_values(item, [&](const Value& element) {
    Value found = false;
    for (std::size_t index = 0; index < shape[0] && !(found.is_scalar() && is_true(found.number())); ++index) {
      check_interrupt();
      found = apply(Operation::logical_or, found, apply(Operation::equal, element, element_of(whole, index)));
    }
    return found;
  });
}

}  // namespace

Value apply(Operation operation, const Value& left, const Value& right) {
  if (left.is_scalar() && right.is_scalar()) {
    return scalar_result(operation, combine(operation, left.number(), right.number()));
  }
  if (left.is(Kind::array) && right.is(Kind::array)) return combine(operation, left.elements(), right.elements());
  if (left.is_numeric() && right.is_numeric()) return combine(operation, left.array(), right.array());
  if (!axes_of(left).empty() || !axes_of(right).empty()) return apply_to_lists(operation, left, right);
  const bool left_fits = left.is_scalar() || holds_units(left);
  const bool right_fits = right.is_scalar() || holds_units(right);
  return left_fits && right_fits ? apply_to_units(operation, left, right) : apply_to_others(operation, left, right);
}

Value apply(Operator op, const Value& left, const Value& right, const Context& context) {
  switch (op) {
    case Operator::range:
      return make_range(left, right);
    case Operator::member_of:
      return is_member(left, right);
    case Operator::matrix_multiply:
      if (left.is_numeric() && right.is_numeric()) return matmul(context, left.array(), right.array());
      return multiply_lists(left, right);
    default:
      return apply(*operation_of(op), left, right);
  }
}

Value apply(Operator op, const Value& operand) {
  if (op == Operator::logical_not) {
    if (operand.is_numeric()) return logical_not(operand.array());
    return map_values(operand, [&](const Value& element) {
      if (element.is_numeric()) return apply(op, element);
      if (!holds_units(element)) element.refuse("a condition after `not`");
      return negate_condition(element);
    });
  }
  if (operand.is(Kind::array) && op == Operator::subtract)
    return {negate(operand.elements()), {.pictures = operand.notes().pictures}};
  if (shape_of(operand).empty() && !operand.is_scalar() && !holds_units(operand)) operand.refuse("a number");
  return apply(*operation_of(op), 0, operand);
}

bool apply_in_place(Operator op, Value& left, const Value& right) {
  const std::optional<Operation> operation = operation_of(op);
  if (!operation) return false;
  if (left.is_scalar() && right.is_scalar()) {
    left = apply(*operation, left, right);
    return true;
  }
  if (op == Operator::add && left.is(Kind::string) && right.is(Kind::string)) {
    check_string_size(left.string().size() + right.string().size());
    left.append_text(right.string());
    return true;
  }
  Array* spare = right.is_numeric() ? left.spare_elements() : nullptr;
  return spare && combine_in_place(*operation, *spare, right.array());
}

Value map_values(const Value& value, const std::function<Value(const Value&)>& change) {
  if (axes_of(value).empty()) return change(value);
  List list = to_list(value);
  list.names = names_of_axes(value);
  for (Value& item : list.items) {
    check_interrupt();
    item = change(item);
  }
  return list;
}

}  // namespace nnp::language
