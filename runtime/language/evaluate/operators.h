#pragma once

#include "compiler/syntax/ast.h"
#include "runtime/array/elementwise.h"
#include "runtime/base/context.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

// Element by element, with broadcasting, on numbers, strings and expressions in units.
Value apply(Operation operation, const Value& left, const Value& right);

// The language's operators, which also take in `@`, `..` and `in`.
Value apply(syntax::Operator op, const Value& left, const Value& right, const Context& context);
Value apply(syntax::Operator op, const Value& operand);

// Gives change(element) for each element of an array or a list, in its shape.
Value map_values(const Value& value, const std::function<Value(const Value&)>& change);

}  // namespace nnp::language
