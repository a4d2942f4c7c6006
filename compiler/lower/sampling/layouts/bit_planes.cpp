#include "compiler/lower/sampling/layouts/bit_planes.h"

namespace nnp::lower {
namespace {

// Exchanges the bits of `high` under the mask with those of `low` that lie `distance` above them.
void exchange_bits(Value& low, Value& high, int distance, std::uint64_t mask) {
  const Value differing = ((low >> distance) ^ high) & mask;
  high = high ^ differing;
  low = low ^ (differing << distance);
}

}  // namespace

Planes add_bits(Planes number, std::vector<Value> bits) {
  for (Value& digit : number) {
    std::vector<Value> carries;
    for (std::size_t next = 0; next + 1 < bits.size(); next += 2) {
      const Value odd = bits[next] ^ bits[next + 1];
      const Value both = bits[next] & bits[next + 1];
      carries.push_back(both | (odd & digit));
      digit = digit ^ odd;
    }
    if (bits.size() % 2 == 1) {
      carries.push_back(digit & bits.back());
      digit = digit ^ bits.back();
    }
    bits = std::move(carries);
  }
  return number;
}

std::array<Value, 8> spread_to_bytes(Planes number) {
  number.resize(4, number[0].builder->constant(Element::u64, 0, number[0].lanes()));
  // A transposition of 4 by 4 bits, within each half of every byte.
  exchange_bits(number[0], number[1], 1, 0x5555555555555555);
  exchange_bits(number[2], number[3], 1, 0x5555555555555555);
  exchange_bits(number[0], number[2], 2, 0x3333333333333333);
  exchange_bits(number[1], number[3], 2, 0x3333333333333333);
  constexpr std::uint64_t low_halves = 0x0f0f0f0f0f0f0f0f;
  std::array<Value, 8> bytes;
  for (int bit = 0; bit < 4; ++bit) {
    bytes[bit] = bitcast(number[bit] & low_halves, Element::u8);
    bytes[bit + 4] = bitcast((number[bit] >> 4) & low_halves, Element::u8);
  }
  return bytes;
}

Value plane_from_mask(Value mask) { return bitcast(splat(mask, 2 * plane_words(*mask.builder)), Element::u64); }

Value any_bit(Value plane) { return any(not_equal(plane, 0)); }

}  // namespace nnp::lower
