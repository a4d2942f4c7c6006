#include "runtime/array/join.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"

namespace nnp {
namespace {

std::vector<Shape> shapes_of(std::span<const Array> parts) {
  std::vector<Shape> shapes;
  for (const Array& part : parts) shapes.push_back(part.shape());
  return shapes;
}

// Takes a run from each part in turn, once for each place along the axes before `axis`.
Array interleave(std::span<const Array> parts, const Shape& shape, std::size_t axis) {
  const std::size_t rounds = element_count(std::span(shape).first(axis));
  ArrayWriter writer(shape, std::ranges::all_of(parts, has_few_values));
  const std::size_t width = element_count(std::span(shape).subspan(axis));
  // Short runs, as of columns, are put together a block at a time.
  const std::size_t at_once =
      width > 0 && width <= 16 * parts.size() ? std::max<std::size_t>(block_size / width, 1) : 1;
  std::array<double, block_size> buffer;
  std::array<double, block_size> joined;
  for (std::size_t first = 0; first < rounds && width > 0; first += at_once) {
    const std::size_t count = std::min(at_once, rounds - first);
    std::size_t column = 0;
    for (const Array& part : parts) {
      const std::size_t run = part.size() / rounds;
      if (at_once == 1) {
        writer.append(part, first * run, run);
        continue;
      }
      const std::span values = view_of(part, first * run, count * run, buffer.data());
      for (std::size_t place = 0; place < run; ++place, ++column)
        for (std::size_t round = 0; round < count; ++round)
          joined[round * width + column] = values[round * run + place];
    }
    if (at_once > 1) writer.append({joined.data(), count * width});
  }
  return std::move(writer).finish().marked_boolean(std::ranges::all_of(parts, &Array::is_boolean));
}

Shape concatenated_shape(std::span<const Shape> parts, std::size_t axis) {
  Shape shape = parts.front();
  for (const Shape& part : parts.subspan(1)) {
    if (part.size() != shape.size() || without_axis(part, axis) != without_axis(shape, axis))
      fail("arrays of the shapes {} and {} do not join along axis {}", shape_text(parts.front()), shape_text(part),
           axis);
    shape[axis] += part[axis];
  }
  return shape;
}

Shape stacked_shape(std::span<const Shape> parts, std::size_t axis) {
  for (std::size_t i = 1; i < parts.size(); ++i)
    if (parts[i] != parts[0])
      fail("element {} has the shape {}, but element 0 has {}", i, shape_text(parts[i]), shape_text(parts[0]));
  return with_axis(parts.front(), axis, parts.size());
}

}  // namespace

Array concatenate(std::span<const Array> parts, std::size_t axis) {
  return interleave(parts, concatenated_shape(shapes_of(parts), axis), axis);
}

Array stack(std::span<const Array> parts, std::size_t axis) {
  return interleave(parts, stacked_shape(shapes_of(parts), axis), axis);
}

}  // namespace nnp
