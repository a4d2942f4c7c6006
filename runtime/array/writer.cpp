#include "runtime/array/writer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/base/interrupt.h"

namespace nnp {
namespace {

constexpr int slot_bits = 11;
constexpr std::size_t slot_count = std::size_t{1} << slot_bits;
constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

}  // namespace

std::vector<double> room_for(std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  std::vector<double> values;
  values.reserve(count);
  void* start = values.data();
  std::size_t bytes = count * sizeof(double);
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return values;
}

ArrayWriter::ArrayWriter(Shape shape, bool few_values) : shape_(std::move(shape)), size_(element_count(shape_)) {
  if (few_values && size_ >= min_compact_size) {
    slots_.resize(slot_count);
    bytes_.reserve(size_);
  } else {
    values_ = room_for(size_);
  }
}

int ArrayWriter::encode(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  for (std::size_t at = (bits * golden_ratio) >> (64 - slot_bits);; at = (at + 1) % slot_count) {
    Slot& slot = slots_[at];
    if (slot.byte < 0) {
      if (palette_.size() == Array::Palette{}.size()) return -1;
      slot = {bits, static_cast<int>(palette_.size())};
      palette_.push_back(value);
    }
    if (slot.bits == bits) return slot.byte;
  }
}

void ArrayWriter::widen() {
  values_ = room_for(size_);
  for (const std::uint8_t byte : std::exchange(bytes_, {})) values_.push_back(palette_[byte]);
  slots_.clear();
}

void ArrayWriter::append(std::span<const double> values) {
  check_interrupt();
  if (!slots_.empty()) {
    const std::size_t before = bytes_.size();
    bytes_.resize(before + values.size());
    std::uint8_t* out = bytes_.data() + before;
    const bool fits = std::ranges::all_of(values, [&](double value) {
      const int byte = encode(value);
      *out++ = static_cast<std::uint8_t>(byte);
      return byte >= 0;
    });
    if (fits) return;
    bytes_.resize(before);
    widen();
  }
  values_.insert(values_.end(), values.begin(), values.end());
}

void ArrayWriter::append(const Array& source, std::size_t first, std::size_t count) {
  std::array<double, block_size> buffer;
  for (std::size_t done = 0; done < count; done += block_size) {
    const std::span block(buffer.data(), std::min(block_size, count - done));
    source.copy_to(first + done, block);
    append(block);
  }
}

Array ArrayWriter::finish() && {
  if (slots_.empty()) return {std::move(shape_), std::move(values_)};
  Array::Palette palette;
  palette.fill(palette_.front());
  std::ranges::copy(palette_, palette.begin());
  return {std::move(shape_), std::move(bytes_), palette};
}

Array generate_array(Shape shape, bool few_values, const std::function<void(std::span<double>)>& fill) {
  const std::size_t count = element_count(shape);
  ArrayWriter writer(std::move(shape), few_values);
  std::array<double, block_size> buffer;
  for (std::size_t done = 0; done < count; done += block_size) {
    const std::span block(buffer.data(), std::min(block_size, count - done));
    fill(block);
    writer.append(block);
  }
  return std::move(writer).finish();
}

}  // namespace nnp
