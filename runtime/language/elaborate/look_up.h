#pragma once

#include <optional>

#include "runtime/language/evaluate/subscripts.h"

// Tables that are read by units. One that is read by two is kept as a model::TableTerm, and not multiplied out.
namespace nnp::language {

bool depends_on_units(const Subscripts& subscripts);

// `cost[p]` and `distance[p, q]`: the element that the values of some units pick.
Value look_up(const Value& target, const Subscripts& subscripts);

// `left @ matrix @ right`, if the matrix is worth keeping whole.
std::optional<Value> product_through(const Value& left, const Value& matrix, const Value& right);

}  // namespace nnp::language
