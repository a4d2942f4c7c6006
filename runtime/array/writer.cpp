#include "runtime/array/writer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/array/vectors.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

constexpr int slot_bits = 11;
constexpr std::size_t slot_count = std::size_t{1} << slot_bits;
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr std::size_t small_bytes = 64;

// The length of the next block. The first ends on a cache line, so that no later vector straddles two.
std::size_t next_block(const std::vector<double>& values, std::size_t count, std::size_t longest = block_size) {
  const std::size_t past_line = reinterpret_cast<std::uintptr_t>(values.data() + values.size()) / sizeof(double) % 8;
  check_interrupt();
  return std::min(longest - past_line, count - values.size());
}

}  // namespace

void ask_for_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

std::vector<double> room_for(std::size_t count) {
  std::vector<double> values;
  values.reserve(count);
  ask_for_huge_pages(values.data(), count * sizeof(double));
  return values;
}

void for_each_block(const Array& array, const std::function<void(std::span<const double>)>& visit) {
  std::array<double, block_size> buffer;
  for (std::size_t first = 0; first < array.size(); first += block_size) {
    check_interrupt();
    visit(view_of(array, first, std::min(block_size, array.size() - first), buffer.data()));
  }
}

ArrayWriter::ArrayWriter(Shape shape, bool few_values) : shape_(std::move(shape)), size_(element_count(shape_)) {
  if (few_values && size_ >= min_compact_size) {
    palette_.resize(Array::Palette{}.size());
    for (std::size_t byte = 0; byte < small_bytes; ++byte) palette_[byte] = static_cast<double>(byte ^ 32) - 32;
    bytes_.reserve(size_);
  } else {
    values_ = room_for(size_);
  }
}

bool ArrayWriter::encode_small(std::span<const double> values, std::uint8_t* out) {
  const auto [used, faults] = in_vectors([=](auto) {
    constexpr double rounder = 0x1.8p52;  // adding it leaves a whole number in the lowest bits
    std::uint64_t bytes = 0;
    std::uint64_t differences = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint64_t byte = std::bit_cast<std::uint64_t>(values[i] + rounder) % small_bytes;
      const double meant = std::bit_cast<double>(std::bit_cast<std::uint64_t>(rounder) + (byte ^ 32) - 32) - rounder;
      differences |= std::bit_cast<std::uint64_t>(meant) ^ std::bit_cast<std::uint64_t>(values[i]);
      bytes |= std::uint64_t{1} << byte;
      out[i] = static_cast<std::uint8_t>(byte);
    }
    return std::pair(bytes, differences);
  });
  if (faults == 0) small_bytes_used_ |= used;
  return faults == 0;
}

ArrayWriter::Slot& ArrayWriter::slot_of(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  std::size_t at = (bits * golden_ratio) >> (64 - slot_bits);
  while (slots_[at].bits != bits && slots_[at].byte >= 0) at = (at + 1) % slot_count;
  return slots_[at];
}

bool ArrayWriter::encode_any(std::span<const double> values, std::uint8_t* out) {
  const auto enter = [&](int byte) { slot_of(palette_[byte]) = {std::bit_cast<std::uint64_t>(palette_[byte]), byte}; };
  if (slots_.empty()) {
    slots_.resize(slot_count);
    for (std::size_t byte = palette_.size(); byte-- > 0;)
      byte < small_bytes && (small_bytes_used_ >> byte & 1) ? enter(byte) : free_bytes_.push_back(byte);
  }
  for (const double value : values) {
    const Slot& slot = slot_of(value);
    if (slot.byte < 0) {
      if (free_bytes_.empty()) return false;
      palette_[free_bytes_.back()] = value;
      enter(free_bytes_.back());
      free_bytes_.pop_back();
    }
    *out++ = static_cast<std::uint8_t>(slot.byte);
  }
  return true;
}

void ArrayWriter::widen() {
  values_ = room_for(size_);
  for (const std::uint8_t byte : std::exchange(bytes_, {})) values_.push_back(palette_[byte]);
  palette_.clear();
}

void ArrayWriter::append(std::span<const double> values) {
  check_interrupt();
  if (!palette_.empty()) {
    const std::size_t before = bytes_.size();
    bytes_.resize(before + values.size());
    std::uint8_t* out = bytes_.data() + before;
    if ((slots_.empty() && encode_small(values, out)) || encode_any(values, out)) return;
    bytes_.resize(before);
    widen();
  }
  values_.insert(values_.end(), values.begin(), values.end());
}

void ArrayWriter::append(const Array& source, std::size_t first, std::size_t count) {
  std::array<double, block_size> buffer;
  for (std::size_t done = 0; done < count; done += block_size)
    append(view_of(source, first + done, std::min(block_size, count - done), buffer.data()));
}

std::size_t ArrayWriter::append_block(const std::function<void(std::span<double>)>& fill) {
  std::array<double, block_size> buffer;
  const std::size_t count = palette_.empty() ? next_block(values_, size_) : std::min(block_size, size_ - bytes_.size());
  if (palette_.empty()) {
    values_.resize(values_.size() + count);
    fill(std::span(values_).last(count));
  } else {
    fill({buffer.data(), count});
    append({buffer.data(), count});
  }
  return count;
}

Array ArrayWriter::finish() && {
  if (palette_.empty()) return {std::move(shape_), std::move(values_)};
  // The palette holds only values that occur, so that a look at it can rule others out.
  const double first = palette_[bytes_.front()];
  Array::Palette palette;
  for (std::size_t byte = 0; byte < palette.size(); ++byte) {
    const bool is_used = !slots_.empty() || (byte < small_bytes && (small_bytes_used_ >> byte & 1));
    palette[byte] = is_used ? palette_[byte] : first;
  }
  for (const std::uint8_t byte : free_bytes_) palette[byte] = first;
  return {std::move(shape_), std::move(bytes_), palette};
}

Array generate_array(Shape shape, bool few_values, const std::function<void(std::span<double>)>& fill) {
  const std::size_t count = element_count(shape);
  ArrayWriter writer(std::move(shape), few_values);
  for (std::size_t done = 0; done < count;) done += writer.append_block(fill);
  return std::move(writer).finish();
}

Array rewrite_blocks(const Array& source, const std::function<void(std::span<double>)>& change) {
  std::vector<double> values = room_for(source.size());
  std::array<double, block_size> buffer;
  // Beyond the cache, the next short block is fetched while this one is changed.
  constexpr std::size_t short_block = 256;
  const bool fetches = source.size() > 1 << 17 && !source.palette();
  while (values.size() < source.size()) {
    const std::size_t length = next_block(values, source.size(), fetches ? short_block : block_size);
    const std::span block = view_of(source, values.size(), length, buffer.data());
    values.insert(values.end(), block.begin(), block.end());
    const std::size_t end = fetches ? std::min(values.size() + short_block, source.size()) : 0;
    for (std::size_t next = values.size(); next < end; next += 8) {
      __builtin_prefetch(&source.values()[next]);
      __builtin_prefetch(values.data() + next, 1);
    }
    change(std::span(values).last(block.size()));
  }
  return {source.shape(), std::move(values)};
}

}  // namespace nnp
