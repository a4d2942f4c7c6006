#include "runtime/array/selection.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

using Loop = Selection::Loop;

// Joins each even loop with an outer one that only carries it on, which makes rows long.
void merge_loops(std::vector<Loop>& loops) {
  std::erase_if(loops, [](const Loop& loop) { return loop.offsets.empty() && loop.count == 1; });
  for (std::size_t inner = loops.size(); inner-- > 1;) {
    Loop& outer = loops[inner - 1];
    const Loop& loop = loops[inner];
    if (!outer.offsets.empty() || !loop.offsets.empty() ||
        outer.stride != loop.stride * static_cast<std::ptrdiff_t>(loop.count))
      continue;
    outer = {outer.count * loop.count, loop.stride};
    loops.erase(loops.begin() + inner);
  }
}

Selection everything(const Shape& shape) {
  Selection selection{shape};
  const auto strides = strides_of(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    selection.loops.push_back({shape[axis], static_cast<std::ptrdiff_t>(strides[axis])});
  return selection;
}

}  // namespace

std::vector<std::size_t> Selection::positions() const {
  std::vector<std::size_t> listed(element_count(shape));
  SelectionCursor(*this).read_positions(listed);
  return listed;
}

Selection broadcasting(const Shape& from, const Shape& to) {
  Selection selection{to};
  selection.loops.reserve(to.size());
  for (const std::size_t size : to) selection.loops.push_back({size});
  std::size_t stride = 1;
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const std::size_t size = from[from.size() - back];
    if (size == 1) continue;
    if (back > to.size() || to[to.size() - back] != size)
      fail("an array of shape {} does not broadcast to the shape {}", shape_text(from), shape_text(to));
    selection.loops[to.size() - back].stride = static_cast<std::ptrdiff_t>(stride);
    stride *= size;
  }
  return selection;
}

Selection transposing(const Shape& shape, std::span<const std::size_t> order) {
  Shape axes(shape.size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  if (!order.empty()) {
    if (!std::ranges::is_permutation(order, axes))
      fail("the axes must name each axis of an array of shape {} once", shape_text(shape));
    axes.assign(order.begin(), order.end());
  }
  const Selection source = everything(shape);
  Selection selection;
  for (const std::size_t axis : axes) {
    selection.shape.push_back(shape[axis]);
    selection.loops.push_back(source.loops[axis]);
  }
  return selection;
}

Selection moving_axis_last(const Shape& shape, std::size_t axis) {
  Shape order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return transposing(shape, order);
}

Selection taking(const Shape& shape, std::size_t axis, std::vector<std::size_t> slices) {
  Selection selection = everything(shape);
  Loop& loop = selection.loops[axis];
  for (std::size_t& slice : slices) slice *= loop.stride;
  selection.shape[axis] = loop.count = slices.size();
  loop.offsets = std::move(slices);
  return selection;
}

Selection tiling(Shape shape, Shape repeats) {
  const std::size_t rank = std::max(shape.size(), repeats.size());
  shape.insert(shape.begin(), rank - shape.size(), 1);
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  const Selection source = everything(shape);
  Selection selection;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    selection.shape.push_back(element_count(std::array{repeats[axis], shape[axis]}));
    selection.loops.push_back({repeats[axis]});
    selection.loops.push_back(source.loops[axis]);
  }
  return selection;
}

Selection repeating(const Shape& shape, std::size_t axis, std::size_t times) {
  Selection selection = everything(shape);
  selection.shape[axis] = element_count(std::array{shape[axis], times});
  selection.loops.insert(selection.loops.begin() + axis + 1, {times});
  return selection;
}

Array gather(const Array& source, Selection selection) {
  Shape shape = std::move(selection.shape);
  const std::size_t count = element_count(shape);
  const bool stays_bytes = source.palette() && count >= min_compact_size;
  merge_loops(selection.loops);
  const bool is_one_run =
      selection.loops.size() == 1 && selection.loops[0].stride == 1 && selection.loops[0].offsets.empty();
  if (is_one_run && count > 0 && (stays_bytes || !source.palette()))
    return source.take(std::move(shape), std::array{selection.origin}, count);
  SelectionCursor cursor(std::move(selection));
  if (stays_bytes) {
    Array bytes = Array::unwritten(std::move(shape), *source.palette());
    cursor.read(source.bytes(), bytes.own_bytes());
    return bytes.marked_boolean(source.is_boolean());
  }
  Array gathered =
      generate_array(std::move(shape), false, [&](std::span<double> block) { cursor.read(source, block); });
  if (source.is_boolean()) return gathered.marked_boolean(true);
  return gathered;
}

SelectionCursor::SelectionCursor(Selection selection) : outer_(std::move(selection.loops)), origin_(selection.origin) {
  merge_loops(outer_);
  if (!outer_.empty()) {
    row_ = std::move(outer_.back());
    outer_.pop_back();
  }
  steps_.resize(outer_.size());
  column_ = row_.count;
}

void SelectionCursor::start_next_row() {
  column_ = 0;
  row_origin_ = origin_;
  for (std::size_t loop = 0; loop < outer_.size(); ++loop) row_origin_ += outer_[loop].offset(steps_[loop]);
  for (std::size_t loop = outer_.size(); loop-- > 0;) {
    if (++steps_[loop] < outer_[loop].count) break;
    steps_[loop] = 0;
  }
}

template <typename Visit>
void SelectionCursor::walk(std::size_t count, Visit visit) {
  constexpr std::size_t between_checks = 1 << 20;
  constexpr std::size_t shortest_in_vectors = 16;
  for (std::size_t done = 0; done < count;) {
    if (done % between_checks == 0) check_interrupt();
    if (column_ == row_.count) start_next_row();
    const std::size_t run = std::min({count - done, row_.count - column_, between_checks - done % between_checks});
    const std::size_t origin = row_origin_;
    const auto evenly = [=, first = origin + column_ * row_.stride](auto stride) {
      for (std::size_t i = 0; i < run; ++i) visit(done + i, first + i * stride);
    };
    if (!row_.offsets.empty()) {
      const std::size_t* offsets = &row_.offsets[column_];
      for (std::size_t i = 0; i < run; ++i) visit(done + i, origin + offsets[i]);
    } else if (run >= shortest_in_vectors && std::abs(row_.stride) <= 1) {
      in_vectors([=, stride = row_.stride](auto) {
        stride == 1 ? evenly(LaneCount<1>{}) : stride == 0 ? evenly(LaneCount<0>{}) : evenly(LaneCount<SIZE_MAX>{});
      });
    } else {
      evenly(static_cast<std::size_t>(row_.stride));
    }
    column_ += run;
    done += run;
  }
}

void SelectionCursor::read_positions(std::span<std::size_t> out) {
  walk(out.size(), [out](std::size_t i, std::size_t position) { out[i] = position; });
}

void SelectionCursor::read(const Array& source, std::span<double> out) {
  if (const auto* palette = source.palette()) {
    walk(out.size(), [=, bytes = source.bytes()](std::size_t i, std::size_t at) { out[i] = (*palette)[bytes[at]]; });
  } else {
    walk(out.size(), [out, values = source.values()](std::size_t i, std::size_t at) { out[i] = values[at]; });
  }
}

void SelectionCursor::read(std::span<const std::uint8_t> source, std::span<std::uint8_t> out) {
  walk(out.size(), [=](std::size_t i, std::size_t position) { out[i] = source[position]; });
}

std::span<const double> SelectionCursor::view(const Array& source, std::span<double> buffer) {
  if (column_ == row_.count) start_next_row();
  if (!row_.offsets.empty() || row_.stride != 1 || row_.count - column_ < buffer.size()) {
    read(source, buffer);
    return buffer;
  }
  const std::size_t first = row_origin_ + std::exchange(column_, column_ + buffer.size());
  return view_of(source, first, buffer.size(), buffer.data());
}

void SelectionCursor::write(std::span<const double> values, std::span<double> target) {
  walk(values.size(), [=](std::size_t i, std::size_t position) { target[position] = values[i]; });
}

}  // namespace nnp
