#pragma once

#include <cstdint>
#include <string>

#include "runtime/base/array.h"

namespace nnp {

// As a script writes it: "[2, 3]".
std::string shape_text(const Shape& shape);

// An array without axes, which broadcasts against any other.
inline Array scalar_array(double value) { return {{}, {value}}; }

// The shape that two others broadcast to.
Shape broadcast_shapes(const Shape& left, const Shape& right);

// A negative axis counts from the last.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);

// The sizes as a shape for the elements of `from`. One size may be -1, for whatever is left.
Shape resolve_reshape(const Shape& from, std::span<const std::int64_t> sizes);

Shape without_axis(Shape shape, std::size_t axis);
Shape with_axis(Shape shape, std::size_t axis, std::size_t size);

// How far apart neighbours along each axis lie.
std::vector<std::size_t> strides_of(const Shape& shape);

// The element at a row-major position, as a script indexes it: "[1, 4]".
std::string position_text(const Shape& shape, std::size_t position);

}  // namespace nnp
