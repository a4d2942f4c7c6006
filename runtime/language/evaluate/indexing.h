#pragma once

#include <span>
#include <variant>
#include <vector>

#include "runtime/array/index.h"
#include "runtime/language/evaluate/evaluator.h"

// Taking values apart and replacing their parts: x[i], x.name, (a, b) and x[i].name = e.
namespace nnp::language {

struct Subscript {
  std::variant<Value, Slice> choice;
  const Span* span = nullptr;
  // The library takes any array, so it counts by position even where numbers are labels.
  bool is_position = false;
};
using Subscripts = std::vector<Subscript>;

Subscripts evaluate_subscripts(Evaluator& evaluator, const syntax::Index& node, Frame& frame);
Value index(const Value& target, const Subscripts& subscripts);

// Throws an Error that suggests the nearest field.
Value field_of(const Value& target, const std::string& name);
std::vector<std::string> field_names(const Value& target);

void bind_pattern(const syntax::Pattern& pattern, Value value, Scope& scope);

// The indices and fields that lead from a name to a part of its value.
using PathStep = std::variant<Subscripts, std::string>;
using Path = std::vector<PathStep>;

Path evaluate_path(Evaluator& evaluator, const syntax::Expression& target, Frame& frame);
Value follow(Value whole, std::span<const PathStep> path);
// A fault in the path or a part that does not fit leaves `whole` as it was.
void assign(Value& whole, std::span<const PathStep> path, const Value& part);

}  // namespace nnp::language
