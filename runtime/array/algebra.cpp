#include "runtime/array/algebra.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <chrono>
#include <future>
#include <thread>

#include "compiler/diagnostics/error.h"
#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

using Matrix = Eigen::MatrixXd;

void check_matrix(const Array& array) {
  if (array.rank() != 2 || array.size() == 0)
    fail("expected a matrix with elements, but this has the shape {}", shape_text(array.shape()));
  for (std::size_t i = 0, size = array.size(); i < size; ++i)
    if (!std::isfinite(array[i]))
      fail("the matrix is {} at {}", std::isnan(array[i]) ? "unknown" : "infinite", position_text(array.shape(), i));
}

Matrix to_matrix(const Array& array) {
  check_matrix(array);
  Matrix transposed(array.shape()[1], array.shape()[0]);
  array.copy_to(0, {transposed.data(), array.size()});
  return transposed.transpose();
}

Array to_array(const Matrix& matrix) {
  const Matrix transposed = matrix.transpose();
  return {{static_cast<std::size_t>(matrix.rows()), static_cast<std::size_t>(matrix.cols())},
          {transposed.data(), transposed.data() + transposed.size()}};
}

// Eigen cannot be stopped, so it works on a thread of its own, which Ctrl-C leaves to finish unheeded.
Matrix compute(Matrix matrix, Matrix (*work)(const Matrix&)) {
  // Eigen orders its sums by the caches' sizes. Fixed sizes give the same bits on every machine.
  static std::once_flag configured;
  std::call_once(configured, Eigen::setCpuCacheSizes, 32 << 10, 512 << 10, 8 << 20);
  constexpr Eigen::Index quick_size = 40'000;
  if (matrix.size() <= quick_size) return work(matrix);
  std::packaged_task<Matrix(const Matrix&)> task(work);
  std::future<Matrix> result = task.get_future();
  std::thread(std::move(task), std::move(matrix)).detach();
  while (result.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) check_interrupt();
  return result.get();
}

using Decomposition = Eigen::CompleteOrthogonalDecomposition<Matrix>;

// A power of two that brings the elements near 1, so that their squares neither overflow nor vanish.
double safe_scale(const Matrix& matrix) {
  return std::ldexp(1.0, -std::clamp(std::ilogb(matrix.cwiseAbs().maxCoeff()), -1000, 1000));
}

// Eigen's own threshold follows the shorter side, and takes the rounding in long rows for rank.
Decomposition decompose(const Matrix& matrix) {
  Decomposition decomposition;
  decomposition.setThreshold(static_cast<double>(std::max(matrix.rows(), matrix.cols())) *
                             std::numeric_limits<double>::epsilon());
  decomposition.compute(matrix * safe_scale(matrix));
  return decomposition;
}

// Eigen solves against an identity matrix with a row for each of ours, so ours should be the short side.
Matrix invert_wide(const Matrix& matrix) {
  const Matrix identity = Matrix::Identity(matrix.rows(), matrix.rows());
  return decompose(matrix).solve(identity) * safe_scale(matrix);
}

}  // namespace

void check_square(const Array& matrix) {
  check_matrix(matrix);
  if (matrix.shape()[0] != matrix.shape()[1])
    fail("expected a square matrix, but this has the shape {}", shape_text(matrix.shape()));
}

Array pseudo_inverse(const Array& matrix) {
  return to_array(compute(to_matrix(matrix), [](const Matrix& given) -> Matrix {
    return given.rows() <= given.cols() ? invert_wide(given) : invert_wide(given.transpose()).transpose();
  }));
}

std::size_t matrix_rank(const Array& matrix) {
  return static_cast<std::size_t>(compute(to_matrix(matrix), [](const Matrix& given) -> Matrix {
    return Matrix::Constant(1, 1, static_cast<double>(decompose(given).rank()));
  })(0, 0));
}

Eigensystem symmetric_eigensystem(const Array& matrix) {
  check_square(matrix);
  Matrix square = to_matrix(matrix);
  Eigen::Index row = 0;
  Eigen::Index column = 0;
  if ((square - square.transpose()).cwiseAbs().maxCoeff(&row, &column) > 1e-9 * square.cwiseAbs().maxCoeff())
    fail("the matrix must be symmetric, but [{0}, {1}] differs from [{1}, {0}]", row, column);
  const Matrix both = compute(std::move(square), [](const Matrix& symmetric) {
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
    Matrix vectors_then_values(symmetric.rows(), symmetric.cols() + 1);
    vectors_then_values << solver.eigenvectors(), solver.eigenvalues();
    return vectors_then_values;
  });
  return {to_array(both.rightCols(1)).reshaped({matrix.shape()[0]}), to_array(both.leftCols(both.rows()))};
}

}  // namespace nnp
