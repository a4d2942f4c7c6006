#pragma once

#include <span>
#include <variant>
#include <vector>

#include "runtime/language/evaluate/subscripts.h"

// Taking values apart and replacing their parts: x[i], x.name, (a, b) and x[i].name = e.
namespace nnp::language {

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
// Does `whole[path] = append(items, more)` in place, if `items` is that very part and `more` fits. It then gives true,
// and `items` is given up.
bool append_in_place(Value& whole, std::span<const PathStep> path, Value& items, const Value& more);
// A fault in the path or a part that does not fit leaves `whole` as it was.
void assign(Value& whole, std::span<const PathStep> path, const Value& part);

}  // namespace nnp::language
