#include "runtime/io/arrays/images.h"

#include <algorithm>

#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/packed.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// The numbers in a Netpbm file, among blanks and comments.
class NetpbmText {
 public:
  explicit NetpbmText(const File& file) : file_(file), rest_(std::string_view(file.bytes).substr(2)) {}

  // Plain PBM needs no blanks between its digits.
  std::size_t number(std::string_view meaning, std::size_t highest, std::size_t most_digits = 12) {
    skip_blanks();
    if (rest_.empty()) fail_here(text("the file is cut off where {} should follow", meaning));
    std::size_t digits = 0;
    std::size_t value = 0;
    for (; digits < std::min(most_digits, rest_.size()) && '0' <= rest_[digits] && rest_[digits] <= '9'; ++digits) {
      value = 10 * value + (rest_[digits] - '0');
    }
    if (digits == 0 || value > highest) {
      std::string_view rest = rest_;
      fail_here(text("expected {} from 0 to {}, found {}", meaning, highest, excerpt(take_line(rest))));
    }
    rest_.remove_prefix(digits);
    return value;
  }

  void finish() {
    skip_blanks();
    if (!rest_.empty()) fail_here("the file goes on after the pixels that its header promises");
  }

  // One blank parts the header from the pixels, which take `size` bytes. A last newline may follow them, unless that
  // blank starts a CRLF, as then the extra byte may be the first.
  std::string_view raster(std::size_t size) const {
    const std::string_view bytes = rest_.substr(std::min<std::size_t>(rest_.size(), 1));
    const std::string_view extra = bytes.substr(std::min(size, bytes.size()));
    return (extra == "\n" || extra == "\r\n") && !rest_.starts_with("\r\n") ? bytes.substr(0, size) : bytes;
  }

 private:
  void skip_blanks() {
    while (!rest_.empty() && (rest_[0] == '#' || trimmed(rest_.substr(0, 1)).empty())) {
      if (rest_[0] == '#') {
        take_line(rest_);
      } else {
        rest_.remove_prefix(1);
      }
    }
  }

  [[noreturn]] void fail_here(const std::string& message) const {
    throw file_.error_at(1 + std::count(file_.bytes.begin(), file_.bytes.end() - rest_.size(), '\n'), message);
  }

  const File& file_;
  std::string_view rest_;
};

Array read_plain_pixels(const File& file, NetpbmText& numbers, const Shape& shape, std::size_t highest, bool bits) {
  const std::size_t count = file.claimed_elements(shape);
  if (count > file.bytes.size()) file.fail("the header promises {} pixels, but the file is cut off", count);
  Array pixels = generate_array(shape, true, [&](std::span<double> block) {
    for (double& pixel : block) pixel = bits ? numbers.number("a pixel", 1, 1) : numbers.number("a pixel", highest);
  });
  numbers.finish();
  return pixels;
}

// Each row starts on a new byte.
Array read_packed_bits(const File& file, const NetpbmText& header, const Shape& shape) {
  const std::size_t row_size = (shape[1] + 7) / 8;
  std::string_view raster = header.raster(shape[0] * row_size);
  check_payload(file, {.size = 1, .shape = {shape[0], row_size}}, raster);
  std::vector<std::uint8_t> pixels;
  pixels.reserve(file.claimed_elements(shape));
  for (; !raster.empty(); raster.remove_prefix(row_size)) {
    check_interrupt();
    for (std::size_t column = 0; column < shape[1]; ++column)
      pixels.push_back(raster[column / 8] >> (7 - column % 8) & 1);
  }
  return Array::from_uint8(shape, std::move(pixels));
}

Array ink_of(const Array& greys, double white) {
  return greys.map([=](double grey) { return (white - grey) / white; });
}

}  // namespace

bool is_netpbm(const File& file) {
  const std::string_view bytes = file.bytes;
  if (bytes.size() < 3 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6') return false;
  const std::size_t next = bytes.find_first_not_of(" \t\r\n", 2);
  return next != std::string_view::npos &&
         (bytes[next] == '#' || (next > 2 && '0' <= bytes[next] && bytes[next] <= '9'));
}

Array read_netpbm(const File& file) {
  if (!is_netpbm(file)) file.fail("this is not a PBM or PGM picture, which starts with P1, P2, P4 or P5");
  constexpr std::size_t longest_side = 1'000'000'000;
  const char kind = file.bytes[1];
  if (kind == '3' || kind == '6') file.fail("this is a PPM picture, in colour; save it as PNG, PGM or PBM");
  NetpbmText numbers(file);
  const std::size_t width = numbers.number("a width", longest_side);
  const Shape shape = {numbers.number("a height", longest_side), width};
  if (kind == '1') return read_plain_pixels(file, numbers, shape, 1, true);
  if (kind == '4') return read_packed_bits(file, numbers, shape);

  const std::size_t white = numbers.number("the value of white", 65535);
  if (white == 0) file.fail("the value of white is 0");
  if (kind == '2') return ink_of(read_plain_pixels(file, numbers, shape, white, false), white);
  const Layout layout{.kind = 'u', .size = white > 255 ? 2U : 1U, .big_endian = true, .shape = shape};
  const Array greys = unpack_numbers(file, layout, numbers.raster(shape[0] * width * layout.size));
  for (std::size_t at = 0; at < greys.size(); ++at) {
    if (greys[at] > white) file.fail("a pixel has the value {}, but white is {}", greys[at], white);
  }
  return ink_of(greys, white);
}

bool is_idx(const File& file) {
  const std::string_view bytes = file.bytes;
  return bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0 && 0x08 <= bytes[2] && bytes[2] <= 0x0E &&
         bytes[2] != 0x0A;
}

Array read_idx(const File& file) {
  if (!is_idx(file)) file.fail("this is not an IDX file");
  const std::string_view bytes = file.bytes;
  const std::size_t type = bytes[2] - 0x08;
  const std::size_t header_size = 4 + 4 * static_cast<std::uint8_t>(bytes[3]);
  if (bytes.size() < header_size) file.fail("the file is cut off in its header");
  constexpr std::size_t sizes[] = {1, 1, 0, 2, 4, 4, 8};
  Layout layout{.kind = "ui-iiff"[type], .size = sizes[type], .big_endian = true};
  for (std::size_t at = 4; at < header_size; at += 4) layout.shape.push_back(read_unsigned(bytes.substr(at, 4), true));
  return unpack_numbers(file, layout, bytes.substr(header_size));
}

}  // namespace nnp::io
