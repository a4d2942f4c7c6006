#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace nnp {

using Shape = std::vector<std::size_t>;

// The language's `?`. Test for it with std::isnan.
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
// `?` among signed bytes.
inline constexpr std::int8_t unknown_int8 = -128;

// The product of the sizes. Refuses a shape past the limit on arrays, so call it before allocating.
std::size_t element_count(std::span<const std::size_t> shape);

// For memory that has not been touched yet, as faulting in small pages costs more than most arithmetic on them.
void ask_for_huge_pages(void* start, std::size_t bytes);

// Numbers or booleans in row-major order. Copies share their elements.
//
// States and images take few distinct values, so an array may hold a byte for each element and a palette of
// what the bytes stand for. That is an eighth of the memory, and `pixels / 255` changes only the palette.
class Array {
 public:
  using Palette = std::array<double, 256>;

  Array() : Array({0}, {}) {}
  Array(Shape shape, std::vector<double> values);
  Array(Shape shape, std::vector<std::uint8_t> bytes, const Palette& palette);

  // Each element must be written, through own_values() or own_bytes(), before it is read. They start on a cache line.
  static Array unwritten(Shape shape);
  static Array unwritten(Shape shape, const Palette& palette);
  static Array from_uint8(Shape shape, std::vector<std::uint8_t> bytes);
  // The bytes are read as signed, with unknown_int8 for `?`.
  static Array from_int8(Shape shape, std::vector<std::uint8_t> bytes);
  // The bytes are 0 or 1.
  static Array from_booleans(Shape shape, std::vector<std::uint8_t> bytes);

  const Shape& shape() const { return shape_; }
  std::size_t rank() const { return shape_.size(); }
  std::size_t size() const { return size_; }
  bool is_boolean() const { return boolean_; }

  double operator[](std::size_t index) const { return palette_ ? (*palette_)[bytes()[index]] : values()[index]; }
  // Copies out.size() elements, from `first` on.
  void copy_to(std::size_t first, std::span<double> out) const;
  std::vector<double> to_vector() const;
  // For arrays of whole numbers from -127 to 127, and `?`.
  std::vector<std::int8_t> to_int8() const;

  // With a palette the elements are bytes(); without one they are values().
  const Palette* palette() const { return palette_.get(); }
  std::span<const std::uint8_t> bytes() const { return {static_cast<const std::uint8_t*>(elements_.get()), size_}; }
  std::span<const double> values() const { return {static_cast<const double*>(elements_.get()), size_}; }

  Array reshaped(Shape shape) const;
  Array marked_boolean(bool boolean) const;
  // The same bytes, standing for other numbers.
  Array with_palette(const Palette& palette) const;
  // The function must be pure, and may be given values that no element has.
  Array map(const std::function<double(double)>& function) const;
  // The runs of `length` elements that begin at each of `starts`, one after another. A single run that fills
  // half of the memory or more shares it.
  Array take(Shape shape, std::span<const std::size_t> starts, std::size_t length = 1) const;
  // The elements are doubles that no other array shares, so own_values() copies nothing.
  bool owns_values() const { return !palette_ && elements_.use_count() == 1; }
  // These copy the elements first if another array shares them.
  std::span<double> own_values();
  std::span<std::uint8_t> own_bytes();
  void set(std::size_t index, double value);
  void push_back(double value);  // for one axis
  // Puts whole rows after the last, in time that goes with their size, unless another array shares the elements.
  void extend(const Array& rows);

 private:
  // The elements are left to the caller.
  Array(Shape shape, std::size_t size, std::shared_ptr<const Palette> palette, bool boolean);

  std::size_t element_size() const { return palette_ ? 1 : sizeof(double); }
  // Moves to memory of its own, with room for so many elements.
  void reallocate(std::size_t capacity);

  Shape shape_;
  std::shared_ptr<void> elements_;
  std::size_t size_;
  std::size_t capacity_ = 0;  // none for a part of another array's elements
  std::shared_ptr<const Palette> palette_;
  bool boolean_ = false;
};

}  // namespace nnp
