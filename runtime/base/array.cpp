#include "runtime/base/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>

#include "compiler/diagnostics/error.h"

namespace nnp {
namespace {

constexpr double max_elements = 2e9;
constexpr std::size_t max_axes = 64;

template <typename T>
std::shared_ptr<void> adopt(std::vector<T> elements) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(elements));
  return {owner, owner->data()};
}

// glibc unmaps a thread's large blocks once they are free, so a loop would fault each result in afresh. The last such
// block is kept for the next array of its size, which its first word holds.
std::shared_ptr<void> allocate(std::size_t bytes) {
  if (bytes < 4 << 20 || bytes > 32 << 20) return std::make_shared_for_overwrite<std::uint8_t[]>(bytes);
  static std::atomic<std::size_t*> spare;
  std::unique_ptr<std::size_t[]> block(spare.exchange(nullptr));
  if (block && block[0] != bytes) block.reset();
  if (!block) block = std::make_unique_for_overwrite<std::size_t[]>(bytes / sizeof(std::size_t) + 2);
  block[0] = bytes;
  const std::shared_ptr<std::size_t> owner(block.release(), [](std::size_t* freed) { delete[] spare.exchange(freed); });
  return {owner, owner.get() + 1};
}

std::int8_t narrow(double value) { return std::abs(value) < 128 ? static_cast<std::int8_t>(value) : unknown_int8; }

std::optional<std::uint8_t> find_byte(const Array::Palette& palette, double value) {
  // A small whole number is often its own byte.
  if (const auto own = static_cast<std::uint8_t>(narrow(value)); palette[own] == value) return own;
  for (std::size_t byte = 0; byte < palette.size(); ++byte)
    if (palette[byte] == value || (std::isnan(value) && std::isnan(palette[byte]))) return byte;
  return std::nullopt;
}

// Gives `?` a byte that no element has, if there is one, so that hiding some pixels leaves the rest as bytes.
std::shared_ptr<const Array::Palette> with_unknown(const Array::Palette& palette, std::span<const std::uint8_t> bytes) {
  std::array<bool, 256> used{};
  for (const std::uint8_t byte : bytes) used[byte] = true;
  auto extended = std::make_shared<Array::Palette>(palette);
  if (const auto* free = std::ranges::find(used, false); free != used.end()) (*extended)[free - used.begin()] = unknown;
  return extended;
}

}  // namespace

void ask_for_huge_pages(void* start, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, start, bytes)) madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

std::size_t element_count(std::span<const std::size_t> shape) {
  if (shape.size() > max_axes) fail("this needs an array with {} axes, and the limit is {}", shape.size(), max_axes);
  double bound = 1;
  for (const std::size_t size : shape) bound *= static_cast<double>(std::max<std::size_t>(size, 1));
  if (bound > max_elements)
    fail("this needs an array of {:.0f} elements, and the limit is {:.0f}", bound, max_elements);
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

Array::Array(Shape shape, std::size_t size, std::shared_ptr<const Palette> palette, bool boolean)
    : shape_(std::move(shape)), size_(size), palette_(std::move(palette)), boolean_(boolean) {
  assert(element_count(shape_) == size);
}

Array::Array(Shape shape, std::vector<double> values) : Array(std::move(shape), values.size(), nullptr, false) {
  capacity_ = size_;
  elements_ = adopt(std::move(values));
}

Array::Array(Shape shape, std::vector<std::uint8_t> bytes, const Palette& palette)
    : Array(std::move(shape), bytes.size(), std::make_shared<Palette>(palette), false) {
  capacity_ = size_;
  elements_ = adopt(std::move(bytes));
}

void Array::reallocate(std::size_t capacity) {
  constexpr std::size_t line = 64;
  const std::size_t bytes = capacity * element_size();
  std::size_t space = bytes + line;
  const std::shared_ptr<void> owner = allocate(space);
  void* first = owner.get();
  std::align(line, bytes, first, space);
  ask_for_huge_pages(first, bytes);
  if (elements_) std::memcpy(first, elements_.get(), size_ * element_size());
  elements_ = {owner, first};
  capacity_ = capacity;
}

Array Array::unwritten(Shape shape) {
  const std::size_t size = element_count(shape);
  Array array(std::move(shape), size, nullptr, false);
  array.reallocate(size);
  return array;
}

Array Array::unwritten(Shape shape, const Palette& palette) {
  const std::size_t size = element_count(shape);
  Array array(std::move(shape), size, std::make_shared<Palette>(palette), false);
  array.reallocate(size);
  return array;
}

Array Array::from_uint8(Shape shape, std::vector<std::uint8_t> bytes) {
  Palette palette;
  std::iota(palette.begin(), palette.end(), 0.0);
  return {std::move(shape), std::move(bytes), palette};
}

Array Array::from_int8(Shape shape, std::vector<std::uint8_t> bytes) {
  Palette palette;
  std::iota(palette.begin(), palette.begin() + 128, 0.0);
  std::iota(palette.begin() + 128, palette.end(), -128.0);
  palette[static_cast<std::uint8_t>(unknown_int8)] = unknown;
  return {std::move(shape), std::move(bytes), palette};
}

Array Array::from_booleans(Shape shape, std::vector<std::uint8_t> bytes) {
  return Array(std::move(shape), std::move(bytes), Palette{0, 1}).marked_boolean(true);
}

void Array::copy_to(std::size_t first, std::span<double> out) const {
  if (!palette_) {
    std::copy_n(values().data() + first, out.size(), out.data());
    return;
  }
  const Palette& palette = *palette_;
  const std::uint8_t* own = bytes().data() + first;
  // Training takes rows in a random order, and would wait for each of their cache lines in turn.
  for (std::size_t index = 0; index < std::min<std::size_t>(out.size(), 2048); index += 64)
    __builtin_prefetch(own + index);
#pragma GCC unroll 8
  for (std::size_t index = 0; index < out.size(); ++index) out[index] = palette[own[index]];
}

std::vector<double> Array::to_vector() const {
  if (!palette_) return {values().begin(), values().end()};
  std::vector<double> values(size());
  copy_to(0, values);
  return values;
}

std::vector<std::int8_t> Array::to_int8() const {
  std::vector<std::int8_t> narrowed(size());
  if (!palette_) {
    std::ranges::transform(values(), narrowed.begin(), narrow);
    return narrowed;
  }
  std::array<std::int8_t, 256> table{};
  std::ranges::transform(*palette_, table.begin(), narrow);
  std::ranges::transform(bytes(), narrowed.begin(), [&](std::uint8_t byte) { return table[byte]; });
  return narrowed;
}

Array Array::reshaped(Shape shape) const {
  assert(element_count(shape) == size());
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array Array::marked_boolean(bool boolean) const {
  Array result = *this;
  result.boolean_ = boolean;
  return result;
}

Array Array::with_palette(const Palette& palette) const {
  Array result = marked_boolean(false);
  result.palette_ = std::make_shared<Palette>(palette);
  return result;
}

Array Array::map(const std::function<double(double)>& function) const {
  if (!palette_) {
    Array mapped = unwritten(shape_);
    std::ranges::transform(values(), mapped.own_values().begin(), function);
    return mapped;
  }
  Palette palette;
  std::ranges::transform(*palette_, palette.begin(), function);
  return with_palette(palette);
}

Array Array::take(Shape shape, std::span<const std::size_t> starts, std::size_t length) const {
  Array result(std::move(shape), starts.size() * length, palette_, boolean_);
  if (starts.size() == 1 && capacity_ > 0 && 2 * length >= capacity_) {
    result.elements_ = {elements_, static_cast<std::uint8_t*>(elements_.get()) + starts[0] * element_size()};
    return result;
  }
  result.reallocate(result.size_);
  const auto copy_runs = [&]<typename T>(std::span<const T> source) {
    auto* out = static_cast<T*>(result.elements_.get());
    for (const std::size_t start : starts) out = std::copy_n(source.data() + start, length, out);
  };
  palette_ ? copy_runs(bytes()) : copy_runs(values());
  return result;
}

std::span<double> Array::own_values() {
  if (!owns_values()) {
    Array own = unwritten(shape_);
    copy_to(0, {static_cast<double*>(own.elements_.get()), size_});
    elements_ = std::move(own.elements_);
    capacity_ = size_;
    palette_.reset();
  }
  return {static_cast<double*>(elements_.get()), size_};
}

std::span<std::uint8_t> Array::own_bytes() {
  if (elements_.use_count() > 1) reallocate(size_);
  return {static_cast<std::uint8_t*>(elements_.get()), size_};
}

void Array::set(std::size_t index, double value) {
  if (palette_ && std::isnan(value) && !find_byte(*palette_, value)) palette_ = with_unknown(*palette_, bytes());
  if (const auto byte = palette_ ? find_byte(*palette_, value) : std::nullopt)
    own_bytes()[index] = *byte;
  else
    own_values()[index] = value;
}

void Array::push_back(double value) {
  if (!owns_values() || size_ >= capacity_) return extend(Array({1}, {value}).marked_boolean(boolean_));
  static_cast<double*>(elements_.get())[size_++] = value;
  ++shape_.front();
}

void Array::extend(const Array& rows) {
  Shape shape = shape_;
  shape.front() += rows.shape().front();
  const std::size_t first = size_;
  const std::size_t count = element_count(shape);
  if (elements_.use_count() > 1 || count > capacity_)
    reallocate(std::max(count, std::min(2 * first, static_cast<std::size_t>(max_elements))));
  std::fill_n(static_cast<std::uint8_t*>(elements_.get()) + first * element_size(), rows.size() * element_size(), 0);
  size_ = count;
  shape_ = std::move(shape);
  boolean_ = boolean_ && rows.boolean_;
  for (std::size_t index = 0; index < rows.size(); ++index) set(first + index, rows[index]);
}

}  // namespace nnp
