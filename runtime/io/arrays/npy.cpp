#include "runtime/io/arrays/npy.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "compiler/diagnostics/unicode.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/packed.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_rank = 64;
constexpr std::size_t max_element_size = 1 << 30;

// The header is a Python dictionary with three keys.
class Header {
 public:
  Header(const File& file, std::string_view text) : file_(file), text_(text) {}

  Layout layout() const {
    Layout layout = element_type();
    const std::string_view order = value_of("fortran_order");
    layout.column_major = order.starts_with("True");
    if (!layout.column_major && !order.starts_with("False")) fail_damaged();
    layout.shape = shape();
    return layout;
  }

 private:
  [[noreturn]] void fail_damaged() const { file_.fail("the npy header is damaged: {}", excerpt(trimmed(text_))); }

  // From the key's value to the end of the header.
  std::string_view value_of(std::string_view key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    if (colon == std::string_view::npos) fail_damaged();
    const std::string_view value = trimmed(text_.substr(colon + 1));
    if (value.empty()) fail_damaged();
    return value;
  }

  std::size_t whole_number(std::string_view digits) const {
    if (digits.ends_with('L')) digits.remove_suffix(1);  // from Python 2
    std::size_t value = 0;
    const char* end = std::to_address(digits.end());
    const auto [stop, fault] = std::from_chars(std::to_address(digits.begin()), end, value);
    if (fault != std::errc() || stop != end) fail_damaged();
    return value;
  }

  Layout element_type() const {
    const std::string_view value = value_of("descr");
    if (value.starts_with('[')) file_.fail("it holds a structured array; save each field as an array of its own");
    const std::string_view type = value.substr(1, value.find(value.front(), 1) - 1);
    if (type.size() < 2 || std::string_view("<>|=").find(type[0]) == std::string_view::npos) fail_damaged();
    if (type[1] == 'O') {
      throw file_.error("it holds pickled Python objects, which nnp never reads")
          .with_note("in NumPy, convert the array with astype(float) or astype(str) before saving it");
    }
    if (type[1] == 'c') file_.fail("it holds complex numbers; save the real and imaginary parts apart");
    if (std::string_view("biufUS").find(type[1]) == std::string_view::npos) {
      file_.fail("its elements have the type {}, which is neither numbers nor text", excerpt(type));
    }
    const std::size_t size = whole_number(type.substr(2));
    if (size == 0 || size > max_element_size) fail_damaged();
    return {.kind = type[1], .size = type[1] == 'U' ? 4 * size : size, .big_endian = type[0] == '>'};
  }

  Shape shape() const {
    const std::string_view value = value_of("shape");
    const std::size_t close = value.find(')');
    if (!value.starts_with('(') || close == std::string_view::npos) fail_damaged();
    Shape shape;
    for (std::string_view rest = trimmed(value.substr(1, close - 1)); !rest.empty();) {
      const std::size_t comma = std::min(rest.find(','), rest.size());
      shape.push_back(whole_number(trimmed(rest.substr(0, comma))));
      rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
    if (shape.size() > max_rank) fail_damaged();
    return shape;
  }

  const File& file_;
  std::string_view text_;
};

std::string from_utf32(const File& file, std::string_view units, bool big_endian) {
  std::string result;
  for (; !units.empty(); units.remove_prefix(4)) {
    const auto point = static_cast<utf8proc_int32_t>(read_unsigned(units.substr(0, 4), big_endian));
    if (!utf8proc_codepoint_valid(point)) file.fail("its text is not valid Unicode");
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
  }
  return result;
}

std::u32string to_utf32(std::string_view text) {
  check_interrupt();
  std::u32string result;
  for (const std::string_view character : characters_of(text)) {
    const int code = first_character(character).code;
    if (code < 0) fail("cannot save {}, as it is not UTF-8 text", excerpt(text));
    result += static_cast<char32_t>(code);
  }
  return result;
}

Texts unpack_texts(const File& file, const Layout& layout, std::string_view payload) {
  Texts texts{layout.shape, std::vector<std::string>(check_payload(file, layout, payload))};
  ElementWalk walk(layout);
  for (std::string& item : texts.items) {
    check_interrupt();
    const std::string_view element = payload.substr(walk.next(), layout.size);
    const std::string stored = layout.kind == 'U' ? from_utf32(file, element, layout.big_endian) : std::string(element);
    std::optional<std::string> string = composed(std::string_view(stored).substr(0, stored.find_last_not_of('\0') + 1));
    if (!string) file.fail("its byte strings are not UTF-8 text");
    item = std::move(*string);
  }
  return texts;
}

// The digits of each element, if a double would round any of them. Ids must stay apart.
template <typename Integer>
std::optional<Texts> long_integers(const File& file, const Layout& layout, std::string_view payload) {
  const auto at = [&](std::size_t offset) {
    Integer value = 0;
    std::memcpy(&value, payload.data() + offset, sizeof value);
    return layout.big_endian ? static_cast<Integer>(__builtin_bswap64(value)) : value;
  };
  const std::size_t count = check_payload(file, layout, payload);
  bool rounds = false;
  for (std::size_t index = 0; index < count && !rounds; ++index) {
    const Integer value = at(index * sizeof value);
    const std::uint64_t size = std::cmp_less(value, 0) ? -static_cast<std::uint64_t>(value) : value;
    rounds = std::bit_width(size) - std::countr_zero(size) > std::numeric_limits<double>::digits;
  }
  if (!rounds) return std::nullopt;
  Texts texts{layout.shape, std::vector<std::string>(count)};
  ElementWalk walk(layout);
  for (std::string& item : texts.items) {
    check_interrupt();
    item = std::to_string(at(walk.next()));
  }
  return texts;
}

std::string header_for(std::string_view type, const Shape& shape) {
  if (shape.size() > max_rank) fail("cannot save an array of {} axes, as NumPy allows {}", shape.size(), max_rank);
  std::string sizes;
  for (const std::size_t size : shape) sizes += text("{},", size);
  std::string header = text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  return std::string(magic) + '\1' + '\0' + static_cast<char>(header.size()) + static_cast<char>(header.size() >> 8) +
         header;
}

template <typename T>
std::string encode_as(std::string_view type, const Array& array) {
  std::string bytes = header_for(type, array.shape());
  bytes.reserve(bytes.size() + array.size() * sizeof(T));
  ask_for_huge_pages(bytes.data(), bytes.capacity());
  for_each_block(array, [&](std::span<const double> block) {
    std::array<T, block_size> converted;
    const void* first = block.data();
    if constexpr (!std::is_same_v<T, double>) {
      std::ranges::transform(block, converted.begin(), [](double value) { return static_cast<T>(value); });
      first = converted.data();
    }
    bytes.append(static_cast<const char*>(first), block.size() * sizeof(T));
  });
  return bytes;
}

bool holds_bytes_between(const Array& array, double lowest, double highest) {
  if (!array.palette()) return false;
  std::array<bool, 256> fits{};
  std::ranges::transform(*array.palette(), fits.begin(), [&](double value) {
    return lowest <= value && value <= highest && value == std::floor(value);
  });
  return std::ranges::all_of(array.bytes(), [&](std::uint8_t byte) { return fits[byte]; });
}

bool holds_booleans(const Array& array) {
  for (std::size_t index = 0; array.is_boolean() && index < array.size(); ++index) {
    if (std::isnan(array[index])) return false;
  }
  return array.is_boolean();
}

std::string encode_numbers(const Array& array) {
  if (holds_booleans(array)) return encode_as<bool>("|b1", array);
  if (holds_bytes_between(array, -128, 127)) return encode_as<std::int8_t>("|i1", array);
  if (holds_bytes_between(array, 0, 255)) return encode_as<std::uint8_t>("|u1", array);
  return encode_as<double>("<f8", array);
}

std::string encode_texts(const Texts& texts) {
  std::size_t width = 1;
  for (const std::string& item : texts.items) width = std::max(width, to_utf32(item).size());
  std::string bytes = header_for(text("<U{}", width), texts.shape);
  bytes.reserve(bytes.size() + 4 * element_count(Shape{texts.items.size(), width}));
  for (const std::string& item : texts.items) {
    std::u32string points = to_utf32(item);
    points.resize(width);
    bytes.append(reinterpret_cast<const char*>(points.data()), 4 * width);
  }
  return bytes;
}

}  // namespace

bool is_npy(const File& file) { return file.bytes.starts_with(magic); }

Data read_npy(const File& file) {
  if (!is_npy(file)) file.fail("this is not an npy file");
  std::string_view rest = std::string_view(file.bytes).substr(magic.size());
  const auto take = [&](std::size_t size) {
    if (rest.size() < size) file.fail("the file is cut off in its header");
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  };
  const int version = static_cast<std::uint8_t>(take(2)[0]);
  if (version < 1 || version > 3) file.fail("it has version {} of the npy format, and nnp reads 1 to 3", version);
  const std::size_t header_size = read_unsigned(take(version == 1 ? 2 : 4), false);
  const Layout layout = Header(file, take(header_size)).layout();
  if (layout.kind == 'U' || layout.kind == 'S') return unpack_texts(file, layout, rest);
  if (layout.size == 8 && (layout.kind == 'i' || layout.kind == 'u')) {
    const auto read = layout.kind == 'i' ? long_integers<std::int64_t> : long_integers<std::uint64_t>;
    if (std::optional<Texts> ids = read(file, layout, rest)) return std::move(*ids);
  }
  return unpack_numbers(file, layout, rest);
}

std::string encode_npy(const Data& data) {
  const auto* texts = std::get_if<Texts>(&data);
  return texts ? encode_texts(*texts) : encode_numbers(std::get<Array>(data));
}

}  // namespace nnp::io
