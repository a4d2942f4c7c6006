#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace nnp::learning {

// How much each row of data counts. Only the ratios matter, so they are kept with a mean of 1.
class RowWeights {
 public:
  // Every row counts the same.
  RowWeights() = default;
  // They are finite and not negative, and one is above zero.
  explicit RowWeights(std::vector<double> weights);

  bool are_even() const { return weights_.empty(); }
  double operator[](std::size_t row) const { return are_even() ? 1 : weights_[row]; }
  // Empty when they are even.
  const std::vector<double>& values() const { return weights_; }

  // Systematic resampling: the rows' weights are laid end to end, and `drawn` gets the rows under evenly spaced points.
  // The first point is `offset` of a space from the start. Each row is drawn as often as its share says, to within 1.
  void draw(std::size_t rows, double offset, std::span<std::uint32_t> drawn) const;

  // Of the same count of numbers for each row, or else their plain mean. A `?` is left out.
  double mean(std::span<const double> numbers) const;

 private:
  std::vector<double> weights_;
};

}  // namespace nnp::learning
