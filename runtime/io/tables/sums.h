#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "runtime/base/array.h"

namespace nnp::io {

// No spreadsheet ends a number so, and every program reads it. nnp marks with it a row that might not pass for data.
inline constexpr std::string_view data_mark = "e0";

// Tells whether the last row of a table holds the sums of its columns.
class ColumnSums {
 public:
  explicit ColumnSums(std::size_t width) : columns_(width) {}

  void add(std::size_t column, double value) {
    Column& sum = columns_[column];
    if (!std::isnan(sum.last)) {
      sum.above += sum.last;
      sum.largest = std::max(sum.largest, std::abs(sum.last));
      sum.parts += sum.last != 0;
    }
    sum.last = value;
  }

  // Bits, spins and a few small counts add up by chance, so a row that nothing sets apart needs more evidence.
  bool end_in_totals(bool set_apart) const {
    std::size_t witnesses = 0;
    for (const Column& sum : columns_) {
      if (std::isnan(sum.last)) continue;
      if (!(std::abs(sum.last - sum.above) <= 1e-3 * std::abs(sum.last))) return false;  // a spreadsheet rounds
      witnesses += sum.parts >= (set_apart ? 2 : 3) && std::abs(sum.last) > sum.largest;
    }
    return witnesses >= (set_apart ? 1 : 2);
  }

 private:
  struct Column {
    double above = 0;
    double largest = 0;
    std::size_t parts = 0;
    double last = unknown;
  };

  std::vector<Column> columns_;
};

}  // namespace nnp::io
