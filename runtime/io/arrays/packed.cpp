#include "runtime/io/arrays/packed.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "runtime/array/selection.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp::io {
namespace {

static_assert(std::endian::native == std::endian::little);

// Of elements that lie side by side.
using Decoder = void (*)(const char* bytes, bool big_endian, std::span<double> out);

template <typename T>
void decode(const char* bytes, bool big_endian, std::span<double> out) {
  const auto each = [&](auto reverses) {
    tabulate_in_vectors(out.data(), out.size(), [=](std::size_t index) {
      std::array<char, sizeof(T)> copy;
      std::memcpy(copy.data(), bytes + index * sizeof(T), sizeof(T));
      if (reverses) std::ranges::reverse(copy);
      T value;
      std::memcpy(&value, copy.data(), sizeof(T));
      return std::isnan(static_cast<double>(value)) ? unknown : static_cast<double>(value);
    });
  };
  big_endian ? each(std::true_type{}) : each(std::false_type{});
}

void decode_half(const char* bytes, bool big_endian, std::span<double> out) {
  decode<std::uint16_t>(bytes, big_endian, out);
  for (double& value : out) {
    const auto bits = static_cast<int>(value);
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double size = exponent == 31  ? HUGE_VAL
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    value = exponent == 31 && fraction != 0 ? unknown : bits >> 15 ? -size : size;
  }
}

struct NumberType {
  char kind;
  std::size_t size;
  Decoder decoder;
};

constexpr NumberType number_types[] = {
    {'b', 1, decode<std::uint8_t>},
    {'u', 1, decode<std::uint8_t>},
    {'u', 2, decode<std::uint16_t>},
    {'u', 4, decode<std::uint32_t>},
    {'u', 8, decode<std::uint64_t>},
    {'i', 1, decode<std::int8_t>},
    {'i', 2, decode<std::int16_t>},
    {'i', 4, decode<std::int32_t>},
    {'i', 8, decode<std::int64_t>},
    {'f', 2, decode_half},
    {'f', 4, decode<float>},
    {'f', 8, decode<double>},
    {'f', sizeof(long double), decode<long double>},
};

Decoder decoder_for(const File& file, const Layout& layout) {
  for (const NumberType& type : number_types) {
    if (type.kind == layout.kind && type.size == layout.size) return type.decoder;
  }
  file.fail("its elements have the type {}{}, which nnp cannot read", layout.kind, layout.size);
}

}  // namespace

std::uint32_t read_unsigned(std::string_view bytes, bool big_endian) {
  std::uint32_t value = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    value = value << 8 | static_cast<std::uint8_t>(bytes[big_endian ? at : bytes.size() - 1 - at]);
  }
  return value;
}

std::size_t check_payload(const File& file, const Layout& layout, std::string_view payload) {
  const std::size_t count = file.claimed_elements(layout.shape);
  const std::size_t promised = count * layout.size;
  if (payload.size() != promised) {
    file.fail("the header promises {} bytes of data, but {} follow{}", promised, payload.size(),
              payload.size() < promised ? ": the file is cut off" : "");
  }
  return count;
}

Array unpack_numbers(const File& file, const Layout& layout, std::string_view payload) {
  const Decoder decoder = decoder_for(file, layout);
  check_payload(file, layout, payload);
  if (layout.column_major) {
    Layout as_stored = layout;
    as_stored.column_major = false;
    std::ranges::reverse(as_stored.shape);
    return gather(unpack_numbers(file, as_stored, payload), transposing(as_stored.shape));
  }
  if (layout.size == 1 && layout.kind != 'i') {
    const auto* first = reinterpret_cast<const std::uint8_t*>(payload.data());
    std::vector<std::uint8_t> bytes(first, first + payload.size());
    if (layout.kind == 'u') return Array::from_uint8(layout.shape, std::move(bytes));
    for (std::uint8_t& byte : bytes) byte = byte != 0;
    return Array::from_booleans(layout.shape, std::move(bytes));
  }
  const char* next = std::to_address(payload.begin());
  return generate_array(layout.shape, true, [&](std::span<double> block) {
    decoder(std::exchange(next, next + block.size() * layout.size), layout.big_endian, block);
  });
}

ElementWalk::ElementWalk(const Layout& layout) {
  Shape sizes = layout.shape;
  if (!layout.column_major) std::ranges::reverse(sizes);
  std::size_t stride = layout.size;
  for (const std::size_t size : sizes) {
    if (size != 1) axes_.push_back({size, stride});
    stride *= size;
  }
  if (layout.column_major) std::ranges::reverse(axes_);
}

std::size_t ElementWalk::next() {
  const std::size_t current = offset_;
  for (Axis& axis : axes_) {
    offset_ += axis.stride;
    if (++axis.at < axis.size) break;
    offset_ -= axis.stride * axis.size;
    axis.at = 0;
  }
  return current;
}

}  // namespace nnp::io
