#include "runtime/language/values/axes.h"

#include <algorithm>
#include <numeric>

#include "runtime/array/elementwise.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/language/values/labels.h"

namespace nnp::language {
namespace {

// Moves the axes to the end, and makes them one.
Array merge_axes_last(const Array& array, const Shape& axes) {
  Shape order;
  Shape shape;
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) continue;
    order.push_back(axis);
    shape.push_back(array.shape()[axis]);
  }
  shape.push_back(1);
  for (const std::size_t axis : axes) {
    order.push_back(axis);
    shape.back() *= array.shape()[axis];
  }
  return (std::ranges::is_sorted(order) ? array : gather(array, transposing(array.shape(), order))).reshaped(shape);
}

}  // namespace

std::size_t read_axis(const Call& call, std::size_t rank) {
  return call.about("axis", [&](const Value& axis) { return resolve_axis(axis.integer(), rank); });
}

Axis read_optional_axis(const Call& call, std::size_t rank) {
  return call.has("axis") ? Axis(read_axis(call, rank)) : std::nullopt;
}

std::vector<std::int64_t> read_integers(const Value& value) {
  if (!value.is_numeric() || axes_of(value).size() > 1) value.refuse("a whole number or a list of them");
  if (value.is_scalar()) return {value.integer()};
  std::vector<std::int64_t> integers;
  for (const double number : value.array().to_vector()) integers.push_back(Value(number).integer());
  return integers;
}

Shape read_axes(const Value& value, std::size_t rank) {
  Shape axes;
  for (const std::int64_t given : read_integers(value)) {
    const std::size_t axis = resolve_axis(given, rank);
    if (std::ranges::count(axes, axis) > 0) fail("axis {} is given twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

Value reduce_argument(const Call& call, const std::function<Array(const Array&, Axis)>& reduce) {
  return reduce_argument(call, call.value("axis"), reduce);
}

Value reduce_argument(const Call& call, const Value& axes, const std::function<Array(const Array&, Axis)>& reduce) {
  const Value& x = call.value("x");
  if (x.is(Value::Kind::array) && axes.is(Value::Kind::nothing) && !call.boolean("keepdims"))
    return reduce(x.elements(), {});
  const Array array = call.array("x");
  Shape kept(array.rank(), 1);
  Array result;
  if (axes.is(Value::Kind::nothing)) {
    result = reduce(array, {});
  } else {
    const Shape chosen = call.about("axis", [&](const Value&) { return read_axes(axes, array.rank()); });
    result = chosen.size() == 1 ? reduce(array, chosen[0])
                                : reduce(merge_axes_last(array, chosen), array.rank() - chosen.size());
    kept = array.shape();
    for (const std::size_t axis : chosen) kept[axis] = 1;
  }
  return call.boolean("keepdims") ? result.reshaped(kept) : result;
}

Value take_rows(const Value& value, const std::vector<std::size_t>& rows) {
  // A few of a billion numbers need no list of them all.
  if (const WholeRange* range = value.range())
    return combine(Operation::add, index_array({rows.size()}, rows), scalar_array(range->first));
  Value taken = rearrange(value, [&](const Array& array) { return gather(array, taking(array.shape(), 0, rows)); });
  if (!value.notes().network || shape_of(value).size() < 2) return taken;
  return Value(taken.elements(), {value.notes().network, value.notes().cover}).with_origin(value.origin());
}

Origin positions_along(const Call& call, std::string_view argument, std::optional<Shape> axes) {
  const Value& value = call.value(argument);
  const Shape shape = shape_of(value);
  if (!axes) {
    axes.emplace(shape.size());
    std::iota(axes->begin(), axes->end(), 0);
  }
  std::optional<std::size_t> shortest;
  for (const std::size_t axis : *axes) {
    shortest = std::min(shortest.value_or(shape[axis]), shape[axis]);
    if (!has_number_labels(labels_along(value, axis))) continue;
    throw Error("this would give positions along an axis that has numbers for labels", call.span(argument))
        .with_note(text("`1 * x` is a plain array that counts from 0, and `labels(x{})[i]` is the label at position i",
                        axis == 0 ? "" : text(", {}", axis)));
  }
  return {static_cast<std::uint32_t>(shortest.value_or(0))};
}

Array index_array(Shape shape, const std::vector<std::size_t>& indices) {
  const std::size_t* next = indices.data();
  return generate_array(std::move(shape), false, [&](std::span<double> block) {
    tabulate_in_vectors(block.data(), block.size(),
                        [next](std::size_t i) { return static_cast<double>(static_cast<std::int64_t>(next[i])); });
    next += block.size();
  });
}

}  // namespace nnp::language
