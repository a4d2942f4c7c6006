#include "runtime/array/reduce.h"

#include <algorithm>
#include <cstring>

#include "compiler/diagnostics/error.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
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

  // Calls visit(lanes, count, before, after) with `count` lanes, one after another, and the place of the first on the
  // outer and the inner axis.
  template <typename Visit>
  void for_each(const Array& array, Visit visit) const {
    const bool are_in_place = inner == 1 && !array.palette();
    std::vector<double> copies(are_in_place ? 0 : std::min(inner, lanes_at_once) * length);
    for (std::size_t before = 0; before < outer; ++before) {
      for (std::size_t after = 0; after < inner; after += lanes_at_once) {
        check_interrupt();
        const std::size_t count = std::min(lanes_at_once, inner - after);
        const std::size_t first = before * length * inner + after;
        if (inner == 1) {
          visit(view_of(array, first, length, copies.data()).data(), 1, before, after);
          continue;
        }
        std::array<double, lanes_at_once> buffer;
        for (std::size_t i = 0; i < length; ++i) {
          // The CPU does not foresee such long strides.
          for (std::size_t lane = 0; lane <= count && i + 16 < length && !array.palette(); lane += 8)
            __builtin_prefetch(array.values().data() + first + (i + 16) * inner + lane);
          const std::span row = view_of(array, first + i * inner, count, buffer.data());
          for (std::size_t lane = 0; lane < count; ++lane) copies[lane * length + i] = row[lane];
        }
        visit(copies.data(), count, before, after);
      }
    }
  }

  std::size_t outer = 1;
  std::size_t length;
  std::size_t inner = 1;
};

// Folds the halves of a long run, and then their results. `view(first, count)` shows a short run.
template <typename View>
double fold_halves(Operation operation, std::size_t first, std::size_t count, const View& view) {
  if (count <= block_size) return fold(operation, view(first, count));
  check_interrupt();
  const std::size_t half = (count / block_size + 1) / 2 * block_size;
  const double left = fold_halves(operation, first, half, view);
  if ((operation == Operation::logical_or && is_true(left)) || (operation == Operation::logical_and && left == 0))
    return left;
  return combine(operation, left, fold_halves(operation, first + half, count - half, view));
}

// The same down `count` rows that lie `stride` apart, for totals.size() columns at once.
void fold_rows(Operation operation, double identity, const Array& array, std::size_t first, std::size_t stride,
               std::size_t count, std::span<double> totals) {
  constexpr std::size_t most_in_turn = 64;
  std::array<double, block_size> buffer;
  if (count > most_in_turn) {
    const std::size_t half = count / 2;
    fold_rows(operation, identity, array, first, stride, half, totals);
    fold_rows(operation, identity, array, first + half * stride, stride, count - half, {buffer.data(), totals.size()});
    return combine_into(totals, operation, totals.data(), buffer.data());
  }
  check_interrupt();
  std::ranges::fill(totals, identity);
  for (std::size_t row = 0; row < count; ++row)
    combine_into(totals, operation, totals.data(),
                 view_of(array, first + row * stride, totals.size(), buffer.data()).data());
}

// A sum, `any` or `all` of a whole mask needs only its bytes.
std::optional<double> fold_mask(Operation operation, const Array& array) {
  if ((operation != Operation::add && !gives_boolean(operation)) || !array.palette()) return std::nullopt;
  const std::span truths = array.bytes();
  const auto has = [&](int truth) { return !truths.empty() && std::memchr(truths.data(), truth, truths.size()); };
  const int deciding = operation == Operation::logical_or;
  if (gives_boolean(operation) && (*array.palette())[deciding] == deciding && has(deciding)) return deciding;
  if (!is_mask(array)) return std::nullopt;
  return has(2) ? unknown : gives_boolean(operation) ? 1 - deciding : static_cast<double>(count_true(truths));
}

Array fold_array(Operation operation, double identity, const Array& array, Axis axis) {
  const Lanes lanes(array, axis);
  std::vector<double> totals(lanes.outer * lanes.inner, identity);
  std::array<double, block_size> buffer;
  const auto view = [&](std::size_t first, std::size_t count) { return view_of(array, first, count, buffer.data()); };
  const std::optional<double> of_mask = totals.size() == 1 ? fold_mask(operation, array) : std::nullopt;
  if (of_mask) totals[0] = *of_mask;
  for (std::size_t before = 0; before < lanes.outer && lanes.length > 0 && !of_mask; ++before) {
    const std::size_t first = before * lanes.length * lanes.inner;
    if (lanes.inner == 1) {
      if (before % block_size == 0) check_interrupt();
      totals[before] = combine(operation, identity, fold_halves(operation, first, lanes.length, view));
      continue;
    }
    for (std::size_t after = 0; after < lanes.inner; after += block_size) {
      const std::span strip(&totals[before * lanes.inner + after], std::min(block_size, lanes.inner - after));
      fold_rows(operation, identity, array, first + after, lanes.inner, lanes.length, strip);
    }
  }
  Array result(axis ? without_axis(array.shape(), *axis) : Shape{}, std::move(totals));
  if (gives_boolean(operation)) return result.marked_boolean(true);
  return result;
}

}  // namespace

double fold(Operation operation, std::span<const double> values) {
  if (values.size() > block_size) {
    return fold_halves(operation, 0, values.size(),
                       [&](std::size_t first, std::size_t count) { return values.subspan(first, count); });
  }
  double result = unknown;
  using enum Operation;
  as_constant<add, multiply, minimum, maximum, logical_and, logical_or>(operation, [&](auto known) {
    // Every 32nd element goes to the same total, whatever the width of the vectors. Then halves are combined.
    static constexpr std::size_t width = 32;
    std::array<double, width> totals;
    if (values.size() < width) {
      std::ranges::copy(values, totals.begin());
      for (std::size_t left = values.size(); left > 1; left -= left / 2)
        for (std::size_t i = 0; i < left / 2; ++i) totals[i] = combine(known, totals[i], totals[left - left / 2 + i]);
      result = totals[0];
      return;
    }
    result = in_vectors([=](auto) {
      std::array<double, width> own;
      std::copy_n(values.data(), width, own.data());
      std::size_t first = width;
      for (; first + width <= values.size(); first += width) {
#pragma GCC unroll width
        for (std::size_t i = 0; i < width; ++i) own[i] = combine(known, own[i], values[first + i]);
      }
#pragma GCC unroll 5
      for (std::size_t half = width / 2; half > 0; half /= 2) {
#pragma GCC unroll 16
        for (std::size_t i = 0; i < half; ++i) own[i] = combine(known, own[i], own[half + i]);
      }
      for (; first < values.size(); ++first) own[0] = combine(known, own[0], values[first]);
      return own[0];
    });
  });
  return result;
}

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

Array reduce_lanes(const Array& array, Axis axis, const std::function<double(std::span<const double>)>& function) {
  const Lanes lanes(array, axis);
  std::vector<double> results(lanes.outer * lanes.inner);
  lanes.for_each(array, [&](const double* values, std::size_t count, std::size_t before, std::size_t after) {
    for (std::size_t lane = 0; lane < count; ++lane)
      results[before * lanes.inner + after + lane] = function({values + lane * lanes.length, lanes.length});
  });
  return {axis ? without_axis(array.shape(), *axis) : Shape{}, std::move(results)};
}

Array transform_lanes(const Array& array, Axis axis, const std::function<void(std::span<double>)>& function) {
  const Lanes lanes(array, axis);
  Shape shape = axis ? array.shape() : Shape{array.size()};
  if (lanes.inner == 1) {
    Array result = rewrite_blocks(array, [](std::span<double>) {}).reshaped(std::move(shape));
    const std::span values = result.own_values();
    for (std::size_t first = 0; first < values.size(); first += lanes.length) {
      check_interrupt();
      function(values.subspan(first, lanes.length));
    }
    return result;
  }
  Array result = Array::unwritten(std::move(shape));
  const std::span results = result.own_values();
  std::vector<double> changed;
  lanes.for_each(array, [&](const double* values, std::size_t count, std::size_t before, std::size_t after) {
    changed.assign(values, values + count * lanes.length);
    for (std::size_t lane = 0; lane < count; ++lane)
      function(std::span(changed).subspan(lane * lanes.length, lanes.length));
    for (std::size_t i = 0; i < lanes.length; ++i) {
      double* row = &results[(before * lanes.length + i) * lanes.inner + after];
      for (std::size_t lane = 0; lane < count; ++lane) row[lane] = changed[lane * lanes.length + i];
    }
  });
  return result;
}

}  // namespace nnp
