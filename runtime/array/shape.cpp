#include "runtime/array/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/diagnostics/error.h"

namespace nnp {

std::string shape_text(const Shape& shape) { return text("[{}]", fmt::join(shape, ", ")); }

Shape broadcast_shapes(const Shape& left, const Shape& right) {
  const bool left_longer = left.size() >= right.size();
  Shape shape = left_longer ? left : right;
  const Shape& shorter = left_longer ? right : left;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::size_t& size = shape[shape.size() - shorter.size() + axis];
    if (size == 1)
      size = shorter[axis];
    else if (shorter[axis] != 1 && shorter[axis] != size)
      fail("the shapes {} and {} do not broadcast together", shape_text(left), shape_text(right));
  }
  return shape;
}

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count)
    fail("there is no axis {} in an array with {} {}", axis, rank, rank == 1 ? "axis" : "axes");
  return axis < 0 ? axis + count : axis;
}

Shape resolve_reshape(const Shape& from, std::span<const std::int64_t> sizes) {
  if (std::ranges::count(sizes, -1) > 1) fail("only one size may be -1");
  Shape shape;
  for (const std::int64_t size : sizes) {
    if (size < -1) fail("a size cannot be {}", size);
    shape.push_back(size == -1 ? 1 : size);
  }
  const std::size_t count = element_count(from);
  const std::size_t given = element_count(shape);
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end() && given > 0)
    shape[open - sizes.begin()] = count / given;
  if (element_count(shape) != count)
    fail("an array of shape {} has {} elements, which do not fit the shape [{}]", shape_text(from), count,
         fmt::join(sizes, ", "));
  return shape;
}

Shape without_axis(Shape shape, std::size_t axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

Shape with_axis(Shape shape, std::size_t axis, std::size_t size) {
  shape.insert(shape.begin() + axis, size);
  element_count(shape);
  return shape;
}

std::vector<std::size_t> strides_of(const Shape& shape) {
  std::vector<std::size_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string position_text(const Shape& shape, std::size_t position) {
  Shape place(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) place[axis] = position % shape[axis];
  return shape_text(place);
}

}  // namespace nnp
