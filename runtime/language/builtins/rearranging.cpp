#include <algorithm>
#include <numeric>

#include "compiler/diagnostics/suggest.h"
#include "runtime/array/index.h"
#include "runtime/array/join.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/values/axes.h"

namespace nnp::language {
namespace {

Value rearrange_argument(const Call& call, const std::function<Array(const Array&)>& move) {
  return call.about("x", [&](const Value& x) { return rearrange(x, move); });
}

Array flattened(const Array& array) { return array.reshaped({array.size()}); }

Value reshape(Call& call) {
  const auto sizes = call.about("shape", read_integers);
  return rearrange_argument(call, [&](const Array& x) { return x.reshaped(resolve_reshape(x.shape(), sizes)); });
}

Value transpose(Call& call) {
  return rearrange_argument(call, [&](const Array& x) {
    const auto read = [&](const Value& axes) { return read_axes(axes, x.rank()); };
    return gather(x, transposing(x.shape(), call.has("axes") ? call.about("axes", read) : Shape{}));
  });
}

Value expand_dims(Call& call) {
  return rearrange_argument(
      call, [&](const Array& x) { return x.reshaped(with_axis(x.shape(), read_axis(call, x.rank() + 1), 1)); });
}

Value squeeze(Call& call) {
  return rearrange_argument(call, [](const Array& x) {
    Shape shape = x.shape();
    std::erase(shape, 1);
    return x.reshaped(shape);
  });
}

Value tile(Call& call) {
  const Shape repeats = call.shape("reps");
  return rearrange_argument(call, [&](const Array& x) { return gather(x, tiling(x.shape(), repeats)); });
}

// Gives move(x, axis), or move(all the elements, 0) if there is no axis.
Value move_along_axis(const Call& call, bool keeps_shape, const std::function<Array(const Array&, std::size_t)>& move) {
  return rearrange_argument(call, [&](const Array& x) {
    if (const Axis axis = read_optional_axis(call, x.rank())) return move(x, *axis);
    const Array moved = move(flattened(x), 0);
    return keeps_shape ? moved.reshaped(x.shape()) : moved;
  });
}

Value roll(Call& call) {
  const std::int64_t shift = call.integer("shift");
  return move_along_axis(call, true, [&](const Array& x, std::size_t axis) {
    if (x.size() == 0) return x;
    const auto length = static_cast<std::int64_t>(x.shape()[axis]);
    const std::size_t run = element_count(std::span(x.shape()).subspan(axis));
    const std::size_t fallen = (shift % length + length) % length * (run / length);
    ArrayWriter writer(x.shape(), has_few_values(x));
    for (std::size_t first = 0; first < x.size(); first += run) {
      writer.append(x, first + run - fallen, fallen);
      writer.append(x, first, run - fallen);
    }
    return std::move(writer).finish().marked_boolean(x.is_boolean());
  });
}

Value flip(Call& call) {
  return move_along_axis(call, true, [](const Array& x, std::size_t axis) {
    std::vector<Index> indices(axis + 1, Slice{});
    indices.back() = Slice{.step = -1};
    return gather(x, indexing(x.shape(), indices));
  });
}

Value repeat(Call& call) {
  const auto counts = call.about("repeats", read_integers);
  return move_along_axis(call, false, [&](const Array& x, std::size_t axis) {
    const std::size_t length = x.shape()[axis];
    if (counts.size() != 1 && counts.size() != length)
      call.fail_at("repeats", "there are {} counts for {} items", counts.size(), length);
    for (const std::int64_t count : counts)
      if (count < 0) call.fail_at("repeats", "an item cannot be repeated {} times", count);
    if (counts.size() == 1) return gather(x, repeating(x.shape(), axis, counts[0]));
    Shape slices;
    for (std::size_t slice = 0; slice < length; ++slice) {
      check_interrupt();
      slices.resize(element_count(std::array{slices.size() + counts[slice]}), slice);
    }
    return gather(x, taking(x.shape(), axis, std::move(slices)));
  });
}

std::vector<Value> items_of(const Value& value) {
  check_item_count(length_of(value));
  std::vector<Value> items;
  for (std::size_t i = 0, count = length_of(value); i < count; ++i) {
    check_interrupt();
    items.push_back(item_of(value, i));
  }
  return items;
}

// Joins arrays of numbers, or for other values their positions in one long list.
Value join_parts(const Call& call, Array (*join)(std::span<const Array>, std::size_t), std::size_t new_axes) {
  const std::vector<Value> parts = call.about("arrays", items_of);
  if (parts.empty()) call.fail_at("arrays", "there are no arrays to join");
  if (new_axes == 0 && shape_of(parts.front()).empty())
    call.fail_at("arrays", "expected a list of arrays such as [a, b], but this holds {}", parts.front().description());
  const std::size_t axis = read_axis(call, shape_of(parts.front()).size() + new_axes);
  std::vector<Array> arrays;
  if (std::ranges::all_of(parts, &Value::is_numeric)) {
    Origin origin = parts.front().origin();
    for (const Value& part : parts) {
      arrays.push_back(part.array());
      origin = origin.shared_with(part.origin());
    }
    const ArrayNotes& notes = parts.front().notes();
    const bool same_states =
        axis + 1 < arrays.front().rank() + new_axes && std::ranges::all_of(parts, [&](const Value& part) {
          return part.notes().network == notes.network && part.notes().cover == notes.cover;
        });
    // Writing `[a, b]` has put arrays of one shape end to end already.
    const Value& whole = call.value("arrays");
    Shape shape = shape_of(whole);
    const bool is_joined = axis == 0 && whole.is(Value::Kind::array);
    if (is_joined && new_axes == 0) {
      shape.erase(shape.begin());
      shape.front() *= parts.size();
    }
    return Value(is_joined ? whole.elements().reshaped(shape) : join(arrays, axis),
                 same_states ? ArrayNotes{notes.network, notes.cover} : ArrayNotes{})
        .with_origin(origin);
  }
  std::vector<Value> pool;
  for (const Value& part : parts) {
    const List list = to_list(part);
    std::vector<double> places(list.items.size());
    std::iota(places.begin(), places.end(), static_cast<double>(pool.size()));
    arrays.emplace_back(list.shape, std::move(places));
    pool.insert(pool.end(), list.items.begin(), list.items.end());
  }
  return rearrange(List{{pool.size()}, pool}, [&](const Array&) { return join(arrays, axis); });
}

Value zip(Call& call) {
  std::optional<std::size_t> count;
  for (const Argument& argument : call.rest()) {
    count = located(argument.span ? *argument.span : call.span(), [&] {
      const std::size_t own = length_of(argument.value);
      if (own != count.value_or(own)) fail("this has {}, but the first array has {}", counted(own, "item"), *count);
      return own;
    });
  }
  // Rows of plain numbers become columns at once, as a schedule may pair a million sweeps with their temperatures.
  const auto is_plain_row = [](const Argument& each) {
    return each.value.is(Value::Kind::array) && shape_of(each.value).size() == 1 && !each.value.array().is_boolean();
  };
  if (count > 0 && std::ranges::all_of(call.rest(), is_plain_row)) {
    std::vector<Array> columns;
    for (const Argument& argument : call.rest()) columns.push_back(argument.value.elements());
    return stack(columns, 1);
  }
  check_item_count(count.value_or(0));
  std::vector<Value> tuples;
  for (std::size_t row = 0; row < count.value_or(0); ++row) {
    check_interrupt();
    std::vector<Value> tuple;
    tuple.reserve(call.rest().size());
    for (const Argument& argument : call.rest()) tuple.push_back(item_of(argument.value, row));
    tuples.push_back(stack_values(std::move(tuple)));
  }
  return stack_values(std::move(tuples));
}

}  // namespace

extern const Topic rearranging_topic{
    "Rearranging arrays",
    {
        {"reshape(x, shape)", "The same elements in another shape. One size may be -1, for whatever is left.", reshape},
        {"ravel(x)", "The elements along one axis, row after row.",
         [](Call& call) { return rearrange_argument(call, flattened); }},
        {"transpose(x, axes = ...)", "The array with its axes reversed, or in the order that `axes` lists.", transpose},
        {"expand_dims(x, axis)", "The array with a new axis of size 1, to broadcast along.", expand_dims},
        {"squeeze(x)", "The array without its axes of size 1.", squeeze},
        {"concatenate(arrays, axis = 0)", "Joins a list of arrays along an axis that they have.",
         [](Call& call) { return join_parts(call, concatenate, 0); }},
        {"stack(arrays, axis = 0)", "Joins a list of arrays of one shape along a new axis.",
         [](Call& call) { return join_parts(call, stack, 1); }},
        {"tile(x, reps)", "The whole array again and again. `reps` is a count, or one for each axis.", tile},
        {"repeat(x, repeats, axis = ...)", "Each item again and again. `repeats` is a count, or one for each item.",
         repeat},
        {"roll(x, shift, axis = ...)", "Moves the items `shift` places on. Those that fall off the end come first.",
         roll},
        {"flip(x, axis = ...)", "Reverses the order along one axis, or along all.", flip},
        {"zip(arrays...)", "Pairs up arrays of one length: `for (a, b) in zip(xs, ys)`.", zip},
    }};

}  // namespace nnp::language
