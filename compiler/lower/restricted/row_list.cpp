#include "compiler/lower/restricted/row_list.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "compiler/lower/restricted/layers.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;
using kernel::Variable;

constexpr int byte_bits = 8;
// Sums in flight, each of a tile's lanes: enough to hide the latency of an addition, and few enough for registers.
constexpr int accumulators = 4;

// For each byte, the offsets of the rows that its bits stand for.
std::vector<std::uint16_t> offsets_of_bits(int row_lanes) {
  std::vector<std::uint16_t> offsets(256 * byte_bits);
  for (unsigned byte = 0; byte < 256; ++byte) {
    std::size_t next = byte * byte_bits;
    for (unsigned left = byte; left != 0; left &= left - 1) offsets[next++] = std::countr_zero(left) * row_lanes;
  }
  return offsets;
}

std::vector<std::uint8_t> counts_of_bits() {
  std::vector<std::uint8_t> counts(256);
  for (unsigned byte = 0; byte < 256; ++byte) counts[byte] = std::popcount(byte);
  return counts;
}

}  // namespace

RowLists::RowLists(kernel::Builder& builder, const std::string& name, const Sizes& sizes)
    : builder_(&builder), row_lanes_(sizes.row_lanes), stride_(sizes.row_lanes == tile_lanes ? 8 : 4) {
  const std::size_t capacity = sizes.rows + tile_lanes;
  const std::size_t zero_row = sizes.rows * sizes.row_lanes;
  // Narrow entries leave more of the cache to the matrix.
  const Element entry = zero_row <= std::numeric_limits<std::uint16_t>::max() ? Element::u16 : Element::u32;
  capacity_ = builder.parameter(name + "_capacity", static_cast<std::int64_t>(capacity));
  zero_row_ = convert(builder.parameter(name + "_zero_row", static_cast<std::int64_t>(zero_row)), entry);
  entries_ = builder.scratch(name + "_entries", entry, sizes.lists * capacity);
  lengths_ = builder.scratch(name + "_lengths", Element::i64, sizes.lists);
  if (sizes.weighted) factors_ = builder.scratch(name + "_factors", Element::f32, sizes.lists * capacity);
}

void RowLists::list_nonzero(Value list, const Buffer& values, Value first, Value count) const {
  const Buffer offsets = builder_->table("offsets_of_bits", offsets_of_bits(row_lanes_));
  const Buffer counts = builder_->table("counts_of_bits", counts_of_bits());
  const Value begin = list * capacity_;
  const Variable end = builder_->variable(begin);
  // Eight entries are written each time, and those past the bits that are on are overwritten by the next.
  builder_->loop(0, count, byte_bits, [&](Value row) {
    const Value byte = convert(mask_bits(kernel::not_equal(values.load(first + row, byte_bits), 0)), Element::i64);
    const Value found = convert(offsets.load(byte * byte_bits, byte_bits), entries_.element);
    entries_.store(end.get(), found + convert(row * row_lanes_, entries_.element));
    end.set(end.get() + convert(counts.load(byte), Element::i64));
  });
  if (factors_) {
    builder_->loop(begin, end.get(), [&](Value entry) {
      factors_->store(entry, values.load(first + convert(entries_.load(entry) / row_lanes_, Element::i64)));
    });
  }
  lengths_.store(list, end.get() - begin);
  close(list);
}

void RowLists::clear(Value list) const { lengths_.store(list, 0); }

void RowLists::append(Value list, Value row, Value factor) const {
  const Value length = lengths_.load(list);
  const Value entry = list * capacity_ + length;
  entries_.store(entry, convert(row * row_lanes_, entries_.element));
  if (factors_) factors_->store(entry, factor);
  lengths_.store(list, length + 1);
}

void RowLists::close(Value list) const {
  const Value end = list * capacity_ + lengths_.load(list);
  entries_.store(end, splat(zero_row_, stride_));
  if (factors_) factors_->store(end, builder_->constant(Element::f32, 0, stride_));
}

std::vector<Value> RowLists::sum(Value list, const Buffer& matrix, Value origin) const {
  const int tiles = row_lanes_ / tile_lanes;
  const int turns = std::max(1, accumulators / tiles);
  std::vector<Variable> sums(static_cast<std::size_t>(tiles) * turns);
  for (Variable& partial : sums) partial = builder_->variable(builder_->constant(Element::f32, 0, tile_lanes));

  // Loads are the limit, so entries come several in a word.
  const int entry_bits = byte_bits * static_cast<int>(size_of(entries_.element));
  const int packed = 64 / entry_bits;
  const Value begin = list * capacity_;
  builder_->loop(begin, begin + lengths_.load(list), stride_, [&](Value entry) {
    Value word;
    for (int ahead = 0; ahead < stride_; ++ahead) {
      if (ahead % packed == 0) word = bitcast(entries_.load(entry + ahead, packed), Element::u64);
      const Value offset = (word >> (ahead % packed * entry_bits)) & ((std::uint64_t{1} << entry_bits) - 1);
      const Value row = origin + convert(offset, Element::i64);
      for (int tile = 0; tile < tiles; ++tile) {
        const Variable& partial = sums[ahead % turns * tiles + tile];
        const Value weights = matrix.load(tile == 0 ? row : row + tile * tile_lanes, tile_lanes);
        partial.set(partial.get() + (factors_ ? weights * factors_->load(entry + ahead) : weights));
      }
    }
  });

  std::vector<Value> totals(tiles);
  for (int tile = 0; tile < tiles; ++tile) {
    totals[tile] = sums[tile].get();
    for (int turn = 1; turn < turns; ++turn) totals[tile] = totals[tile] + sums[turn * tiles + tile].get();
  }
  return totals;
}

}  // namespace nnp::lower
