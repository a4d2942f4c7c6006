#pragma once

#include <optional>
#include <variant>

#include "runtime/array/selection.h"

namespace nnp {

// Python's start:stop:step.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

// An array is a mask if it is boolean, in which `?` selects nothing, and otherwise holds positions.
using Index = std::variant<std::int64_t, Slice, Array>;

// One, or as many as a mask has.
std::size_t axes_used(const Index& index);

// A negative index counts from the end. Fails if it is out of range.
std::size_t resolve_index(std::int64_t index, std::size_t length);

// What source[indices] selects, by NumPy's rules. Axes without an index are taken whole.
Selection indexing(const Shape& shape, std::span<const Index> indices);

// target[selection] = values, broadcast. It writes in place unless another array shares the target's elements.
// Booleans stay so while they are given only 0, 1 and `?`.
void assign(Array& target, Selection selection, const Array& values);

// The row-major positions of the elements that are true.
std::vector<std::size_t> true_positions(const Array& array);

}  // namespace nnp
