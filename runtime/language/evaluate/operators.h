#pragma once

#include "compiler/syntax/ast.h"
#include "runtime/array/elementwise.h"
#include "runtime/base/context.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

// Nothing for `@`, `..`, `in` and `not`.
constexpr std::optional<Operation> operation_of(syntax::Operator op) {
  using enum Operation;
  constexpr std::array<std::optional<Operation>, static_cast<std::size_t>(syntax::Operator::member_of) + 1> operations{
      add,         subtract,   multiply,     divide, floor_divide, modulo, power,      std::nullopt, std::nullopt,
      logical_and, logical_or, std::nullopt, equal,  not_equal,    less,   less_equal, greater,      greater_equal};
  return operations[static_cast<std::size_t>(op)];
}

// Whether the right operand of `and` or `or` is left out.
inline bool settles(syntax::Operator op, double left) {
  return (op == syntax::Operator::logical_and && left == 0) || (op == syntax::Operator::logical_or && is_true(left));
}

inline bool is_settled(syntax::Operator op, const Value& left) {
  return left.is_scalar() && settles(op, left.number());
}

// Element by element, with broadcasting, on numbers, strings and expressions in units.
Value apply(Operation operation, const Value& left, const Value& right);

// The language's operators, which also take in `@`, `..` and `in`.
Value apply(syntax::Operator op, const Value& left, const Value& right, const Context& context);
Value apply(syntax::Operator op, const Value& operand);
// Makes `left` the result, where that needs no new array or string. Gives whether it did.
bool apply_in_place(syntax::Operator op, Value& left, const Value& right);

// Gives change(element) for each element of an array or a list, in its shape.
Value map_values(const Value& value, const std::function<Value(const Value&)>& change);

}  // namespace nnp::language
