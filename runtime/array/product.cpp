#include "runtime/array/product.h"

#include <algorithm>
#include <cstring>

#include "compiler/diagnostics/error.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// A tile of sums fills the vector registers, and a block of each operand fits the cache.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_columns = 8;
constexpr std::size_t block_rows = 32 * tile_rows;
constexpr std::size_t block_columns = 32 * tile_columns;
constexpr std::size_t block_depth = 192;
constexpr std::size_t min_parallel_work = 1 << 22;

using TileRow = double __attribute__((vector_size(tile_columns * sizeof(double))));

std::size_t count_of(std::size_t total, std::size_t part) { return (total + part - 1) / part; }

// A rectangle of one of an operand's matrices, as doubles, with zeros to fill the last tiles.
struct Block {
  void clear(std::size_t rows, std::size_t columns) {
    stride = count_of(columns, tile_columns) * tile_columns + tile_columns;  // off the cache's set boundaries
    values.assign(count_of(rows, tile_rows) * tile_rows * stride, 0);
  }

  void load(const Array& source, std::size_t first, std::size_t source_stride, std::size_t rows, std::size_t columns) {
    clear(rows, columns);
    for (std::size_t row = 0; row < rows; ++row)
      source.copy_to(first + row * source_stride, {&values[row * stride], columns});
  }

  std::vector<double> values;
  std::size_t stride = 0;
};

#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void add_product(const Block& left, const Block& right, std::size_t depth, std::size_t rows, std::size_t columns,
                 Block& sums) {
  for (std::size_t column = 0; column < columns; column += tile_columns) {
    for (std::size_t row = 0; row < rows; row += tile_rows) {
      double* const corner = &sums.values[row * sums.stride + column];
      const double* const factors = &left.values[row * left.stride];
      TileRow tile[tile_rows];
      for (std::size_t i = 0; i < tile_rows; ++i) std::memcpy(&tile[i], corner + i * sums.stride, sizeof(TileRow));
      for (std::size_t k = 0; k < depth; ++k) {
        TileRow terms;
        std::memcpy(&terms, &right.values[k * right.stride + column], sizeof terms);
#pragma GCC unroll tile_rows
        for (std::size_t i = 0; i < tile_rows; ++i) tile[i] += factors[i * left.stride + k] * terms;
      }
      for (std::size_t i = 0; i < tile_rows; ++i) std::memcpy(corner + i * sums.stride, &tile[i], sizeof(TileRow));
    }
  }
}

// Works out the block of the result whose first element is at (matrix, row, column).
void multiply_block(const Array& left, const Array& right, const ProductPlan& plan, std::size_t matrix, std::size_t row,
                    std::size_t column, double* result) {
  const std::size_t rows = std::min(block_rows, plan.rows - row);
  const std::size_t columns = std::min(block_columns, plan.columns - column);
  const std::size_t left_first = (plan.left_matrices[matrix] * plan.rows + row) * plan.depth;
  const std::size_t right_first = plan.right_matrices[matrix] * plan.depth * plan.columns + column;
  Block left_block;
  Block right_block;
  Block sums;
  sums.clear(rows, columns);
  for (std::size_t k = 0; k < plan.depth; k += block_depth) {
    check_interrupt();
    const std::size_t depth = std::min(block_depth, plan.depth - k);
    left_block.load(left, left_first + k, plan.depth, rows, depth);
    right_block.load(right, right_first + k * plan.columns, plan.columns, depth, columns);
    add_product(left_block, right_block, depth, rows, columns, sums);
  }
  for (std::size_t i = 0; i < rows; ++i)
    std::copy_n(&sums.values[i * sums.stride], columns,
                result + (matrix * plan.rows + row + i) * plan.columns + column);
}

// Such a product is symmetric, as in Hebb's rule and in covariances, so half of it is enough.
bool are_transposes(const Array& left, const Array& right, const ProductPlan& plan) {
  if (left.rank() != 2 || right.rank() != 2 || plan.rows != plan.columns || plan.rows <= block_columns) return false;
  for (std::size_t k = 0; k < plan.depth; ++k) {
    check_interrupt();
    for (std::size_t i = 0; i < plan.rows; ++i)
      if (left[i * plan.depth + k] != right[k * plan.rows + i]) return false;
  }
  return true;
}

// Copies the upper triangle to the lower, in strips that stay in the cache.
void mirror(std::vector<double>& matrix, std::size_t side) {
  constexpr std::size_t strip = 8;
  for (std::size_t first = 0; first < side; first += strip)
    for (std::size_t row = first + 1; row < side; ++row)
      for (std::size_t column = first; column < std::min(first + strip, row); ++column)
        matrix[row * side + column] = matrix[column * side + row];
}

Shape leading_axes(const Shape& shape) { return {shape.begin(), shape.end() - std::min<std::size_t>(shape.size(), 2)}; }

}  // namespace

ProductPlan plan_product(const Shape& left, const Shape& right) {
  if (left.empty() || right.empty()) throw Error("`@` takes arrays").with_note("`*` multiplies by a number");
  ProductPlan plan{.depth = left.back()};
  const std::size_t right_depth = right[right.size() == 1 ? 0 : right.size() - 2];
  if (plan.depth != right_depth)
    fail("the shapes {} and {} do not multiply: {} columns meet {} rows", shape_text(left), shape_text(right),
         plan.depth, right_depth);
  plan.shape = broadcast_shapes(leading_axes(left), leading_axes(right));
  plan.left_matrices = broadcasting(leading_axes(left), plan.shape).positions();
  plan.right_matrices = broadcasting(leading_axes(right), plan.shape).positions();
  if (left.size() > 1) plan.shape.push_back(plan.rows = left[left.size() - 2]);
  if (right.size() > 1) plan.shape.push_back(plan.columns = right.back());
  return plan;
}

Array matmul(const Context& context, const Array& left, const Array& right) {
  const ProductPlan plan = plan_product(left.shape(), right.shape());
  std::vector<double> result = room_for(element_count(plan.shape));
  result.resize(element_count(plan.shape));
  const std::size_t down = count_of(plan.rows, block_rows);
  const std::size_t across = count_of(plan.columns, block_columns);
  const std::size_t blocks = plan.left_matrices.size() * down * across;
  const bool symmetric = are_transposes(left, right, plan);
  const auto task = [&](std::size_t block, std::size_t /*worker*/) {
    const std::size_t row = block / across % down * block_rows;
    const std::size_t column = block % across * block_columns;
    if (symmetric && column + block_columns <= row) return;
    multiply_block(left, right, plan, block / across / down, row, column, result.data());
  };
  if (result.size() * plan.depth >= min_parallel_work)
    parallel_for(context, blocks, task);
  else
    for (std::size_t block = 0; block < blocks; ++block) task(block, 0);
  if (symmetric) mirror(result, plan.rows);
  return {plan.shape, std::move(result)};
}

}  // namespace nnp
