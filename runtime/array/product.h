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

// A rectangle within a row-major matrix.
template <typename T>
struct Rows {
  T* first = nullptr;
  std::size_t stride = 0;

  T* operator[](std::size_t row) const { return first + row * stride; }
  Rows from(std::size_t row, std::size_t column) const { return {first + row * stride + column, stride}; }
};

// sums += left @ right, term by term in index order. It is quickest while `right` fits the cache.
void add_product(Rows<double> sums, Rows<const double> left, Rows<const double> right, std::size_t rows,
                 std::size_t depth, std::size_t columns);

// The order of each sum is fixed, so neither the CPU nor the threads change a bit, and transpose(x) @ x is exactly
// symmetric. It is index order, unless `right` is a single column.
Array matmul(const Context& context, const Array& left, const Array& right);

}  // namespace nnp
