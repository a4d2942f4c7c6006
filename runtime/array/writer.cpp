#include "runtime/array/writer.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>

#include "runtime/array/vectors.h"
#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

constexpr int slot_bits = 11;
constexpr std::size_t slot_count = std::size_t{1} << slot_bits;
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr std::size_t small_bytes = 64;

}  // namespace

void for_each_block(const Array& array, const std::function<void(std::span<const double>)>& visit) {
  std::array<double, block_size> buffer;
  for (std::size_t first = 0; first < array.size(); first += block_size) {
    check_interrupt();
    visit(view_of(array, first, std::min(block_size, array.size() - first), buffer.data()));
  }
}

ArrayWriter::ArrayWriter(Shape shape, bool few_values)
    : array_(few_values && element_count(shape) >= min_compact_size ? Array::unwritten(std::move(shape), {})
                                                                    : Array::unwritten(std::move(shape))) {
  if (!array_.palette()) return;
  palette_.resize(Array::Palette{}.size());
  for (std::size_t byte = 0; byte < small_bytes; ++byte) palette_[byte] = static_cast<double>(byte ^ 32) - 32;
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
  const Array narrow = std::exchange(array_, Array::unwritten(array_.shape()));
  std::ranges::transform(narrow.bytes().first(done_), array_.own_values().begin(),
                         [&](std::uint8_t byte) { return palette_[byte]; });
  palette_.clear();
}

void ArrayWriter::append(std::span<const double> values) {
  assert(done_ + values.size() <= array_.size());
  check_interrupt();
  if (!palette_.empty()) {
    std::uint8_t* out = array_.own_bytes().data() + done_;
    if (!(slots_.empty() && encode_small(values, out)) && !encode_any(values, out)) widen();
  }
  if (palette_.empty()) std::ranges::copy(values, array_.own_values().data() + done_);
  done_ += values.size();
}

void ArrayWriter::append(const Array& source, std::size_t first, std::size_t count) {
  std::array<double, block_size> buffer;
  const std::size_t step = source.palette() || array_.palette() ? block_size : 1024 * block_size;
  for (std::size_t done = 0; done < count; done += step)
    append(view_of(source, first + done, std::min(step, count - done), buffer.data()));
}

std::size_t ArrayWriter::append_block(const std::function<void(std::span<double>)>& fill) {
  std::array<double, block_size> buffer;
  const std::size_t count = std::min(block_size, array_.size() - done_);
  if (palette_.empty()) {
    check_interrupt();
    fill(array_.own_values().subspan(std::exchange(done_, done_ + count), count));
  } else {
    fill({buffer.data(), count});
    append({buffer.data(), count});
  }
  return count;
}

Array ArrayWriter::finish() && {
  assert(done_ == array_.size());
  if (palette_.empty()) return std::move(array_);
  // The palette holds only values that occur, so that a look at it can rule others out.
  const double first = palette_[array_.bytes().front()];
  Array::Palette palette;
  for (std::size_t byte = 0; byte < palette.size(); ++byte) {
    const bool is_used = !slots_.empty() || (byte < small_bytes && (small_bytes_used_ >> byte & 1));
    palette[byte] = is_used ? palette_[byte] : first;
  }
  for (const std::uint8_t byte : free_bytes_) palette[byte] = first;
  return array_.with_palette(palette);
}

Array generate_array(Shape shape, bool few_values, const std::function<void(std::span<double>)>& fill) {
  const std::size_t count = element_count(shape);
  ArrayWriter writer(std::move(shape), few_values);
  for (std::size_t done = 0; done < count;) done += writer.append_block(fill);
  return std::move(writer).finish();
}

Array rewrite_blocks(const Array& source, const std::function<void(std::span<double>)>& change) {
  Array result = Array::unwritten(source.shape());
  const std::span values = result.own_values();
  // Beyond the cache, a later short block is fetched while this one is changed.
  const bool fetches = source.size() > 1 << 17 && !source.palette();
  const std::size_t step = fetches ? 64 : block_size;
  for (std::size_t first = 0; first < values.size(); first += step) {
    if (first % block_size == 0) check_interrupt();
    const std::span block = values.subspan(first, std::min(step, values.size() - first));
    source.copy_to(first, block);
    for (std::size_t next = first + 4 * step; fetches && next < std::min(first + 5 * step, values.size()); next += 8) {
      __builtin_prefetch(&source.values()[next]);
      __builtin_prefetch(&values[next], 1);
    }
    change(block);
  }
  return result;
}

}  // namespace nnp
