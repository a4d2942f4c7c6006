#include "runtime/array/elementwise.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

constexpr std::uint8_t unknown_truth = 2;
// For work that needs no buffer.
constexpr std::size_t long_step = 64 * block_size;

// An operand, read block by block as if it had the result's shape.
class Operand {
 public:
  Operand(const Array& array, const Shape& shape) : array_(array) {
    const std::size_t count = element_count(shape);
    if (array.size() == 1) {
      tabulate_in_vectors(block_.data(), std::min(count, block_size), [only = array[0]](std::size_t) { return only; });
    } else if (array.size() != count) {
      cursor_.emplace(broadcasting(array.shape(), shape));
    }
  }

  const double* next(std::size_t count) {
    if (cursor_) return cursor_->view(array_, {block_.data(), count}).data();
    if (array_.size() == 1) return block_.data();
    return view_of(array_, std::exchange(done_, done_ + count), count, block_.data()).data();
  }

 private:
  const Array& array_;
  std::optional<SelectionCursor> cursor_;
  std::size_t done_ = 0;
  alignas(64) std::array<double, block_size> block_;
};

bool is_compact(const Array& array) { return array.palette() && array.size() >= min_compact_size; }

// Whether broadcasting against `other` leaves the array's shape as it is, and needs no cursor.
bool covers(const Array& array, const Array& other) {
  return other.size() == 1 ? other.rank() <= array.rank() : other.shape() == array.shape();
}

// `fill` is given the position of each block's first element too.
Array generate_mask(Shape shape, std::size_t step,
                    const std::function<void(std::size_t, std::span<std::uint8_t>)>& fill) {
  Array mask = Array::unwritten(std::move(shape), {0, 1, unknown});
  const std::span bytes = mask.own_bytes();
  for (std::size_t first = 0; first < bytes.size(); first += step) {
    check_interrupt();
    fill(first, bytes.subspan(first, std::min(step, bytes.size() - first)));
  }
  return mask.marked_boolean(true);
}

Array compare(Operation operation, const Array& left, const Array& right, const Shape& shape) {
  Operand first(left, shape);
  Operand second(right, shape);
  return generate_mask(shape, block_size, [&](std::size_t, std::span<std::uint8_t> out) {
    const double* a = first.next(out.size());
    const double* b = second.next(out.size());
    using enum Operation;
    as_constant<equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or>(
        operation, [&](auto known) {
          tabulate_in_vectors(out.data(), out.size(), [=](std::size_t i) -> std::uint8_t {
            const double truth = combine(known, a[i], b[i]);
            return std::isnan(truth) ? unknown_truth : truth != 0;
          });
        });
  });
}

// One operand that has the deciding value settles the result, and otherwise one `?` makes it unknown.
Array join_masks(const Array& left, const Array& right, std::uint8_t deciding) {
  return generate_mask(left.shape(), long_step, [&](std::size_t first, std::span<std::uint8_t> out) {
    tabulate_in_vectors(out.data(), out.size(),
                        [=, a = &left.bytes()[first], b = &right.bytes()[first]](std::size_t i) {
                          const std::uint8_t x = a[i];
                          const std::uint8_t y = b[i];
                          return x == deciding || y == deciding ? deciding : std::max(x, y);
                        });
  });
}

template <typename Pair>
void tabulate_pairs(std::span<double> out, const double* left, const double* right, Pair pair) {
  // The compiler takes any overlap for one that rules out vectors, unless it sees that the places are the same.
  if (out.data() != left)
    return tabulate_in_vectors(out.data(), out.size(), [=](std::size_t i) { return pair(left[i], right[i]); });
  in_vectors([=](auto) {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = pair(out[i], right[i]);
  });
}

// Whole numbers divide many times faster than fmod does.
bool divide_as_integers(double left, double right) {
  const auto is_whole = [](double x) {
    return std::abs(x) < 0x1p62 && static_cast<double>(static_cast<std::int64_t>(x)) == x;
  };
  return is_whole(left) && is_whole(right) && right != 0;
}

// Gives whether all are whole numbers so small that this is exact. If not, it writes nothing.
bool take_whole_remainders(std::span<double> out, const double* left, const double* right) {
  const std::size_t odd_ones = in_vectors([=](auto) {
    const auto is_odd_one = [](double x) -> std::size_t { return !(std::abs(x) < 0x1p51) + (std::floor(x) != x); };
    std::size_t count = 0;
    for (std::size_t i = 0; i < out.size(); ++i) count += is_odd_one(left[i]) + is_odd_one(right[i]) + (right[i] == 0);
    return count;
  });
  if (odd_ones == 0) tabulate_pairs(out, left, right, [](double a, double b) { return a - std::floor(a / b) * b; });
  return odd_ones == 0;
}

}  // namespace

double modulo(double left, double right) {
  const double remainder = divide_as_integers(left, right)
                               ? static_cast<double>(static_cast<std::int64_t>(left) % static_cast<std::int64_t>(right))
                               : std::fmod(left, right);
  if (remainder == 0) return 0;
  return (remainder < 0) == (right < 0) ? remainder : remainder + right;
}

double floor_divide(double left, double right) {
  const double quotient = left / right;
  // Rounding can carry a quotient up to a whole number, but never past one.
  const double below = std::floor(quotient);
  if (below != quotient || right == 0 || !std::isfinite(left) || !std::isfinite(right)) return below;
  return std::round((left - modulo(left, right)) / right);
}

void combine_into(std::span<double> out, Operation operation, const double* left, const double* right) {
  using enum Operation;
  if (operation == power) return elementary::power(out, left, right);
  const bool is_done =
      as_constant<add, subtract, multiply, divide, minimum, maximum, equal, not_equal, less, less_equal, greater,
                  greater_equal, logical_and, logical_or>(operation, [&](auto known) {
        tabulate_pairs(out, left, right, [known](double a, double b) { return combine(known, a, b); });
      });
  if (is_done || (operation == modulo && take_whole_remainders(out, left, right))) return;
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = combine(operation, left[i], right[i]);
}

bool combine_in_place(Operation operation, Array& left, const Array& right) {
  const bool is_quick =
      operation <= Operation::divide || operation == Operation::minimum || operation == Operation::maximum;
  if (!is_quick || !left.owns_values() || left.is_boolean() || !covers(left, right)) return false;
  // Ctrl-C waits, as it would leave the array half changed.
  const std::span<double> values = left.own_values();
  Operand second(right, left.shape());
  for (std::size_t first = 0; first < values.size(); first += block_size) {
    const std::size_t count = std::min(block_size, values.size() - first);
    combine_into(values.subspan(first, count), operation, &values[first], second.next(count));
  }
  return true;
}

Array combine(const Array& left, const Array& right, bool few_values,
              const std::function<void(std::span<double>, const double*, const double*)>& function) {
  Shape shape = broadcast_shapes(left.shape(), right.shape());
  Operand first(left, shape);
  Operand second(right, shape);
  return generate_array(std::move(shape), few_values, [&](std::span<double> block) {
    function(block, first.next(block.size()), second.next(block.size()));
  });
}

Array combine(Operation operation, const Array& left, const Array& right) {
  const bool is_boolean = gives_boolean(operation);
  if ((is_compact(left) && right.size() == 1) || (is_compact(right) && left.size() == 1)) {
    const bool is_left = right.size() == 1;
    Array::Palette only;
    only.fill((is_left ? right : left)[0]);
    const Array mapped = map_blocks(is_left ? left : right, [&](std::span<double> block) {
      combine_into(block, operation, is_left ? block.data() : only.data(), is_left ? only.data() : block.data());
    });
    return mapped.reshaped(broadcast_shapes(left.shape(), right.shape())).marked_boolean(is_boolean);
  }
  if (operation >= Operation::logical_and && is_compact(left) && is_compact(right) && covers(left, right))
    return join_masks(as_mask(left), as_mask(right), operation == Operation::logical_or);
  if (is_boolean) {
    const Shape shape = broadcast_shapes(left.shape(), right.shape());
    if (element_count(shape) >= min_compact_size) return compare(operation, left, right, shape);
  }
  if (operation == Operation::power && right.rank() == 0 && right[0] == 2)
    return combine(Operation::multiply, left, left);
  Array result = combine(
      left, right, has_few_values(left) && has_few_values(right),
      [operation](std::span<double> out, const double* a, const double* b) { combine_into(out, operation, a, b); });
  if (is_boolean) return result.marked_boolean(true);
  return result;
}

Array map_blocks(const Array& array, const std::function<void(std::span<double>)>& function) {
  if (!is_compact(array)) return rewrite_blocks(array, function);
  Array::Palette palette = *array.palette();
  function(palette);
  return array.with_palette(palette);
}

Array map_elements(const Array& array, const std::function<double(double)>& function) {
  return map_blocks(array, [&](std::span<double> block) {
    for (double& value : block) value = function(value);
  });
}

bool is_mask(const Array& array) {
  const Array::Palette* palette = array.palette();
  if (!palette || (*palette)[0] != 0 || (*palette)[1] != 1) return false;
  const std::uint8_t highest = in_vectors([bytes = array.bytes()](auto) {
    std::uint8_t most = 0;
    for (const std::uint8_t byte : bytes) most = std::max(most, byte);
    return most;
  });
  return highest <= (std::isnan((*palette)[unknown_truth]) ? unknown_truth : 1);
}

Array as_mask(const Array& array) {
  return is_mask(array) ? array : compare(Operation::not_equal, array, scalar_array(0), array.shape());
}

std::size_t count_true(std::span<const std::uint8_t> truths) {
  return in_vectors([=](auto) {
    std::uint32_t count = 0;
    for (const std::uint8_t truth : truths) count += truth & 1;
    return count;
  });
}

Array are_known(const Array& array) {
  if (has_few_values(array)) return map_elements(array, [](double x) { return !std::isnan(x); }).marked_boolean(true);
  return generate_mask(array.shape(), long_step, [&](std::size_t first, std::span<std::uint8_t> out) {
    tabulate_in_vectors(out.data(), out.size(),
                        [x = &array.values()[first]](std::size_t i) { return !std::isnan(x[i]); });
  });
}

Array negate(const Array& array) { return combine(Operation::subtract, scalar_array(0), array); }

Array logical_not(const Array& array) {
  if (!is_mask(array)) return combine(Operation::equal, array, scalar_array(0));
  return generate_mask(array.shape(), long_step, [&](std::size_t first, std::span<std::uint8_t> out) {
    tabulate_in_vectors(out.data(), out.size(), [truths = &array.bytes()[first]](std::size_t i) -> std::uint8_t {
      return truths[i] == unknown_truth ? unknown_truth : truths[i] ^ 1;
    });
  });
}

Array where(const Array& condition, const Array& if_true, const Array& if_false) {
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(if_true.shape(), if_false.shape()));
  Operand test(condition, shape);
  const bool reads_bytes = condition.shape() == shape && is_mask(condition);
  const std::uint8_t* next_byte = reads_bytes ? condition.bytes().data() : nullptr;
  Operand first(if_true, shape);
  Operand second(if_false, shape);
  const auto choose = [&](std::span<double> block) {
    const double* yes = first.next(block.size());
    const double* no = second.next(block.size());
    const auto by = [&](const auto* truths, auto is_unknown) {
      tabulate_in_vectors(block.data(), block.size(), [=](std::size_t i) {
        const double a = yes[i];
        const double b = no[i];
        return is_unknown(truths[i]) ? unknown : truths[i] != 0 ? a : b;
      });
    };
    if (!reads_bytes) return by(test.next(block.size()), [](double truth) { return std::isnan(truth); });
    by(std::exchange(next_byte, next_byte + block.size()), [](std::uint8_t truth) { return truth == unknown_truth; });
  };
  return generate_array(shape, has_few_values(if_true) && has_few_values(if_false), choose)
      .marked_boolean(if_true.is_boolean() && if_false.is_boolean());
}

}  // namespace nnp
