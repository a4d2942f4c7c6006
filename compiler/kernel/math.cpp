#include "compiler/kernel/math.h"

#include <bit>
#include <numbers>

namespace nnp::kernel {
namespace {

struct Format {
  Element bits;
  int fraction_width;
  int exponent_bias;
  int exp_terms;
  int log_terms;
};

Format format_of(Value x) {
  return x.element() == Element::f32 ? Format{Element::i32, 23, 127, 8, 4} : Format{Element::i64, 52, 1023, 14, 10};
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = -2.121944400546905827679e-4;

}  // namespace

Value polynomial(Value x, std::span<const double> coefficients) {
  Value sum = x.builder->constant(x.element(), coefficients.back(), x.lanes());
  for (std::size_t power = coefficients.size() - 1; power-- > 0;) sum = sum * x + coefficients[power];
  return sum;
}

Value raised(Value base, Value exponent) {
  const Variable result = base.builder->variable(base);
  base.builder->loop(1, exponent, [&](Value) { result.set(result.get() * base); });
  return result.get();
}

Value exp(Value x) {
  const Format format = format_of(x);
  const double limit = (format.exponent_bias - 1) * std::numbers::ln2;
  const Value held = min(max(x, -limit), limit + std::numbers::ln2);

  // x = n ln 2 + r. Adding a number with no room for a fraction rounds n, and leaves it in the low bits.
  const double rounder = 1.5 * static_cast<double>(std::uint64_t{1} << format.fraction_width);
  const Value shifted = held * std::numbers::log2e + rounder;
  const Value n = shifted - rounder;
  const Value r = add_exact_product(held, n, -ln2_high) - n * ln2_low;

  std::vector<double> taylor{1};
  for (int power = 1; power < format.exp_terms; ++power) taylor.push_back(taylor.back() / power);
  const Value exp_r = polynomial(r, taylor);
  const Value power_of_two = (bitcast(shifted, format.bits) + format.exponent_bias) << format.fraction_width;
  return exp_r * bitcast(power_of_two, x.element());
}

Value log(Value x) {
  const Format format = format_of(x);
  // x = 2^n m, with m between sqrt(1/2) and sqrt(2).
  const Value root_half = bitcast(x.builder->constant(x.element(), std::numbers::sqrt2 / 2), format.bits);
  const Value bits = bitcast(x, format.bits);
  const Value exponent = (bits - root_half) >> format.fraction_width;
  const Value m = bitcast(bits - (exponent << format.fraction_width), x.element());

  // log m = 2 atanh(s)
  const Value above_one = m - 1;
  const Value s = above_one / (m + 1);
  std::vector<double> series(format.log_terms);
  for (int term = 0; term < format.log_terms; ++term) series[term] = 2.0 / (2 * term + 1);
  const Value log_m = polynomial(s * s, series) * s;
  return convert(convert(exponent, Element::i32), x.element()) * std::numbers::ln2 + log_m;
}

}  // namespace nnp::kernel
