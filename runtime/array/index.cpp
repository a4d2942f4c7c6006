#include "runtime/array/index.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// Source offsets that index arrays pick, in the shape that they add to the result.
struct Picks {
  Shape shape;
  std::vector<std::size_t> offsets;
};

Picks pick_by_mask(const Array& mask, const Shape& shape, std::size_t axis, std::size_t stride) {
  if (!std::equal(mask.shape().begin(), mask.shape().end(), shape.begin() + axis))
    fail("a mask of shape {} does not fit an array of shape {}{}", shape_text(mask.shape()), shape_text(shape),
         axis == 0 ? "" : text(" at axis {}", axis));
  std::vector<std::size_t> offsets = true_positions(mask);
  if (stride != 1)
    for (std::size_t& offset : offsets) offset *= stride;
  return {{offsets.size()}, std::move(offsets)};
}

void check_position(double position, std::size_t length) {
  if (std::isnan(position)) fail("an index cannot be `?`");
  if (position != std::floor(position) || std::abs(position) > 0x1p53)
    fail("an index must be a whole number, not {}", position);
  resolve_index(static_cast<std::int64_t>(position), length);
}

Picks pick_by_position(const Array& positions, std::size_t length, std::size_t stride) {
  Picks picks{positions.shape(), std::vector<std::size_t>(positions.size())};
  std::size_t* next = picks.offsets.data();
  for_each_block(positions, [&](std::span<const double> block) {
    const std::size_t faults = in_vectors([=, end = std::min<double>(length, INT32_MAX)](auto) {
      std::size_t count = 0;
      for (std::size_t i = 0; i < block.size(); ++i) {
        const double given = block[i];
        const auto whole = static_cast<std::int32_t>(given >= -end && given < end ? given : 0);
        count += whole != given || end == 0;
        next[i] = (whole < 0 ? whole + length : whole) * stride;
      }
      return count;
    });
    if (faults > 0)
      for (const double position : block) check_position(position, length);
    next += block.size();
  });
  return picks;
}

// Index arrays go together element by element, as in x[rows, columns].
Picks pair_picks(Picks first, Picks second) {
  const Shape shape = broadcast_shapes(first.shape, second.shape);
  for (Picks* picks : {&first, &second}) {
    if (picks->shape == shape) continue;
    std::vector<std::size_t> offsets = broadcasting(picks->shape, shape).positions();
    for (std::size_t& offset : offsets) offset = picks->offsets[offset];
    *picks = {shape, std::move(offsets)};
  }
  std::ranges::transform(first.offsets, second.offsets, first.offsets.begin(), std::plus{});
  return first;
}

void add_slice(Selection& selection, const Slice& slice, std::size_t size, std::size_t stride) {
  if (slice.step == 0) fail("a slice's step cannot be 0");
  const auto length = static_cast<std::int64_t>(size);
  const std::int64_t step = std::clamp(slice.step, -length - 1, length + 1);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + length;
  const auto bound = [&](std::int64_t end) { return std::clamp(end < 0 ? end + length : end, lowest, highest); };
  const std::int64_t start = slice.start ? bound(*slice.start) : (step > 0 ? lowest : highest);
  const std::int64_t stop = slice.stop ? bound(*slice.stop) : (step > 0 ? highest : lowest);
  const std::size_t count = std::max<std::int64_t>(0, (stop - start + step - (step > 0 ? 1 : -1)) / step);
  selection.origin += start * stride;
  selection.shape.push_back(count);
  selection.loops.push_back({count, step * static_cast<std::ptrdiff_t>(stride)});
}

// The picked axes stand where their indices do, or come first if a slice parts those indices.
std::size_t place_of_picks(std::span<const Index> indices) {
  const auto is_slice = [](const Index& index) { return std::holds_alternative<Slice>(index); };
  const auto first = std::ranges::find_if_not(indices, is_slice);
  const auto after = std::find_if(first, indices.end(), is_slice);
  return std::all_of(after, indices.end(), is_slice) ? first - indices.begin() : 0;
}

}  // namespace

std::size_t axes_used(const Index& index) {
  const auto* array = std::get_if<Array>(&index);
  return array && array->is_boolean() ? array->rank() : 1;
}

std::size_t resolve_index(std::int64_t index, std::size_t length) {
  const auto count = static_cast<std::int64_t>(length);
  if (index < -count || index >= count) fail("index {} is out of range for a length of {}", index, length);
  return index < 0 ? index + count : index;
}

Selection indexing(const Shape& shape, std::span<const Index> indices) {
  std::size_t used = 0;
  for (const Index& index : indices) used += axes_used(index);
  if (used > shape.size())
    fail("this indexes {} {}, but the array has the shape {}", used, used == 1 ? "axis" : "axes", shape_text(shape));

  const auto stride_before = [&](std::size_t axis) {
    return std::accumulate(shape.begin() + axis, shape.end(), std::size_t{1}, std::multiplies{});
  };
  Selection selection;
  selection.shape.reserve(shape.size());
  selection.loops.reserve(shape.size());
  std::optional<Picks> picks;
  std::size_t axis = 0;
  for (const Index& index : indices) {
    const std::size_t next_axis = axis + axes_used(index);
    const std::size_t stride = next_axis == 0 ? 0 : stride_before(next_axis);
    if (const auto* position = std::get_if<std::int64_t>(&index)) {
      selection.origin += resolve_index(*position, shape[axis]) * stride;
    } else if (const auto* slice = std::get_if<Slice>(&index)) {
      add_slice(selection, *slice, shape[axis], stride);
    } else {
      const auto& array = std::get<Array>(index);
      Picks more =
          array.is_boolean() ? pick_by_mask(array, shape, axis, stride) : pick_by_position(array, shape[axis], stride);
      picks = picks ? pair_picks(*std::move(picks), std::move(more)) : std::move(more);
    }
    axis = next_axis;
  }
  for (; axis < shape.size(); ++axis) add_slice(selection, {}, shape[axis], stride_before(axis + 1));

  if (picks) {
    const std::size_t place = place_of_picks(indices);
    selection.shape.insert(selection.shape.begin() + place, picks->shape.begin(), picks->shape.end());
    selection.loops.insert(selection.loops.begin() + place, {picks->offsets.size(), 0, std::move(picks->offsets)});
  }
  return selection;
}

void assign(Array& target, Selection selection, const Array& values) {
  // The copy shares the elements, so that x[::-1] = x reads the old ones.
  const Array source = values;  // NOLINT(performance-unnecessary-copy-initialization)
  std::optional<SelectionCursor> from;
  if (source.shape() != selection.shape) from.emplace(broadcasting(source.shape(), selection.shape));
  const std::size_t count = element_count(selection.shape);
  SelectionCursor to(std::move(selection));
  std::array<double, block_size> buffer;
  std::array<std::size_t, block_size> positions;
  for (std::size_t done = 0; done < count; done += block_size) {
    const std::size_t length = std::min(block_size, count - done);
    const std::span block =
        from ? from->view(source, {buffer.data(), length}) : view_of(source, done, length, buffer.data());
    // After mask[i] = 1 a mask is still one, and does not turn into the positions 0 and 1.
    const auto is_number = [](double value) { return is_true(value) && value != 1; };
    if (target.is_boolean() && std::ranges::any_of(block, is_number)) target = target.marked_boolean(false);
    if (!target.palette()) {
      to.write(block, target.own_values());
      continue;
    }
    to.read_positions({positions.data(), block.size()});
    for (std::size_t i = 0; i < block.size(); ++i) target.set(positions[i], block[i]);
  }
}

std::vector<std::size_t> true_positions(const Array& array) {
  const Array mask = as_mask(array);
  const std::span truths = mask.bytes();
  // Each position is written, and kept only if it is true, so that nothing depends on a branch.
  std::vector<std::size_t> positions(count_true(truths) + 1);
  std::size_t* next = positions.data();
  for (std::size_t first = 0; first < truths.size(); first += block_size) {
    check_interrupt();
    const std::span block = truths.subspan(first, std::min(block_size, truths.size() - first));
    if (count_true(block) == 0) continue;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < block.size(); ++i) {
      *next = first + i;
      next += block[i] & 1;
    }
  }
  positions.pop_back();
  return positions;
}

}  // namespace nnp
