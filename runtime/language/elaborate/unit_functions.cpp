#include "runtime/language/elaborate/unit_functions.h"

#include <algorithm>

#include "runtime/array/selection.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/labels.h"

namespace nnp::language {
namespace {

using model::RecordOperator;

Value combined(Operation operation, std::span<const Value> elements) {
  const bool is_logic = operation == Operation::logical_and || operation == Operation::logical_or;
  if (const auto joined = is_logic ? join_at_once(operation, elements) : std::nullopt) return *joined;
  if (elements.empty()) return operation == Operation::multiply || operation == Operation::logical_and ? 1 : 0;
  if (operation != Operation::add) return apply_to_all(operation, elements);
  Value total = elements.front();
  for (const Value& element : elements.subspan(1)) {
    check_interrupt();
    total = apply(operation, total, element);
  }
  return total;
}

// Combines the elements along `axis`, or all of them. With `divides`, gives their mean.
Value fold(const Call& call, Operation operation, bool divides = false) {
  const Value& values = call.value("x");
  const Shape shape = shape_of(values);
  List result;
  std::vector<std::size_t> order;  // empty when the elements are taken as they lie
  std::size_t length = element_count(shape);
  if (call.has("axis")) {
    const std::size_t axis =
        call.about("axis", [&](const Value& given) { return resolve_axis(given.integer(), shape.size()); });
    result.shape = without_axis(shape, axis);
    result.names = names_of_axes(values);
    result.names.erase(result.names.begin() + static_cast<std::ptrdiff_t>(axis));
    order = moving_axis_last(shape, axis).positions();
    length = shape[axis];
  }
  if (length == 0 && (divides || operation == Operation::minimum || operation == Operation::maximum)) {
    call.fail_at("x", "there are no units here");
  }
  std::vector<Value> line(length);
  for (std::size_t index = 0, lines = element_count(result.shape); result.items.size() < lines;) {
    for (Value& element : line) {
      check_interrupt();
      element = element_of(values, order.empty() ? index : order[index]);
      ++index;
    }
    result.items.push_back(combined(operation, line));
  }
  return divides ? apply(Operation::divide, result, length) : Value(result);
}

// min(a, b, c) goes element by element, and min(x) along an axis.
Value extreme(const Call& call, Operation operation) {
  if (call.rest().empty()) return fold(call, operation);
  if (call.has("axis")) call.fail_at("axis", "`axis` goes with one array, not with several values");
  Value result = call.value("x");
  for (const Argument& other : call.rest()) result = apply(operation, result, other.value);
  return result;
}

Value each(const Call& call, std::variant<model::Operator, RecordOperator> op, std::string_view name) {
  return map_values(call.value("x"), [&](const Value& element) -> Value {
    if (element.is_scalar()) return call.invoke(call.library(name), {{element}});
    return std::make_shared<Formula>(function_of(op, std::array{formula_of(element)}, text("`{}`", name)));
  });
}

Value pairwise(const Call& call, Operation operation) { return apply(operation, call.value("a"), call.value("b")); }

Value running_sums(Call& call) {
  List sums = to_list(call.value("x"));
  sums.shape = {sums.items.size()};
  for (std::size_t index = 1; index < sums.items.size(); ++index) {
    check_interrupt();
    sums.items[index] = apply(Operation::add, sums.items[index - 1], sums.items[index]);
  }
  return sums;
}

Value diagonal(Call& call) {
  const Value& matrix = call.value("x");
  if (shape_of(matrix).size() != 2) call.about("x", [](const Value& given) { given.refuse("a matrix"); });
  return rearrange(matrix, [&](const Array& places) {
    return call.invoke(call.library("diag"), {{places}, {call.value("k")}}).array();
  });
}

Value where(Call& call) {
  const Value chosen = map_values(call.value("condition"), [](const Value& element) {
    if (!element.is_scalar()) return Value(std::make_shared<Formula>(truth_of(element)));
    return Value(combine(Operation::not_equal, element.number(), 0));
  });
  const Value difference = apply(Operation::subtract, call.value("a"), call.value("b"));
  return apply(Operation::add, call.value("b"), apply(Operation::multiply, chosen, difference));
}

const std::vector<Builtin> overloads{
    {"sum(x, axis = ...)", "", [](Call& call) { return fold(call, Operation::add); }},
    {"mean(x, axis = ...)", "", [](Call& call) { return fold(call, Operation::add, true); }},
    {"prod(x, axis = ...)", "", [](Call& call) { return fold(call, Operation::multiply); }},
    {"min(x, others..., axis = ...)", "", [](Call& call) { return extreme(call, Operation::minimum); }},
    {"max(x, others..., axis = ...)", "", [](Call& call) { return extreme(call, Operation::maximum); }},
    {"all(x, axis = ...)", "", [](Call& call) { return fold(call, Operation::logical_and); }},
    {"any(x, axis = ...)", "", [](Call& call) { return fold(call, Operation::logical_or); }},
    {"abs(x)", "", [](Call& call) { return each(call, model::Operator::abs, "abs"); }},
    {"sqrt(x)", "", [](Call& call) { return each(call, RecordOperator::sqrt, "sqrt"); }},
    {"exp(x)", "", [](Call& call) { return each(call, RecordOperator::exp, "exp"); }},
    {"log(x)", "", [](Call& call) { return each(call, RecordOperator::log, "log"); }},
    {"minimum(a, b)", "", [](Call& call) { return pairwise(call, Operation::minimum); }},
    {"maximum(a, b)", "", [](Call& call) { return pairwise(call, Operation::maximum); }},
    {"cumsum(x)", "", running_sums},
    {"diag(x, k = ...)", "", diagonal},
    {"where(condition, a, b)", "", where},
};

}  // namespace

const Function* overload_for_units(std::string_view name) {
  static const std::vector<Function> functions(overloads.begin(), overloads.end());
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace nnp::language
