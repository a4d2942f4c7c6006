#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "runtime/base/array.h"
#include "runtime/base/context.h"

// A layer of binary units that are each joined to every input, worked out on the caller's own memory. Nothing is built
// or compiled first, so one row on a model not seen before is quick too. Real is float or double.
namespace nnp::inference {

// How many inputs are taken at a time.
inline constexpr std::size_t slab_inputs = 96;

// Either `numbers`, or `bytes` with a palette. With `starts`, row r has only the numbers from starts[r] to
// starts[r + 1], in those `columns`.
template <typename Real>
struct InputRows {
  std::size_t count = 0;
  std::size_t width = 0;
  const Real* numbers = nullptr;
  const std::uint8_t* bytes = nullptr;
  const Array::Palette* palette = nullptr;
  const std::int64_t* starts = nullptr;
  const std::int32_t* columns = nullptr;

  // The row's values from `first` on, where they lie or else in `room`, which says how many.
  const Real* read(std::size_t row, std::size_t first, std::span<Real> room) const;
};

InputRows<double> input_rows(const Array& matrix);

template <typename Real>
struct DenseLayer {
  std::size_t units = 0;
  const Real* weights = nullptr;  // [inputs, units], or if transposed [units, inputs]
  bool is_transposed = false;
  const Real* biases = nullptr;  // without them, the products are added to the fields as they are

  // Of `count` rows from `first` on, as [count, units]. Zeros among the inputs cost nothing. Unless the weights are
  // transposed, each sum goes in the order of the inputs.
  void find_fields(const InputRows<Real>& rows, std::size_t first, std::size_t count, Real* fields) const;
};

// Calls task(first, count) on threads, for blocks of rows that suit find_fields.
void for_each_block_of_rows(const Context& context, std::size_t rows,
                            const std::function<void(std::size_t first, std::size_t count)>& task);

// Replaces the fields of binary units by their means.
void fields_to_means(std::span<float> fields);
void fields_to_means(std::span<double> fields);
// The log of the sum over the units' states, which is the sum of log(1 + exp(field)). It can give their means too.
double log_sum_of_bits(std::span<const float> fields, float* means = nullptr);
double log_sum_of_bits(std::span<const double> fields, double* means = nullptr);

}  // namespace nnp::inference
