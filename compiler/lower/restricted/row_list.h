#pragma once

#include <cstddef>
#include <functional>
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
    bool are_short = false;
  };

  RowLists(kernel::Builder& builder, const std::string& name, const Sizes& sizes);

  // Makes a list of the places where `count` values from `first` on are not zero; whole tiles of them.
  void list_nonzero(kernel::Value list, const kernel::Buffer& values, kernel::Value first, kernel::Value count) const;

  // Or an entry at a time: clear, append, close.
  void clear(kernel::Value list) const;
  void append(kernel::Value list, kernel::Value row, kernel::Value factor) const;
  void close(kernel::Value list) const;

  // Calls visit(where the row begins in the matrix, its factor if it has one) for each entry.
  void for_each(kernel::Value list, const std::function<void(kernel::Value, kernel::Value)>& visit) const;
  kernel::Value length(kernel::Value list) const { return lengths_.load(list); }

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

// Chains share lists in bundles of up to this many, so calls that must round alike split them at multiples of it.
inline constexpr int most_bundled = 4;

// The slots that are on in each of a batch of chains. Loads are the limit of their sums, so a bundle of chains has a
// list for each subset of them, and a row that several have on is loaded once.
class ChainLists {
 public:
  ChainLists(kernel::Builder& builder, const std::string& name, std::size_t chains, std::size_t width, bool weighted);

  // `values` is f32 [chains, width].
  void list(const kernel::Buffer& values, kernel::Value width, kernel::Value chains) const;
  // Calls use(chain, sum) with each chain's rows of the tile that begins at `origin`.
  void sum(kernel::Value chains, const kernel::Buffer& matrix, kernel::Value origin,
           const std::function<void(kernel::Value, kernel::Value)>& use) const;

 private:
  int subsets() const { return (1 << bundle_) - 1; }

  kernel::Builder* builder_;
  int bundle_;
  RowLists lists_;
  std::optional<RowLists> union_;         // of one bundle
  std::optional<kernel::Buffer> owners_;  // for each of its slots, a bit for each chain that has it on
};

}  // namespace nnp::lower
