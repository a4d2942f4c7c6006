#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace nnp::inference {

// Replaces x, which is at least 0, by exp(-x). It may be a number or a vector of Real. The library's exp takes one
// number at a time, and rounds differently from one machine to the next. This has the bits of kernel::exp.
template <typename Real, typename Lanes>
[[gnu::always_inline]] inline void decay(Lanes& x) {
  constexpr bool is_short = sizeof(Real) == 4;
  using Bits = std::conditional_t<std::is_same_v<Lanes, Real>, std::conditional_t<is_short, std::int32_t, std::int64_t>,
                                  decltype(x < 0)>;
  constexpr auto taylor = [] {
    std::array<double, is_short ? 8 : 14> terms{1};
    for (std::size_t power = 1; power < terms.size(); ++power) terms[power] = terms[power - 1] / power;
    return terms;
  }();
  constexpr int fraction_width = std::numeric_limits<Real>::digits - 1;
  // Adding it rounds a number to a whole one, which is left in the low bits.
  constexpr Real rounder = 1.5 * (std::uint64_t{1} << fraction_width);
  constexpr Real limit = is_short ? 87 : 708;

  const Lanes held = x <= limit ? -x : Lanes{};
  const Lanes shifted = held * std::numbers::log2e_v<Real> + rounder;
  const Lanes twos = shifted - rounder;
  const Lanes rest = (held - twos * Real(0.693359375)) + twos * Real(2.121944400546905827679e-4);
  Lanes sum = Lanes{} + Real(taylor.back());
#pragma GCC unroll 16
  for (int power = taylor.size() - 2; power >= 0; --power) sum = sum * rest + Real(taylor[power]);
  const Bits exponent = __builtin_bit_cast(Bits, shifted + Real(std::numeric_limits<Real>::max_exponent - 1)) & 0x7ff;
  x = x <= limit ? sum * __builtin_bit_cast(Lanes, exponent << fraction_width) : Lanes{};
}

}  // namespace nnp::inference
