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

// A narrower layer would have mostly empty lists.
constexpr std::size_t least_bundled_width = 256;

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
    : builder_(&builder),
      row_lanes_(sizes.row_lanes),
      stride_(sizes.row_lanes == tile_lanes && !sizes.are_short ? 8 : 4) {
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

void RowLists::for_each(Value list, const std::function<void(Value, Value)>& visit) const {
  builder_->loop(list * capacity_, list * capacity_ + lengths_.load(list), [&](Value entry) {
    visit(convert(entries_.load(entry), Element::i64), factors_ ? factors_->load(entry) : Value{});
  });
}

std::vector<Value> RowLists::sum(Value list, const Buffer& matrix, Value origin) const {
  const int tiles = row_lanes_ / tile_lanes;
  const int turns = std::max(1, std::min(accumulators, stride_ / 2) / tiles);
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

ChainLists::ChainLists(kernel::Builder& builder, const std::string& name, std::size_t chains, std::size_t width,
                       bool weighted)
    : builder_(&builder),
      bundle_(weighted || width < least_bundled_width || chains < most_bundled ? 1 : most_bundled),
      lists_(builder, name, {(chains + bundle_ - 1) / bundle_ * subsets(), width, tile_lanes, weighted, bundle_ > 1}) {
  if (bundle_ == 1) return;
  union_.emplace(builder, name + "_union", RowLists::Sizes{.rows = width});
  owners_ = builder.scratch(name + "_owners", Element::f32, width);
}

void ChainLists::list(const Buffer& values, Value width, Value chains) const {
  const Value zero = builder_->constant(Element::i64, 0);
  builder_->loop(0, chains, bundle_, [&](Value first) {
    if (bundle_ == 1) return lists_.list_nonzero(first, values, first * width, width);
    builder_->loop(0, width, tile_lanes, [&](Value slot) {
      Value owners = builder_->constant(Element::f32, 0, tile_lanes);
      // The last chain stands in for any that the bundle lacks.
      for (int member = 0; member < bundle_; ++member) {
        const Value own = values.load(kernel::min(first + member, chains - 1) * width + slot, tile_lanes);
        owners = select(kernel::not_equal(own, 0), owners + (1 << member), owners);
      }
      owners_->store(slot, owners);
    });
    union_->list_nonzero(zero, *owners_, zero, width);
    const Value begin = first / bundle_ * subsets();
    builder_->loop(begin, begin + subsets(), [&](Value list) { lists_.clear(list); });
    union_->for_each(zero, [&](Value offset, Value) {
      const Value row = offset >> std::countr_zero(unsigned{tile_lanes});
      lists_.append(begin - 1 + convert(owners_->load(row), Element::i64), row, {});
    });
    builder_->loop(begin, begin + subsets(), [&](Value list) { lists_.close(list); });
  });
}

void ChainLists::sum(Value chains, const Buffer& matrix, Value origin,
                     const std::function<void(Value, Value)>& use) const {
  builder_->loop(0, chains, bundle_, [&](Value first) {
    const Value begin = first / bundle_ * subsets();
    std::vector<Value> sums(1 << bundle_);
    for (int subset = 1; subset <= subsets(); ++subset)
      sums[subset] = lists_.sum(begin + (subset - 1), matrix, origin).front();
    // The highest member's subsets are the upper half, which is then folded into the lower.
    for (int member = bundle_ - 1; member >= 0; --member) {
      const int half = 1 << member;
      Value total = sums[half];
      for (int others = 1; others < half; ++others) {
        total = total + sums[half + others];
        sums[others] = sums[others] + sums[half + others];
      }
      if (member == 0) return use(first, total);
      builder_->when(first + member < chains, [&] { use(first + member, total); });
    }
  });
}

}  // namespace nnp::lower
