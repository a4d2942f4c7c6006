#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/array/algebra.h"
#include "runtime/array/functions.h"
#include "runtime/array/product.h"
#include "runtime/array/reduce.h"
#include "runtime/array/vectors.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

// Gauss-Jordan elimination in place, with partial pivoting. It works on a panel of columns at a time, and applies
// all of the panel's steps to the rest of the matrix as one product.
class Elimination {
 public:
  // Without `inverts`, only what the pivots depend on is worked out.
  Elimination(const Array& matrix, bool inverts)
      : size_(matrix.shape()[0]), values_(matrix.to_vector()), inverts_(inverts) {
    for (std::size_t first = 0; first < size_ && !is_singular; first += width)
      eliminate(first, std::min(width, size_ - first));
  }

  // Of the rows' swaps, undone on the columns.
  std::vector<double> inverse() && {
    for (std::size_t row = 0; row < size_; ++row)
      for (std::size_t step = size_; step-- > 0;)
        std::swap(values_[row * size_ + step], values_[row * size_ + swaps_[step]]);
    return std::move(values_);
  }

  double determinant = 1;
  bool is_singular = false;

 private:
  static constexpr std::size_t width = 32;
  using PanelRow = std::array<double, width>;

  void eliminate(std::size_t first, std::size_t count) {
    check_interrupt();
    const Rows<double> matrix{values_.data(), size_};
    const std::size_t top = inverts_ ? 0 : first;
    panel_.assign(size_, {});
    for (std::size_t row = top; row < size_; ++row) std::copy_n(matrix[row] + first, count, panel_[row].data());
    for (std::size_t column = 0; column < count && !is_singular; ++column) step(top, first + column, column);
    const std::vector<double> pivot_rows(matrix[first], matrix[first + count]);
    std::fill(matrix[first], matrix[first + count], 0);
    const std::size_t start = inverts_ ? 0 : first + count;
    constexpr std::size_t strip = 1024;
    for (std::size_t column = start; column < size_; column += strip) {
      add_product(matrix.from(start, column), {panel_[start].data(), width}, {&pivot_rows[column], size_},
                  size_ - start, count, std::min(strip, size_ - column));
    }
    for (std::size_t row = top; row < size_; ++row) std::copy_n(panel_[row].data(), count, matrix[row] + first);
  }

  // Clears a column of the panel but for the row `own`, and leaves in it the multiples that did so.
  void step(std::size_t top, std::size_t own, std::size_t column) {
    const auto size_in_column = [=](const PanelRow& row) { return std::abs(row[column]); };
    const std::size_t best =
        std::ranges::max_element(panel_.begin() + own, panel_.end(), {}, size_in_column) - panel_.begin();
    swaps_.push_back(best);
    if (best != own) {
      std::swap(panel_[own], panel_[best]);
      std::swap_ranges(&values_[own * size_], &values_[own * size_] + size_, &values_[best * size_]);
    }
    const double pivot = panel_[own][column];
    is_singular = pivot == 0;
    determinant = is_singular ? 0 : determinant * (best == own ? pivot : -pivot);
    if (is_singular) return;
    panel_[own][column] = 1;
    in_vectors([=, rows = std::span(panel_), pivot_row = panel_[own]](auto) {
      for (PanelRow& row : rows.subspan(top)) {
        const double multiple = row[column] / pivot;
        for (std::size_t i = 0; i < width; ++i) row[i] -= multiple * pivot_row[i];
        row[column] = 0 - multiple;
      }
      for (std::size_t i = 0; i < width; ++i) rows[own][i] = pivot_row[i] / pivot;
    });
  }

  std::size_t size_;
  std::vector<double> values_;
  bool inverts_;
  std::vector<PanelRow> panel_;
  std::vector<std::size_t> swaps_;
};

}  // namespace

Array inverse(const Array& matrix) {
  check_square(matrix);
  Elimination elimination(matrix, true);
  if (!elimination.is_singular) {
    Array inverted(matrix.shape(), std::move(elimination).inverse());
    // Skeel's condition number, which a badly scaled row does not raise.
    const Array row_sizes = reduce(Reduction::sum, map_blocks(matrix, elementary::abs), 1);
    const Array bounds = matmul({.threads = 1}, map_blocks(inverted, elementary::abs), row_sizes);
    if (reduce(Reduction::max, bounds)[0] * std::numeric_limits<double>::epsilon() < 1) return inverted;
  }
  throw Error("this matrix is singular, so it has no inverse").with_note("`pinv` gives the pseudo-inverse");
}

double determinant(const Array& matrix) {
  check_square(matrix);
  return Elimination(matrix, false).determinant;
}

}  // namespace nnp
