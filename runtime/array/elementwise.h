#pragma once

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

double combine(Operation operation, double left, double right);
// Overwrites each left operand with its result.
void combine_in_place(Operation operation, std::span<double> left, const double* right);
// Broadcasts the operands. scalar_array() makes one of a number.
Array combine(Operation operation, const Array& left, const Array& right);

// Array::map, without the cost of a palette on a small array.
Array map_elements(const Array& array, const std::function<double(double)>& function);
Array negate(const Array& array);
Array logical_not(const Array& array);

// Broadcasts all three. An unknown condition gives `?`.
Array where(const Array& condition, const Array& if_true, const Array& if_false);

}  // namespace nnp
