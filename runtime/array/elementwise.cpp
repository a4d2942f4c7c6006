#include "runtime/array/elementwise.h"

#include <cmath>

#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"

namespace nnp {
namespace {

double modulo(double left, double right) {
  const double remainder = std::fmod(left, right);
  if (remainder == 0) return 0;
  return (remainder < 0) == (right < 0) ? remainder : remainder + right;
}

double floor_divide(double left, double right) {
  if (right == 0 || !std::isfinite(left) || !std::isfinite(right)) return std::floor(left / right);
  return std::round((left - modulo(left, right)) / right);
}

double unless_unknown(double left, double right, double result) {
  return std::isunordered(left, right) ? unknown : result;
}

// An operand, read block by block as if it had the result's shape.
class Operand {
 public:
  Operand(const Array& array, const Shape& shape) : array_(array), cursor_(broadcasting(array.shape(), shape)) {}

  void read(std::span<double> out) { cursor_.read(array_, out); }

  const double* next(std::size_t count) {
    read({block_.data(), count});
    return block_.data();
  }

 private:
  const Array& array_;
  SelectionCursor cursor_;
  std::array<double, block_size> block_;
};

bool is_compact(const Array& array) { return array.palette() && array.size() >= min_compact_size; }

Array combine_numbers(Operation operation, const Array& left, const Array& right) {
  const Shape shape = broadcast_shapes(left.shape(), right.shape());
  if (is_compact(left) && right.size() == 1)
    return left.map([&](double value) { return combine(operation, value, right[0]); }).reshaped(shape);
  if (is_compact(right) && left.size() == 1)
    return right.map([&](double value) { return combine(operation, left[0], value); }).reshaped(shape);

  Operand first(left, shape);
  Operand second(right, shape);
  const bool few_values = gives_boolean(operation) || (has_few_values(left) && has_few_values(right));
  return generate_array(shape, few_values, [&](std::span<double> block) {
    first.read(block);
    combine_in_place(operation, block, second.next(block.size()));
  });
}

}  // namespace

void combine_in_place(Operation operation, std::span<double> left, const double* right) {
  const auto each = [&](auto function) {
    for (std::size_t i = 0; i < left.size(); ++i) left[i] = function(left[i], right[i]);
  };
  switch (operation) {
    case Operation::add:
      return each(std::plus{});
    case Operation::subtract:
      return each(std::minus{});
    case Operation::multiply:
      return each(std::multiplies{});
    case Operation::divide:
      return each(std::divides{});
    case Operation::floor_divide:
      return each(floor_divide);
    case Operation::modulo:
      return each(modulo);
    case Operation::power:
      return each([](double a, double b) { return b == 2 ? a * a : unless_unknown(a, b, std::pow(a, b)); });
    case Operation::minimum:
      return each([](double a, double b) { return unless_unknown(a, b, std::min(a, b)); });
    case Operation::maximum:
      return each([](double a, double b) { return unless_unknown(a, b, std::max(a, b)); });
    case Operation::equal:
      return each([](double a, double b) { return unless_unknown(a, b, a == b); });
    case Operation::not_equal:
      return each([](double a, double b) { return unless_unknown(a, b, a != b); });
    case Operation::less:
      return each([](double a, double b) { return unless_unknown(a, b, a < b); });
    case Operation::less_equal:
      return each([](double a, double b) { return unless_unknown(a, b, a <= b); });
    case Operation::greater:
      return each([](double a, double b) { return unless_unknown(a, b, a > b); });
    case Operation::greater_equal:
      return each([](double a, double b) { return unless_unknown(a, b, a >= b); });
    case Operation::logical_and:
      return each([](double a, double b) { return a == 0 || b == 0 ? 0 : unless_unknown(a, b, 1); });
    case Operation::logical_or:
      return each([](double a, double b) { return is_true(a) || is_true(b) ? 1 : unless_unknown(a, b, 0); });
  }
}

double combine(Operation operation, double left, double right) {
  combine_in_place(operation, {&left, 1}, &right);
  return left;
}

Array combine(Operation operation, const Array& left, const Array& right) {
  return combine_numbers(operation, left, right).marked_boolean(gives_boolean(operation));
}

Array map_elements(const Array& array, const std::function<double(double)>& function) {
  if (is_compact(array)) return array.map(function);
  std::size_t next = 0;
  return generate_array(array.shape(), false, [&](std::span<double> block) {
    for (double& value : block) value = function(array[next++]);
  });
}

Array negate(const Array& array) { return combine(Operation::subtract, scalar_array(0), array); }

Array logical_not(const Array& array) { return combine(Operation::equal, array, scalar_array(0)); }

Array where(const Array& condition, const Array& if_true, const Array& if_false) {
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(if_true.shape(), if_false.shape()));
  Operand test(condition, shape);
  Operand first(if_true, shape);
  Operand second(if_false, shape);
  const auto choose = [&](std::span<double> block) {
    test.read(block);
    const double* yes = first.next(block.size());
    const double* no = second.next(block.size());
    for (std::size_t i = 0; i < block.size(); ++i)
      if (!std::isnan(block[i])) block[i] = block[i] != 0 ? yes[i] : no[i];
  };
  return generate_array(shape, has_few_values(if_true) && has_few_values(if_false), choose)
      .marked_boolean(if_true.is_boolean() && if_false.is_boolean());
}

}  // namespace nnp
