#pragma once

#include <variant>
#include <vector>

#include "runtime/array/index.h"
#include "runtime/language/evaluate/evaluator.h"

// What stands in the brackets of x[...], and the positions that it means. Units and arrays are read alike.
namespace nnp::language {

struct Subscript {
  std::variant<Value, Slice> choice;
  const Span* span = nullptr;  // null for a slice without bounds
  // The library takes any array, so it counts by position even where numbers are labels.
  bool is_position = false;
};
using Subscripts = std::vector<Subscript>;

Subscripts evaluate_subscripts(Evaluator& evaluator, const syntax::Index& node, Frame& frame);

// Turns labels into positions, and refuses what could be meant in two ways. `shape` is the target's.
std::vector<Index> read_indices(const Value& target, const Shape& shape, const Subscripts& subscripts);
// The row-major position, where there is one number or string for each axis. This is most of the indexing in loops.
std::optional<std::size_t> single_position(const Value& target, const Shape& shape, const Subscripts& subscripts);

}  // namespace nnp::language
