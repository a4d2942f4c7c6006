#pragma once

#include "runtime/base/array.h"

namespace nnp {

// Each takes one matrix of finite numbers.

void check_square(const Array& matrix);
// Fails if the matrix is singular, up to rounding.
Array inverse(const Array& matrix);
// Moore and Penrose's.
Array pseudo_inverse(const Array& matrix);
double determinant(const Array& matrix);
std::size_t matrix_rank(const Array& matrix);

struct Eigensystem {
  Array values;   // rising
  Array vectors;  // a column for each value
};

Eigensystem symmetric_eigensystem(const Array& matrix);

}  // namespace nnp
