#include "runtime/base/array.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <optional>

#include "compiler/diagnostics/error.h"

namespace nnp {
namespace {

constexpr double max_elements = 2e9;
constexpr std::size_t max_axes = 64;

template <typename T>
std::vector<T> take_runs(const std::vector<T>& source, std::span<const std::size_t> starts, std::size_t length) {
  if (starts.size() == 1) return {source.begin() + starts[0], source.begin() + starts[0] + length};
  std::vector<T> taken(starts.size() * length);
  T* out = taken.data();
  for (const std::size_t start : starts) out = std::copy_n(source.data() + start, length, out);
  return taken;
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

std::size_t element_count(std::span<const std::size_t> shape) {
  if (shape.size() > max_axes) fail("this needs an array with {} axes, and the limit is {}", shape.size(), max_axes);
  double bound = 1;
  for (const std::size_t size : shape) bound *= static_cast<double>(std::max<std::size_t>(size, 1));
  if (bound > max_elements)
    fail("this needs an array of {:.0f} elements, and the limit is {:.0f}", bound, max_elements);
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
}

Array::Array(Shape shape, std::vector<double> values)
    : shape_(std::move(shape)), values_(std::make_shared<std::vector<double>>(std::move(values))) {
  assert(element_count(shape_) == size());
}

Array::Array(Shape shape, std::vector<std::uint8_t> bytes, const Palette& palette)
    : shape_(std::move(shape)),
      bytes_(std::make_shared<std::vector<std::uint8_t>>(std::move(bytes))),
      palette_(std::make_shared<Palette>(palette)) {
  assert(element_count(shape_) == size());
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
    std::copy_n(values_->data() + first, out.size(), out.data());
    return;
  }
  const Palette& palette = *palette_;
  const std::uint8_t* own = bytes_->data() + first;
  // Training takes rows in a random order, and would wait for each of their cache lines in turn.
  for (std::size_t index = 0; index < std::min<std::size_t>(out.size(), 2048); index += 64)
    __builtin_prefetch(own + index);
#pragma GCC unroll 8
  for (std::size_t index = 0; index < out.size(); ++index) out[index] = palette[own[index]];
}

std::vector<double> Array::to_vector() const {
  if (!palette_) return *values_;
  std::vector<double> values(size());
  copy_to(0, values);
  return values;
}

std::vector<std::int8_t> Array::to_int8() const {
  std::vector<std::int8_t> narrowed(size());
  if (!palette_) {
    std::ranges::transform(*values_, narrowed.begin(), narrow);
    return narrowed;
  }
  std::array<std::int8_t, 256> table{};
  std::ranges::transform(*palette_, table.begin(), narrow);
  std::ranges::transform(*bytes_, narrowed.begin(), [&](std::uint8_t byte) { return table[byte]; });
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

Array Array::map(const std::function<double(double)>& function) const {
  if (!palette_) {
    std::vector<double> mapped(size());
    std::ranges::transform(*values_, mapped.begin(), function);
    return {shape_, std::move(mapped)};
  }
  auto palette = std::make_shared<Palette>();
  std::ranges::transform(*palette_, palette->begin(), function);
  Array result = marked_boolean(false);
  result.palette_ = std::move(palette);
  return result;
}

Array Array::take(Shape shape, std::span<const std::size_t> starts, std::size_t length) const {
  Array result = palette_ ? Array(std::move(shape), take_runs(*bytes_, starts, length), *palette_)
                          : Array(std::move(shape), take_runs(*values_, starts, length));
  result.boolean_ = boolean_;
  return result;
}

std::span<double> Array::own_values() {
  if (!owns_values()) {
    values_ = std::make_shared<std::vector<double>>(to_vector());
    bytes_.reset();
    palette_.reset();
  }
  return *values_;
}

void Array::set(std::size_t index, double value) {
  if (palette_ && std::isnan(value) && !find_byte(*palette_, value)) palette_ = with_unknown(*palette_, *bytes_);
  if (const auto byte = palette_ ? find_byte(*palette_, value) : std::nullopt) {
    if (bytes_.use_count() > 1) bytes_ = std::make_shared<std::vector<std::uint8_t>>(*bytes_);
    (*bytes_)[index] = *byte;
    return;
  }
  own_values()[index] = value;
}

void Array::push_back(double value) {
  if (!owns_values() || static_cast<double>(size()) >= max_elements)
    return extend(Array({1}, {value}).marked_boolean(boolean_));
  values_->push_back(value);
  ++shape_.front();
}

void Array::extend(const Array& rows) {
  Shape shape = shape_;
  shape.front() += rows.shape().front();
  const std::size_t first = size();
  const auto lengthen = [count = element_count(shape)]<typename T>(std::shared_ptr<std::vector<T>>& elements) {
    if (elements.use_count() > 1) elements = std::make_shared<std::vector<T>>(*elements);
    elements->resize(count);
  };
  palette_ ? lengthen(bytes_) : lengthen(values_);
  shape_ = std::move(shape);
  boolean_ = boolean_ && rows.boolean_;
  for (std::size_t index = 0; index < rows.size(); ++index) set(first + index, rows[index]);
}

}  // namespace nnp
