#pragma once

#include "runtime/base/array.h"

namespace nnp {

// Below this many elements a palette costs more than it saves.
inline constexpr std::size_t min_compact_size = 1024;
// How many elements to work on at a time, so that they stay in the cache.
inline constexpr std::size_t block_size = 1024;

// Whether an operand leaves hope that a result takes few distinct values.
inline bool has_few_values(const Array& array) { return array.palette() || array.size() < min_compact_size; }

// The `count` elements from `first` on, where they lie if they are doubles, and otherwise in the buffer.
inline std::span<const double> view_of(const Array& array, std::size_t first, std::size_t count, double* buffer) {
  if (!array.palette()) return array.values().subspan(first, count);
  array.copy_to(first, {buffer, count});
  return {buffer, count};
}

// Shows all the elements, a block at a time and in order.
void for_each_block(const Array& array, const std::function<void(std::span<const double>)>& visit);

// Builds an array in row-major order. Where few distinct values are likely it keeps a byte for each element, and
// changes to doubles only if the palette overflows.
class ArrayWriter {
 public:
  ArrayWriter(Shape shape, bool few_values);

  void append(std::span<const double> values);
  void append(const Array& source, std::size_t first, std::size_t count);
  // Has `fill` write the next block of elements, and gives its length.
  std::size_t append_block(const std::function<void(std::span<double>)>& fill);
  // Every element must have been appended.
  Array finish() &&;

 private:
  struct Slot {
    std::uint64_t bits = 0;
    int byte = -1;
  };

  // Each gives whether all the values got a byte.
  bool encode_small(std::span<const double> values, std::uint8_t* out);
  bool encode_any(std::span<const double> values, std::uint8_t* out);
  Slot& slot_of(double value);
  void widen();

  Array array_;
  std::size_t done_ = 0;
  std::vector<double> palette_;  // empty when the elements are doubles
  // Until another value comes, the byte of a whole number from -32 to 31 is its last six bits.
  std::uint64_t small_bytes_used_ = 0;
  std::vector<Slot> slots_;  // from then on, a hash table over the palette
  std::vector<std::uint8_t> free_bytes_;
};

// Makes an array by having `fill` write its elements, a block at a time and in order.
Array generate_array(Shape shape, bool few_values, const std::function<void(std::span<double>)>& fill);
// Makes an array of doubles by having `change` rewrite a copy of each block of the source, in order.
Array rewrite_blocks(const Array& source, const std::function<void(std::span<double>)>& change);

}  // namespace nnp
