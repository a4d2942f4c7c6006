#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compiler/kernel/builder.h"

namespace nnp::lower {

// Lists that each pick rows of an f32 matrix to add up. With states of bits this stands in for a matrix product,
// at the share of its work that the bits are on. All indices are i64.
class RowLists {
 public:
  struct Sizes {
    std::size_t lists = 1;
    std::size_t rows = 0;   // of the matrix, not counting a row of zeros after them
    int row_lanes = 16;     // a multiple of tile_lanes
    bool weighted = false;  // each entry has a factor
  };

  RowLists(kernel::Builder& builder, const std::string& name, const Sizes& sizes);

  // Makes a list of the places where `count` values from `first` on are not zero; whole tiles of them.
  void list_nonzero(kernel::Value list, const kernel::Buffer& values, kernel::Value first, kernel::Value count) const;

  // Or an entry at a time: clear, append, close.
  void clear(kernel::Value list) const;
  void append(kernel::Value list, kernel::Value row, kernel::Value factor) const;
  void close(kernel::Value list) const;

  // The sum of the list's rows of the matrix that begins at `origin`, as a vector for each tile of the row.
  std::vector<kernel::Value> sum(kernel::Value list, const kernel::Buffer& matrix, kernel::Value origin) const;

 private:
  kernel::Builder* builder_;
  int row_lanes_;
  int stride_;  // entries that are added in one turn of the loop; lists are padded to it with the row of zeros
  kernel::Value capacity_;
  kernel::Value zero_row_;
  kernel::Buffer entries_;  // the offset of each row in the matrix
  kernel::Buffer lengths_;
  std::optional<kernel::Buffer> factors_;
};

}  // namespace nnp::lower
