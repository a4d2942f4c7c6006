#include "runtime/array/product.h"

#include <algorithm>
#include <cstring>

#include "compiler/diagnostics/error.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// A tile of sums fills the vector registers, and a block of the right operand fits the cache.
constexpr std::size_t tile_rows = 6;
constexpr std::size_t block_rows = 64 * tile_rows;
constexpr std::size_t block_columns = 256;
constexpr std::size_t block_depth = 192;
constexpr std::size_t min_parallel_work = 1 << 22;

std::size_t count_of(std::size_t total, std::size_t part) { return (total + part - 1) / part; }

template <std::size_t lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(double))]] = double;
};

template <>
struct VectorOf<1> {
  using Type = double;
};

// Adds to a strip of sums that is `rows` high, in tiles as wide as fit, and then in narrower ones.
template <std::size_t rows, std::size_t vectors, std::size_t lanes>
[[gnu::always_inline]] inline void add_tiles(Rows<double> sums, Rows<const double> left, Rows<const double> right,
                                             std::size_t depth, std::size_t column, std::size_t columns) {
  using Vector = VectorOf<lanes>::Type;
  for (; column + vectors * lanes <= columns; column += vectors * lanes) {
    Vector tile[rows * vectors];
#pragma GCC unroll 24
    for (std::size_t i = 0; i < rows * vectors; ++i)
      std::memcpy(&tile[i], sums[i / vectors] + column + i % vectors * lanes, sizeof(Vector));
    for (std::size_t k = 0; k < depth; ++k) {
      Vector terms[vectors];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < vectors; ++i) std::memcpy(&terms[i], right[k] + column + i * lanes, sizeof(Vector));
#pragma GCC unroll 24
      for (std::size_t i = 0; i < rows * vectors; ++i) tile[i] += left[i / vectors][k] * terms[i % vectors];
    }
#pragma GCC unroll 24
    for (std::size_t i = 0; i < rows * vectors; ++i)
      std::memcpy(sums[i / vectors] + column + i % vectors * lanes, &tile[i], sizeof(Vector));
  }
  if constexpr (vectors * lanes > 1)
    add_tiles<rows, 1, (vectors > 1 ? lanes : lanes / 2)>(sums, left, right, depth, column, columns);
}

// Every 16th term goes to the same partial sum, whatever the width of the vectors.
[[gnu::always_inline]] inline double dot_product(std::span<const double> a, const double* b) {
  using Vector = VectorOf<8>::Type;
  Vector sums[2] = {};
  std::size_t next = 0;
  for (; next + 16 <= a.size(); next += 16) {
    for (std::size_t half = 0; half < 2; ++half) {
      Vector x;
      Vector y;
      std::memcpy(&x, &a[next + 8 * half], sizeof x);
      std::memcpy(&y, b + next + 8 * half, sizeof y);
      sums[half] += x * y;
    }
  }
  const Vector both = sums[0] + sums[1];
  double total = ((both[0] + both[4]) + (both[2] + both[6])) + ((both[1] + both[5]) + (both[3] + both[7]));
  for (; next < a.size(); ++next) total += a[next] * b[next];
  return total;
}

// A rectangle of an operand as doubles: where it lies, or if it is bytes or `packs`, in the buffer.
Rows<const double> load_rows(const Array& source, std::size_t first, std::size_t stride, std::size_t rows,
                             std::size_t columns, bool packs, std::vector<double>& buffer) {
  if (!source.palette() && !packs) return {&source.values()[first], stride};
  // Rows start on cache lines, and an odd number of lines apart, so that they fall in different sets.
  constexpr std::size_t line = 8;
  const std::size_t width = (count_of(columns, line) | 1) * line;
  buffer.resize(std::max(buffer.size(), rows * width + line));
  double* const start = buffer.data() + (-reinterpret_cast<std::uintptr_t>(buffer.data()) / sizeof(double)) % line;
  for (std::size_t row = 0; row < rows; ++row) source.copy_to(first + row * stride, {start + row * width, columns});
  return {start, width};
}

// One task: the part of the result that has these rows and columns of one of its matrices.
struct ProductBlock {
  const Array& left;
  const Array& right;
  const ProductPlan& plan;
  std::size_t left_first;
  std::size_t right_first;
  std::size_t rows;
  std::size_t columns;
  Rows<double> sums;

  void by_column() const {
    std::array<double, block_size> row_buffer;
    std::array<double, block_size> column_buffer;
    for (std::size_t k = 0; k < plan.depth; k += block_size) {
      check_interrupt();
      const std::size_t depth = std::min(block_size, plan.depth - k);
      const double* column = view_of(right, right_first + k, depth, column_buffer.data()).data();
      in_vectors([&, depth, column](auto) {
        for (std::size_t row = 0; row < rows; ++row)
          *sums[row] += dot_product(view_of(left, left_first + row * plan.depth + k, depth, row_buffer.data()), column);
      });
    }
  }

  // Below `diagonal` rows of the block, each row may leave out one more of its first columns.
  void by_tiles(std::ptrdiff_t diagonal) const {
    // Few rows read the right operand only once, so they follow it as it lies.
    const std::size_t step = rows < tile_rows ? 8 : block_depth;
    const bool packs = rows > 4 * tile_rows;
    std::vector<double> left_buffer;
    std::vector<double> right_buffer;
    for (std::size_t k = 0; k < plan.depth; k += step) {
      check_interrupt();
      const std::size_t depth = std::min(step, plan.depth - k);
      const auto terms =
          load_rows(right, right_first + k * plan.columns, plan.columns, depth, columns, packs, right_buffer);
      for (std::size_t row = 0; row < rows; row += tile_rows) {
        const std::size_t height = std::min(tile_rows, rows - row);
        const std::size_t skipped = std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(row) - diagonal, 0) / 32 * 32;
        if (skipped >= columns) break;
        const auto factors =
            load_rows(left, left_first + row * plan.depth + k, plan.depth, height, depth, false, left_buffer);
        add_product(sums.from(row, skipped), factors, terms.from(0, skipped), height, depth, columns - skipped);
      }
    }
  }
};

// Such a product is symmetric, as in Hebb's rule and in covariances, so half of it is enough.
bool are_transposes(const Array& left, const Array& right, const ProductPlan& plan) {
  if (left.rank() != 2 || right.rank() != 2 || plan.rows != plan.columns || plan.rows <= 64) return false;
  for (std::size_t k = 0; k < plan.depth; ++k) {
    check_interrupt();
    for (std::size_t i = 0; i < plan.rows; ++i)
      if (left[i * plan.depth + k] != right[k * plan.rows + i]) return false;
  }
  return true;
}

// Copies the upper triangle to the lower, in strips that stay in the cache.
void mirror(std::span<double> matrix, std::size_t side) {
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
  const auto matrices = [&](const Shape& shape) {
    return plan.shape.empty() ? Shape{0} : broadcasting(leading_axes(shape), plan.shape).positions();
  };
  plan.left_matrices = matrices(left);
  plan.right_matrices = matrices(right);
  if (left.size() > 1) plan.shape.push_back(plan.rows = left[left.size() - 2]);
  if (right.size() > 1) plan.shape.push_back(plan.columns = right.back());
  return plan;
}

void add_product(Rows<double> sums, Rows<const double> left, Rows<const double> right, std::size_t rows,
                 std::size_t depth, std::size_t columns) {
  in_vectors([=](auto lanes) {
    constexpr std::size_t vectors = decltype(lanes)::value == 8 ? 4 : 2;  // AVX-512 has twice the registers
    std::size_t row = 0;
    for (; row + tile_rows <= rows; row += tile_rows)
      add_tiles<tile_rows, vectors, decltype(lanes)::value>(sums.from(row, 0), left.from(row, 0), right, depth, 0,
                                                            columns);
    for (; row < rows; ++row)
      add_tiles<1, 4, decltype(lanes)::value>(sums.from(row, 0), left.from(row, 0), right, depth, 0, columns);
  });
}

Array matmul(const Context& context, const Array& left, const Array& right) {
  ProductPlan plan = plan_product(left.shape(), right.shape());
  Array product = Array::unwritten(std::move(plan.shape));
  const std::span result = product.own_values();
  std::ranges::fill(result, 0);
  const std::size_t width = plan.rows < tile_rows ? 8 * block_columns : block_columns;
  const std::size_t down = count_of(plan.rows, block_rows);
  const std::size_t across = count_of(plan.columns, width);
  const std::size_t blocks = plan.left_matrices.size() * down * across;
  const bool symmetric = are_transposes(left, right, plan);
  const auto task = [&](std::size_t number, std::size_t /*worker*/) {
    const std::size_t matrix = number / across / down;
    const std::size_t row = number / across % down * block_rows;
    const std::size_t column = number % across * width;
    if (symmetric && column + width <= row) return;
    const ProductBlock block{left,
                             right,
                             plan,
                             (plan.left_matrices[matrix] * plan.rows + row) * plan.depth,
                             plan.right_matrices[matrix] * plan.depth * plan.columns + column,
                             std::min(block_rows, plan.rows - row),
                             std::min(width, plan.columns - column),
                             {&result[(matrix * plan.rows + row) * plan.columns + column], plan.columns}};
    plan.columns == 1 ? block.by_column()
                      : block.by_tiles(static_cast<std::ptrdiff_t>(symmetric ? column - row : block_rows));
  };
  if (result.size() * plan.depth >= min_parallel_work)
    parallel_for(context, blocks, task);
  else
    for (std::size_t block = 0; block < blocks; ++block) task(block, 0);
  if (symmetric) mirror(result, plan.rows);
  return product;
}

}  // namespace nnp
