#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::hopfield {

// Rows of spins at a bit each, which are compared by counting the bits that differ.
class SpinRows {
 public:
  SpinRows(std::size_t count, std::size_t width);

  // Whether the values were all `size` or `-size`, as they must be.
  bool set(std::size_t row, std::span<const double> values, double size = 1);
  // For each row, in how many places it differs from the spins, leaving out each `?`.
  void find_distances(std::span<const double> spins, std::span<std::uint32_t> distances) const;

 private:
  std::size_t count_;
  std::vector<std::uint64_t> words_;  // the first word of every row, then the second
};

// The mean product of each row of `first` with each of `second`, or nothing if they have a `?`. Both are [..., units].
std::optional<Array> overlaps_of_pairs(const Array& first, const Array& second, const Context& context);

}  // namespace nnp::hopfield
