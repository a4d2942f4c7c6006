#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace nnp::model {

// How an integer unit is held: its value is `lowest`, plus the worth of each of its binary rows that is on. They are
// worth 1, 2, 4 and so on, but the last only as much as brings the total to `span`. So any setting of the rows is a
// value in the range, and no constraint has to keep it there. Some values then have two spellings, and `is_on` gives
// the usual one. Every sum of a network depends on the value alone, so no term has two rows of one integer.
struct Digits {
  // Of either end, so that every value and every difference of two is exact.
  static constexpr double farthest = 1e15;

  double lowest = 0;
  std::uint64_t span = 0;

  double highest() const { return lowest + static_cast<double>(span); }
  std::uint32_t count() const { return std::max<std::uint32_t>(std::bit_width(span), 1); }

  double worth(std::uint32_t place) const {
    const std::uint64_t power = std::uint64_t{1} << place;
    return static_cast<double>(place + 1 < count() ? power : span + 1 - power);
  }

  // The last row is on only where the others cannot reach the value.
  bool is_on(std::uint32_t place, double value) const {
    const std::uint32_t last = count() - 1;
    const auto height = static_cast<std::uint64_t>(value - lowest);
    const bool needs_last = height >> last != 0;
    if (place == last) return needs_last;
    return ((needs_last ? height - static_cast<std::uint64_t>(worth(last)) : height) >> place & 1) != 0;
  }

  bool operator==(const Digits&) const = default;
};

}  // namespace nnp::model
