#pragma once

#include <cmath>

#include "runtime/array/functions.h"
#include "runtime/base/array.h"

namespace nnp {

// `?` passes through all of these, so `ratings >= 4` keeps the gaps. Only `false and ?` and `true or ?` are known.
enum class Operation {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,  // takes the divisor's sign
  power,
  minimum,
  maximum,
  // The rest give booleans: 0, 1 or `?`. In logic any number but 0 is true.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  logical_and,
  logical_or,
};

inline bool gives_boolean(Operation operation) { return operation >= Operation::equal; }

// Neither 0 nor `?`.
inline bool is_true(double value) { return value > 0 || value < 0; }

double modulo(double left, double right);
double floor_divide(double left, double right);

// Always inlined, so that a loop with a known operation becomes vector code.
[[gnu::always_inline]] inline double combine(Operation operation, double a, double b) {
  const auto unless_unknown = [=](double result) { return std::isunordered(a, b) ? unknown : result; };
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::floor_divide:
      return floor_divide(a, b);
    case Operation::modulo:
      return modulo(a, b);
    case Operation::power:
      return elementary::power(a, b);
    case Operation::minimum:
      return unless_unknown(b < a ? b : a);
    case Operation::maximum:
      return unless_unknown(a < b ? b : a);
    case Operation::equal:
      return unless_unknown(a == b);
    case Operation::not_equal:
      return unless_unknown(a != b);
    case Operation::less:
      return unless_unknown(a < b);
    case Operation::less_equal:
      return unless_unknown(a <= b);
    case Operation::greater:
      return unless_unknown(a > b);
    case Operation::greater_equal:
      return unless_unknown(a >= b);
    case Operation::logical_and:
      return a == 0 || b == 0 ? 0 : unless_unknown(1);
    case Operation::logical_or:
      return is_true(a) || is_true(b) ? 1 : unless_unknown(0);
  }
  return unknown;
}

// Calls use(operation) with a constant in its place, if it is one of those listed. Gives whether it is.
template <Operation... listed, typename Use>
bool as_constant(Operation operation, Use use) {
  return ((operation == listed && (use(std::integral_constant<Operation, listed>{}), true)) || ...);
}

// The results may take the place of the left operands.
void combine_into(std::span<double> out, Operation operation, const double* left, const double* right);
// Overwrites the left operand, where that is quick and needs no new memory. Gives whether it was done.
bool combine_in_place(Operation operation, Array& left, const Array& right);
// Broadcasts the operands. scalar_array() makes one of a number.
Array combine(Operation operation, const Array& left, const Array& right);
// The same with a function that writes a block of results, given the operands of each.
Array combine(const Array& left, const Array& right, bool few_values,
              const std::function<void(std::span<double>, const double*, const double*)>& function);

// The functions must be pure, and may be given values that no element has.
Array map_blocks(const Array& array, const std::function<void(std::span<double>)>& function);
Array map_elements(const Array& array, const std::function<double(double)>& function);

// A mask has the bytes 0 for false, 1 for true and 2 for `?`, so it is read without its palette.
bool is_mask(const Array& array);
Array as_mask(const Array& array);
std::size_t count_true(std::span<const std::uint8_t> truths);
Array are_known(const Array& array);

Array negate(const Array& array);
Array logical_not(const Array& array);

// Broadcasts all three. An unknown condition gives `?`.
Array where(const Array& condition, const Array& if_true, const Array& if_false);

}  // namespace nnp
