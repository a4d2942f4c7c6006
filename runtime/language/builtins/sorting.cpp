#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/array/elementwise.h"
#include "runtime/array/index.h"
#include "runtime/array/order.h"
#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/axes.h"

namespace nnp::language {
namespace {

using Indices = std::vector<std::size_t>;
using Less = std::function<bool(std::size_t, std::size_t)>;

// Numbers come before strings.
bool item_precedes(const Value& a, const Value& b) {
  for (const Value* item : {&a, &b})
    if (!item->is_scalar() && !item->is(Value::Kind::string)) item->refuse("numbers or strings to put in order");
  if (a.is_scalar() != b.is_scalar()) return a.is_scalar();
  return a.is_scalar() ? precedes(a.number(), b.number()) : a.string() < b.string();
}

// Compares two elements of an array or a list, by their row-major positions.
Less element_order(const Value& value) {
  if (value.is_numeric()) return [x = value.array()](std::size_t a, std::size_t b) { return precedes(x[a], x[b]); };
  return [list = to_list(value)](std::size_t a, std::size_t b) { return item_precedes(list.items[a], list.items[b]); };
}

Less row_order(const Value& value, std::size_t row_size) {
  return [less = element_order(value), row_size](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < row_size; ++i) {
      if (less(a * row_size + i, b * row_size + i)) return true;
      if (less(b * row_size + i, a * row_size + i)) break;
    }
    return false;
  };
}

void sort_stably(std::span<std::size_t> indices, const Less& less) {
  std::uint16_t comparisons = 0;
  std::ranges::stable_sort(indices, [&](std::size_t a, std::size_t b) {
    if (comparisons++ == 0) check_interrupt();
    return less(a, b);
  });
}

// For each place in the sorted `x`, the row-major position of the element that goes there.
Indices sorted_positions(const Call& call, std::size_t axis) {
  const Shape shape = shape_of(call.value("x"));
  const Indices places = moving_axis_last(shape, axis).positions();
  const Less less = element_order(call.value("x"));
  Indices lanes = places;
  for (std::size_t first = 0; first < lanes.size(); first += shape[axis])
    sort_stably(std::span(lanes).subspan(first, shape[axis]), less);
  Indices positions(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) positions[places[i]] = lanes[i];
  return positions;
}

Value sort(Call& call) {
  const Value& x = call.value("x");
  const std::size_t axis = read_axis(call, shape_of(x).size());
  if (x.is_numeric()) {
    return Value(transform_lanes(x.array(), axis, sort_numbers).marked_boolean(x.array().is_boolean()))
        .with_origin(x.origin());
  }
  const Indices positions = sorted_positions(call, axis);
  return rearrange(x, [&](const Array& places) { return places.take(places.shape(), positions); });
}

Value argsort(Call& call) {
  const Shape shape = shape_of(call.value("x"));
  const std::size_t axis = read_axis(call, shape.size());
  const Origin origin = positions_along(call, "x", Shape{axis});
  if (call.value("x").is_numeric())
    return Value(transform_lanes(call.array("x"), axis, replace_by_order)).with_origin(origin);
  Indices positions = sorted_positions(call, axis);
  const std::size_t stride = strides_of(shape)[axis];
  for (std::size_t& position : positions) position = position / stride % shape[axis];
  return Value(index_array(shape, positions)).with_origin(origin);
}

Value flattened(const Call& call, std::string_view name) {
  const Value& value = call.value(name);
  if (shape_of(value).empty()) return stack_values({value});
  return rearrange(value, [](const Array& array) { return array.reshaped({array.size()}); });
}

// The distinct numbers in order, and how often each occurs. Bytes are counted first, and leave little to sort.
std::pair<Array, Array> distinct_numbers(const Array& array) {
  std::vector<double> values;
  std::array<std::size_t, 256> uses{};
  if (const Array::Palette* palette = array.palette()) {
    for (const std::uint8_t byte : array.bytes()) ++uses[byte];
    for (std::size_t byte = 0; byte < uses.size(); ++byte)
      if (uses[byte] > 0) values.push_back((*palette)[byte]);
  } else {
    values = array.to_vector();
  }
  sort_numbers(values);
  std::vector<double> counts(values.size());
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < values.size(); first = end) {
    while (end < values.size() && !precedes(values[first], values[end])) ++end;
    values[kept] = values[first];
    counts[kept++] = array.palette() ? 0 : static_cast<std::uint32_t>(end - first);
  }
  for (std::vector<double>* column : {&values, &counts}) {
    column->resize(kept);
    column->shrink_to_fit();
  }
  for (std::size_t byte = 0; byte < uses.size(); ++byte) {
    if (uses[byte] > 0)
      counts[std::ranges::lower_bound(values, (*array.palette())[byte], precedes) - values.begin()] += uses[byte];
  }
  return {Array({kept}, std::move(values)).marked_boolean(array.is_boolean()), Array({kept}, std::move(counts))};
}

// The distinct elements or rows in order, and how often each occurs.
std::pair<Value, Array> distinct(const Call& call) {
  if (read_optional_axis(call, shape_of(call.value("x")).size()).value_or(0) != 0)
    call.fail_at("axis", "only rows can be compared, with `axis = 0`; transpose the array for its columns");
  if (!call.has("axis") && call.value("x").is_numeric()) {
    auto [values, counts] = distinct_numbers(call.array("x"));
    return {Value(std::move(values)).with_origin(call.value("x").origin()), std::move(counts)};
  }
  const Value rows = call.has("axis") ? call.value("x") : flattened(call, "x");
  const Shape shape = shape_of(rows);
  const Less less = row_order(rows, element_count(without_axis(shape, 0)));
  Indices order(shape[0]);
  std::iota(order.begin(), order.end(), 0);
  sort_stably(order, less);
  Indices firsts;
  Indices counts;
  for (const std::size_t row : order) {
    check_interrupt();
    if (firsts.empty() || less(firsts.back(), row)) {
      firsts.push_back(row);
      counts.push_back(0);
    }
    ++counts.back();
  }
  return {take_rows(rows, firsts).with_origin(call.value("x").origin()), index_array({counts.size()}, counts)};
}

Value unique_counts(Call& call) {
  const auto [values, counts] = distinct(call);
  return Record{{{"values", values}, {"counts", counts}}};
}

Value isin(Call& call) {
  const Value& x = call.value("x");
  if (x.is_numeric() && call.value("values").is_numeric())
    return is_among(x.array(), call.array("values").to_vector(), 0);
  std::vector<Value> pool = to_list(call.value("values")).items;
  std::ranges::sort(pool, [](const Value& a, const Value& b) { return check_interrupt(), item_precedes(a, b); });
  return map_values(x, [&](const Value& item) -> Value {
    if (item.is_scalar() && std::isnan(item.number())) return unknown;
    return std::ranges::binary_search(pool, item, item_precedes);
  });
}

Value searchsorted(Call& call) {
  const std::vector<double> sorted = call.array("sorted").to_vector();
  if (!std::ranges::is_sorted(sorted, precedes)) call.fail_at("sorted", "these values are not in rising order");
  const bool left = call.choice("side", {"left", "right"}) == 0;
  const Value places =
      map_blocks(call.array("x"), [&](std::span<double> block) { replace_by_places(sorted, block, !left); });
  return places.with_origin(positions_along(call, "sorted"));
}

// The indices of the true elements, with a row for each axis.
Array true_indices(const Array& mask) {
  const Indices positions = true_positions(mask);
  const Indices strides = strides_of(mask.shape());
  if (mask.rank() == 1) return index_array({1, positions.size()}, positions);
  std::vector<double> indices(element_count(std::array{mask.rank(), positions.size()}));
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::uint32_t rest = positions[i];
    for (std::size_t axis = 0; axis < mask.rank(); ++axis) {
      const std::uint32_t stride = strides[axis];
      const std::uint32_t index = stride == 1 ? rest : rest / stride;
      indices[axis * positions.size() + i] = index;
      rest -= index * stride;
    }
  }
  return {{mask.rank(), positions.size()}, std::move(indices)};
}

Value nonzero_of(const Call& call, std::string_view argument) {
  const Array mask = call.array(argument);
  const Array indices = true_indices(mask);
  return Value(mask.rank() == 1 ? indices.reshaped({indices.size()}) : indices)
      .with_origin(positions_along(call, argument));
}

Value argwhere(Call& call) {
  const Array indices = true_indices(call.array("x"));
  return Value(gather(indices, transposing(indices.shape()))).with_origin(positions_along(call, "x"));
}

Value choose_where(Call& call) {
  const Array condition = call.array("condition");
  if (call.has("a") != call.has("b")) fail("`where` takes a condition alone, or with both `a` and `b`");
  if (!call.has("a")) return nonzero_of(call, "condition");
  if (call.value("a").is_numeric() && call.value("b").is_numeric())
    return where(condition, call.array("a"), call.array("b"));
  const List a = to_list(call.value("a"));
  const List b = to_list(call.value("b"));
  List chosen{broadcast_shapes(condition.shape(), broadcast_shapes(a.shape, b.shape))};
  check_item_count(element_count(chosen.shape));
  const Array tests = gather(condition, broadcasting(condition.shape(), chosen.shape));
  const Indices from_a = broadcasting(a.shape, chosen.shape).positions();
  const Indices from_b = broadcasting(b.shape, chosen.shape).positions();
  for (std::size_t i = 0; i < tests.size(); ++i)
    chosen.items.push_back(std::isnan(tests[i]) ? unknown : tests[i] != 0 ? a.items[from_a[i]] : b.items[from_b[i]]);
  return chosen;
}

}  // namespace

extern const Topic sorting_topic{
    "Sorting and finding",
    {
        {"sort(x, axis = -1)", "Numbers or strings in rising order along an axis, with `?` after the numbers.", sort},
        {"argsort(x, axis = -1)", "The positions that would sort `x`. Equal elements keep their order.", argsort},
        {"unique(x, axis = ...)", "The distinct elements in order, or with `axis = 0` the distinct rows.",
         [](Call& call) { return distinct(call).first; }},
        {"unique_counts(x, axis = ...)", "A table of the distinct `values` and their `counts`.", unique_counts},
        {"isin(x, values)", "Whether each element is among the values.", isin},
        {"searchsorted(sorted, x, side = \"left\")", "Where each element of `x` would go in a sorted vector.",
         searchsorted},
        {"where(condition, a = ..., b = ...)",
         "`a` where the condition is true and `b` where it is false. With a condition alone it is `nonzero`.",
         choose_where},
        {"nonzero(x)",
         "The positions of a vector's true elements. For more axes there is a row for each: "
         "`let (rows, columns) = nonzero(W)`.",
         [](Call& call) { return nonzero_of(call, "x"); }},
        {"argwhere(x)", "A row of indices for each true element: `for (i, j) in argwhere(W != 0)`.", argwhere},
    }};

}  // namespace nnp::language
