#pragma once

#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp {

// The sizes in left @ right, which multiplies [rows, depth] by [depth, columns] once for each pair of matrices.
struct ProductPlan {
  Shape shape;  // of the result; empty for two vectors
  std::size_t rows = 1;
  std::size_t depth = 1;
  std::size_t columns = 1;
  // Which matrix of each operand makes each of the result's: leading axes broadcast.
  std::vector<std::size_t> left_matrices;
  std::vector<std::size_t> right_matrices;
};

ProductPlan plan_product(const Shape& left, const Shape& right);

// Each sum is taken in index order, so neither the CPU nor the threads change a bit, and transpose(x) @ x is
// exactly symmetric.
Array matmul(const Context& context, const Array& left, const Array& right);

}  // namespace nnp
