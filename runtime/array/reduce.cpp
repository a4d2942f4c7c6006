#include "runtime/array/reduce.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// Lanes that lie side by side are copied out together, so that each cache line is fetched once.
constexpr std::size_t lanes_at_once = 16;

// An array seen as [outer, length, inner], where the lanes run along the middle axis.
struct Lanes {
  Lanes(const Array& array, Axis axis) : length(axis ? array.shape()[*axis] : array.size()) {
    if (!axis) return;
    outer = element_count(std::span(array.shape()).first(*axis));
    inner = element_count(std::span(array.shape()).subspan(*axis + 1));
  }

  // Calls visit(lane, before, after) with the lane's place on the outer and the inner axis.
  template <typename Visit>
  void for_each(const Array& array, Visit visit) const {
    std::vector<double> copies(std::min(inner, lanes_at_once) * length);
    for (std::size_t before = 0; before < outer; ++before) {
      for (std::size_t after = 0; after < inner; after += lanes_at_once) {
        check_interrupt();
        const std::size_t count = std::min(lanes_at_once, inner - after);
        const std::size_t first = before * length * inner + after;
        if (inner == 1) {
          array.copy_to(first, copies);
        } else {
          for (std::size_t i = 0; i < length; ++i)
            for (std::size_t lane = 0; lane < count; ++lane)
              copies[lane * length + i] = array[first + i * inner + lane];
        }
        for (std::size_t lane = 0; lane < count; ++lane)
          visit(std::span(copies).subspan(lane * length, length), before, after + lane);
      }
    }
  }

  std::size_t outer = 1;
  std::size_t length;
  std::size_t inner = 1;
};

// Combines halves until one element is left, which keeps the work in long vector loops.
double fold(Operation operation, double identity, std::span<double> values) {
  while (values.size() > 1) {
    const std::size_t half = values.size() / 2;
    combine_in_place(operation, values.first(half), values.last(half).data());
    values = values.first(values.size() - half);
  }
  return values.empty() ? identity : combine(operation, identity, values[0]);
}

Array fold_array(Operation operation, double identity, const Array& array, Axis axis) {
  const auto fold_lane = [&](std::span<double> lane) { return fold(operation, identity, lane); };
  if (axis) return reduce_lanes(array, axis, fold_lane).marked_boolean(gives_boolean(operation));
  std::vector<double> partial;
  std::array<double, block_size> buffer;
  for (std::size_t first = 0; first < array.size(); first += block_size) {
    check_interrupt();
    const std::span block(buffer.data(), std::min(block_size, array.size() - first));
    array.copy_to(first, block);
    partial.push_back(fold_lane(block));
  }
  return scalar_array(fold_lane(partial)).marked_boolean(gives_boolean(operation));
}

}  // namespace

Array reduce(Reduction reduction, const Array& array, Axis axis) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::size_t length = Lanes(array, axis).length;
  const auto needing_elements = [&](const char* name, Operation operation, double identity) {
    if (length == 0) fail("there is no {} of an empty array", name);
    return fold_array(operation, identity, array, axis);
  };
  switch (reduction) {
    case Reduction::sum:
      return fold_array(Operation::add, 0, array, axis);
    case Reduction::mean:
      return combine(Operation::divide, needing_elements("mean", Operation::add, 0),
                     scalar_array(static_cast<double>(length)));
    case Reduction::product:
      return fold_array(Operation::multiply, 1, array, axis);
    case Reduction::min:
      return needing_elements("minimum", Operation::minimum, infinity).marked_boolean(array.is_boolean());
    case Reduction::max:
      return needing_elements("maximum", Operation::maximum, -infinity).marked_boolean(array.is_boolean());
    case Reduction::any:
      return fold_array(Operation::logical_or, 0, array, axis);
    case Reduction::all:
      return fold_array(Operation::logical_and, 1, array, axis);
  }
  return {};
}

Array reduce_lanes(const Array& array, Axis axis, const std::function<double(std::span<double>)>& function) {
  const Lanes lanes(array, axis);
  std::vector<double> results(lanes.outer * lanes.inner);
  lanes.for_each(array, [&](std::span<double> lane, std::size_t before, std::size_t after) {
    results[before * lanes.inner + after] = function(lane);
  });
  return {axis ? without_axis(array.shape(), *axis) : Shape{}, std::move(results)};
}

Array transform_lanes(const Array& array, Axis axis, const std::function<void(std::span<double>)>& function) {
  const Lanes lanes(array, axis);
  std::vector<double> results(array.size());
  lanes.for_each(array, [&](std::span<double> lane, std::size_t before, std::size_t after) {
    function(lane);
    for (std::size_t i = 0; i < lane.size(); ++i) results[(before * lanes.length + i) * lanes.inner + after] = lane[i];
  });
  return {axis ? array.shape() : Shape{array.size()}, std::move(results)};
}

}  // namespace nnp
