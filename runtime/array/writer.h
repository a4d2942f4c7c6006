#pragma once

#include "runtime/base/array.h"

namespace nnp {

// Below this many elements a palette costs more than it saves.
inline constexpr std::size_t min_compact_size = 1024;
// How many elements to work on at a time, so that they stay in the cache.
inline constexpr std::size_t block_size = 1024;

// Whether an operand leaves hope that a result takes few distinct values.
inline bool has_few_values(const Array& array) { return array.palette() || array.size() < min_compact_size; }

// An empty vector that can take `count` elements. A large one asks for huge pages, as faulting in small ones costs
// more than most arithmetic on them.
std::vector<double> room_for(std::size_t count);

// Builds an array in row-major order. Where few distinct values are likely it keeps a byte for each element, and
// changes to doubles only if the palette overflows.
class ArrayWriter {
 public:
  ArrayWriter(Shape shape, bool few_values);

  void append(std::span<const double> values);
  void append(const Array& source, std::size_t first, std::size_t count);
  // Every element must have been appended.
  Array finish() &&;

 private:
  struct Slot {
    std::uint64_t bits = 0;
    int byte = -1;
  };

  // The byte that stands for a value, or -1 if the palette is full.
  int encode(double value);
  void widen();

  Shape shape_;
  std::size_t size_;
  std::vector<double> values_;
  std::vector<std::uint8_t> bytes_;
  std::vector<double> palette_;
  std::vector<Slot> slots_;  // a hash table over the palette; empty when the elements are doubles
};

// Makes an array by having `fill` write its elements, a block at a time and in order.
Array generate_array(Shape shape, bool few_values, const std::function<void(std::span<double>)>& fill);

}  // namespace nnp
