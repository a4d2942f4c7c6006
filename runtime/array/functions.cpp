#include "runtime/array/functions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <utility>

#include "runtime/array/vector_calls.h"
#include "runtime/array/vectors.h"

// SLEEF's `cinz` functions give the same bits at each width. Its header declares only the widths that a file is
// compiled for.
#ifdef __x86_64__
#define NNP_SLEEF(name, error, ...)                                                                                   \
  extern "C" double Sleef_cinz_##name##d1_##error##purec(__VA_ARGS__);                                                \
  extern "C" void Sleef_cinz_##name##d4_##error##avx();                                                               \
  extern "C" void Sleef_cinz_##name##d8_##error##avx512fnofma();                                                      \
  constexpr Sleef<__VA_ARGS__> sleef_##name{Sleef_cinz_##name##d1_##error##purec, Sleef_cinz_##name##d4_##error##avx, \
                                            Sleef_cinz_##name##d8_##error##avx512fnofma};
#else
#define NNP_SLEEF(name, error, ...)                                    \
  extern "C" double Sleef_cinz_##name##d1_##error##purec(__VA_ARGS__); \
  constexpr Sleef<__VA_ARGS__> sleef_##name{Sleef_cinz_##name##d1_##error##purec};
#endif

namespace nnp::elementary {

template <typename... Arguments>
struct Sleef {
  double (*one)(Arguments...);
  VectorFunction four = nullptr;
  VectorFunction eight = nullptr;

  void operator()(std::span<double> x, auto... y) const {
    std::size_t done = 0;
    const double* second{y...};
    if (vector_lanes == 8 && x.size() >= 8) done = call_in_vectors<8>(eight, x.data(), second, x.size());
    if (vector_lanes == 4 && x.size() >= 4) done = call_in_vectors<4>(four, x.data(), second, x.size());
    for (; done < x.size(); ++done) x[done] = one(x[done], y[done]...);
  }
};

// `u10` is within one unit in the last place, and `u35` within 3.5 in a third of the time.
NNP_SLEEF(sin, u10, double)
NNP_SLEEF(cos, u10, double)
NNP_SLEEF(tan, u35, double)
NNP_SLEEF(asin, u35, double)
NNP_SLEEF(acos, u35, double)
NNP_SLEEF(atan, u35, double)
NNP_SLEEF(atan2, u35, double, double)
NNP_SLEEF(erf, u10, double)

namespace {

// SLEEF's exponentials, logarithms and powers take two or three times as long as these, which have no branches and so
// become vector code. std::fma rounds once on every CPU, if need be in software.

constexpr double endless = std::numeric_limits<double>::infinity();
constexpr double no_number = std::numeric_limits<double>::quiet_NaN();
// Adding this rounds to a whole number, and leaves it in the lowest bits.
constexpr double rounder = 0x1.8p52;

std::uint64_t bits_of(double number) { return std::bit_cast<std::uint64_t>(number); }
double from_bits(std::uint64_t bits) { return std::bit_cast<double>(bits); }

// A number in two parts, of which the first is so short that products with it are exact.
struct Parts {
  double high;
  double low;
};

constexpr Parts split(long double number) {
  const double high = std::bit_cast<double>(std::bit_cast<std::uint64_t>(static_cast<double>(number)) >> 32 << 32);
  return {high, static_cast<double>(number - high)};
}

constexpr long double long_ln2 = std::numbers::ln2_v<long double>;
constexpr long double long_log10e = std::numbers::log10e_v<long double>;
constexpr Parts ln2{split(long_ln2).high, 0x1.fdf473de6af28p-22};

constexpr double rest_of_ln2 = 0x1.abc9e3b39803fp-56;  // beyond std::numbers::ln2

// The sum of two numbers, and what rounding took from it. The first is 0, or not the smaller.
Parts exact_sum(double a, double b) { return {a + b, a - (a + b) + b}; }
Parts exact_product(double a, double b) { return {a * b, std::fma(a, b, -(a * b))}; }

// The sum of of[n] x^n, in two chains that run side by side.
template <std::size_t terms>
[[gnu::always_inline]] inline double series(const std::array<double, terms>& of, double x) {
  std::array<double, 2> sums{of[terms - 2 + terms % 2], of[terms - 1 - terms % 2]};
#pragma GCC unroll 16
  for (std::size_t n = terms - 2; n-- > 0;) sums[n % 2] = std::fma(sums[n % 2], x * x, of[n]);
  return std::fma(x, sums[1], sums[0]);
}

// Chebyshev fits, over the ranges in use, of what is left of a series without its first terms.
// (exp(r) - 1 - r) / r^2, and (exp(r) - 1 - r - r^2 / 2) / r^3
constexpr std::array exp_from_square{
    0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d37p-5,  0x1.11111111109a6p-7,  0x1.6c16c1789d1d7p-10,
    0x1.a01a01a7cebcdp-13, 0x1.a019b8ca26fcfp-16, 0x1.71de0d85293b8p-19, 0x1.2891d4ffbb0f9p-22, 0x1.af390ba7e6f47p-26};
constexpr std::array exp_from_cube{
    0x1.5555555555556p-3,  0x1.5555555555555p-5,  0x1.11111111109a6p-7,  0x1.6c16c16c167dap-10, 0x1.a01a01a7cebcdp-13,
    0x1.a01a01a48116fp-16, 0x1.71de0d85293b8p-19, 0x1.27e4e1dcf773bp-22, 0x1.af390ba7e6f47p-26, 0x1.1f6717774d5e0p-29};
// In powers of s^2: (2 artanh(s) - 2 s) / s^3, and (2 artanh(s) - 2 s - 2 s^3 / 3) / s^5
constexpr std::array artanh_from_cube{0x1.5555555555558p-1, 0x1.9999999995273p-2, 0x1.2492492dfd86cp-2,
                                      0x1.c71c62d5e53e0p-3, 0x1.7462b91b8df65p-3, 0x1.39fdcceb4bb45p-3,
                                      0x1.2b5f68a50d903p-3};
constexpr std::array artanh_from_fifth{0x1.999999999999ap-2, 0x1.2492492492522p-2, 0x1.c71c71c6ea5acp-3,
                                       0x1.745d177ad436ap-3, 0x1.3b1395b82701ep-3, 0x1.1118cd67251c5p-3,
                                       0x1.df7ba1f4809c3p-4, 0x1.e03a7acf07f85p-4};

// x is 2^twos (1 + f) with f near 0, and log(1 + f) is f - half_square + rest, by the series of 2 artanh(f / (2 + f)).
struct Reduced {
  [[gnu::always_inline]] explicit Reduced(double given) : x(given) {
    const bool is_tiny = x < std::numeric_limits<double>::min();
    const std::uint64_t lowest = bits_of(std::numbers::sqrt2 / 2);
    const std::uint64_t bits = bits_of(is_tiny ? x * 0x1p54 : x) + (bits_of(1) - lowest);
    twos = from_bits(bits_of(rounder) + (bits >> 52)) - (is_tiny ? rounder + 1023 + 54 : rounder + 1023);
    f = from_bits((bits << 12 >> 12) + lowest) - 1;
    const double s = f / (2 + f);
    half_square = 0.5 * f * f;
    rest = s * std::fma(s * s, series(artanh_from_cube, s * s), half_square);
  }

  double unless_special(double result) const {
    return x > 0 ? (x < endless ? result : x) : x == 0 ? -endless : no_number;
  }

  // log(x) + extra
  double natural(double extra = -0.0) const {
    return unless_special(std::fma(twos, ln2.high, f - (half_square - std::fma(twos, ln2.low, rest + extra))));
  }

  // log(x) to about 65 bits, if x is above 0 and finite.
  [[gnu::always_inline]] Parts natural_in_parts() const {
    const Parts divisor = exact_sum(2, f);
    const double inverse = 1 / divisor.high;
    const double s = f * inverse;
    const double missed = std::fma(-s, divisor.low, std::fma(-s, divisor.high, f)) * inverse;
    const auto [z, z_low] = exact_product(s, s);
    const Parts cube = exact_product(z, s);
    const Parts term = exact_product(cube.high, 2.0 / 3);
    constexpr double rest_of_two_thirds = 0x1.5555555555555p-55;
    double low = std::fma(std::fma(z_low, s, cube.low), 2.0 / 3, std::fma(cube.high, rest_of_two_thirds, term.low));
    low = std::fma(2 * missed, 1 + std::fma(z, z, z), low);
    const Parts near = exact_sum(2 * s, term.high);
    const Parts whole = exact_sum(twos * ln2.high, near.high);
    low = std::fma(twos, ln2.low, low + near.low + whole.low);
    return exact_sum(whole.high, std::fma(cube.high * z, series(artanh_from_fifth, z), low));
  }

  // In the base that has these logarithms of e and of 2.
  double in_base(Parts of_e, Parts of_two) const {
    const double high = from_bits(bits_of(f - half_square) >> 32 << 32);
    const double low = f - high - half_square + rest;
    const double whole = twos * of_two.high;
    const double sum = std::fma(high, of_e.high, whole);
    const double lost = std::fma(high, of_e.high, whole - sum);
    return unless_special(
        sum + std::fma(low, of_e.high + of_e.low, std::fma(high, of_e.low, std::fma(twos, of_two.low, lost))));
  }

  double x, twos, f, half_square, rest;
};

[[gnu::always_inline]] inline double log_one_plus(double x) {
  const double sum = 1 + x;
  return Reduced(sum).natural(x < 0x1p53 ? (x - (sum - 1)) / sum : 0);
}

// exp(x) is 2^twos exp(high + low), where `low` is tiny.
struct Exponential {
  [[gnu::always_inline]] Exponential(double given, double lowest) {
    const double x = std::min(std::max(given, lowest), 711.0);
    const double shifted = std::fma(x, std::numbers::log2e, rounder + 2 * 1023);
    const double twos = shifted - (rounder + 2 * 1023);
    biased_twos = bits_of(shifted);
    high = std::fma(-twos, std::numbers::ln2, x);
    low = -twos * rest_of_ln2;
  }

  // exp(high + low) - 1 - high
  [[gnu::always_inline]] double rest() const {
    const double r = high + low;
    return std::fma(r * r, series(exp_from_square, r), low);
  }

  // In two steps, as 2^twos may be out of range where the result is not.
  double scaled(double number) const {
    return number * from_bits(biased_twos / 2 << 52) * from_bits((biased_twos - biased_twos / 2) << 52);
  }

  std::uint64_t biased_twos;  // in the lowest bits
  double high, low;
};

[[gnu::always_inline]] inline double exponential(double x) {
  const Exponential parts(x, -750);
  const Parts sum = exact_sum(1, parts.high);
  return parts.scaled(sum.high + (sum.low + parts.rest()));
}

// (exp(x) - 1) / 2, which is finite as far as sinh and cosh are.
[[gnu::always_inline]] inline double half_expm1(double x) {
  const Exponential parts(x, -40);
  const double eighth = from_bits((parts.biased_twos - 1023 - 3) << 52);
  return 4 * std::fma(eighth, parts.high + parts.rest(), eighth - 0.125);
}

// exp(exponent * logarithm), with so little lost before the last rounding that it is nearly always the nearest double.
[[gnu::always_inline]] inline double power_from(Parts logarithm, double exponent) {
  const Parts product = exact_product(exponent, logarithm.high);
  const Exponential parts(product.high, -750);
  const double r = parts.high;
  const double low = std::abs(product.high) < 750 ? std::fma(exponent, logarithm.low, product.low + parts.low) : 0;
  const Parts square = exact_product(r, 0.5 * r);
  const Parts first = exact_sum(1, r);
  const Parts sum = exact_sum(first.high, square.high);
  const double rest = std::fma(r * r * r, series(exp_from_cube, r), first.low + sum.low + square.low);
  return parts.scaled(sum.high + std::fma(low, sum.high + rest, rest));
}

bool is_low_power(double exponent) { return exponent == 1 || exponent == 2 || exponent == 3 || exponent == 4; }

double low_power(double base, double exponent) {
  const double square = base * base;
  return exponent == 1 ? base : exponent == 2 ? square : square * (exponent == 3 ? base : square);
}

// of_size() gives the power of abs(base), where both are finite and the base is not 0.
double power_by_cases(double base, double exponent, auto of_size) {
  if (is_low_power(exponent)) return low_power(base, exponent);
  if (exponent == 0.5) return std::sqrt(base);
  if (std::isunordered(base, exponent)) return no_number;
  if (base == 0 || std::isinf(base) || std::isinf(exponent)) return std::pow(base, exponent);  // 0, 1 or infinite
  if (base > 0) return of_size();
  return std::floor(exponent) != exponent           ? no_number
         : std::floor(exponent / 2) == exponent / 2 ? of_size()
                                                    : -of_size();
}

template <typename One>
void replace_each(std::span<double> values, One one) {
  in_vectors([=](auto) {
    for (double& value : values) [[clang::always_inline]]
      value = one(value);
  });
}

}  // namespace

double power(double base, double exponent) {
  return power_by_cases(base, exponent, [=] {
    return in_vectors([=](auto) { return power_from(Reduced(std::abs(base)).natural_in_parts(), exponent); });
  });
}

void power(std::span<double> out, const double* bases, const double* exponents) {
  constexpr std::size_t step = 256;
  std::array<double, step> highs;
  std::array<double, step> lows;
  for (std::size_t first = 0; first < out.size(); first += step) {
    const std::size_t count = std::min(step, out.size() - first);
    in_vectors([count, x = bases + first, y = exponents + first, results = highs.data(), lows = lows.data()](auto) {
      const double only = y[0];
      std::size_t others = 0;
      for (std::size_t i = 0; i < count; ++i) others += y[i] != only;
      if (others == 0 && only == 0.5) {
        for (std::size_t i = 0; i < count; ++i) results[i] = std::sqrt(x[i]);
      } else if (others == 0 && is_low_power(only)) {
        for (std::size_t i = 0; i < count; ++i) results[i] = low_power(x[i], only);
      } else {
        // In two loops, as the CPU can overlap the turns of a short one.
        for (std::size_t i = 0; i < count; ++i) {
          const Parts logarithm = Reduced(std::abs(x[i])).natural_in_parts();
          results[i] = logarithm.high;
          lows[i] = logarithm.low;
        }
        std::size_t odd_ones = 0;
        for (std::size_t i = 0; i < count; ++i) {
          results[i] = power_from({results[i], lows[i]}, y[i]);
          // Each special exponent is a multiple of a half, or not finite.
          odd_ones += !(x[i] > 0) + (x[i] == endless) + !(std::floor(2 * y[i]) < 2 * y[i]);
        }
        for (std::size_t i = 0; odd_ones > 0 && i < count; ++i)
          results[i] = power_by_cases(x[i], y[i], [&] { return results[i]; });
      }
    });
    std::copy_n(highs.begin(), count, &out[first]);
  }
}

void abs(std::span<double> values) {
  replace_each(values, [](double x) { return std::abs(x); });
}
void sign(std::span<double> values) {
  replace_each(values, [](double x) { return x > 0 ? 1 : x < 0 ? -1 : x + 0.0; });
}
void floor(std::span<double> values) {
  replace_each(values, [](double x) { return std::floor(x); });
}
void ceil(std::span<double> values) {
  replace_each(values, [](double x) { return std::ceil(x); });
}
void trunc(std::span<double> values) {
  replace_each(values, [](double x) { return std::trunc(x); });
}
void sqrt(std::span<double> values) {
  replace_each(values, [](double x) { return std::sqrt(x); });
}

void sin(std::span<double> values) { sleef_sin(values); }
void cos(std::span<double> values) { sleef_cos(values); }
void tan(std::span<double> values) { sleef_tan(values); }
void arcsin(std::span<double> values) { sleef_asin(values); }
void arccos(std::span<double> values) { sleef_acos(values); }
void arctan(std::span<double> values) { sleef_atan(values); }
void arctan2(std::span<double> out, const double* y, const double* x) {
  std::copy_n(y, out.size(), out.begin());
  sleef_atan2(out, x);
}
void erf(std::span<double> values) { sleef_erf(values); }

// SLEEF's takes twice as long, even in vectors.
void lgamma(std::span<double> values) {
  for (double& value : values) value = std::lgamma(value);
}

void log(std::span<double> values) {
  replace_each(values, [](double x) { return Reduced(x).natural(); });
}
void log1p(std::span<double> values) {
  replace_each(values, [](double x) { return log_one_plus(x); });
}

void log2(std::span<double> values) {
  static constexpr Parts of_e = split(1 / long_ln2);
  replace_each(values, [](double x) { return Reduced(x).in_base(of_e, {1, 0}); });
}

void log10(std::span<double> values) {
  static constexpr Parts of_e = split(long_log10e);
  static constexpr Parts of_two = split(long_ln2 * long_log10e);
  replace_each(values, [](double x) { return Reduced(x).in_base(of_e, of_two); });
}

void exp(std::span<double> values) {
  replace_each(values, [](double x) { return exponential(x); });
}

void expm1(std::span<double> values) {
  replace_each(values, [](double x) { return std::abs(x) < 0x1p-60 ? x : 2 * half_expm1(x); });
}

void sigmoid(std::span<double> values) {
  replace_each(values, [](double x) {
    const double decay = exponential(-std::abs(x));
    return (x >= 0 ? 1 : decay) / (1 + decay);
  });
}

void softplus(std::span<double> values) {
  replace_each(values, [](double x) { return (x > 0 ? x : 0) + log_one_plus(exponential(-std::abs(x))); });
}

void sinh(std::span<double> values) {
  replace_each(values, [](double x) {
    const double half = half_expm1(std::abs(x));
    return std::abs(x) < 0x1p-60 ? x : std::copysign(half + (half < 0x1p60 ? half / (2 * half + 1) : 0), x);
  });
}

void cosh(std::span<double> values) {
  replace_each(values, [](double x) {
    const double half = half_expm1(std::abs(x));
    return half < 0x1p60 ? 1 + half * half / (half + 0.5) : half;
  });
}

void tanh(std::span<double> values) {
  replace_each(values, [](double x) {
    const double half = half_expm1(2 * std::abs(x));
    return std::abs(x) < 0x1p-60 ? x : std::copysign(half > 0x1p60 ? 1 : half / (half + 1), x);
  });
}

// Far out, these two are log(2 x), and x * x may overflow.
void arcsinh(std::span<double> values) {
  replace_each(values, [](double given) {
    const double x = std::abs(given);
    const bool is_far = x > 0x1p60;
    const double near = x + x * x / (1 + std::sqrt(1 + x * x));
    return std::copysign(log_one_plus(is_far ? x : near) + (is_far ? std::numbers::ln2 : 0), given);
  });
}

void arccosh(std::span<double> values) {
  replace_each(values, [](double x) {
    const bool is_far = x > 0x1p60;
    const double near = x < 1 ? no_number : x - 1 + std::sqrt((x - 1) * (x + 1));
    return log_one_plus(is_far ? x : near) + (is_far ? std::numbers::ln2 : 0);
  });
}

void arctanh(std::span<double> values) {
  replace_each(values,
               [](double x) { return std::copysign(log_one_plus(2 * std::abs(x) / (1 - std::abs(x))) / 2, x); });
}

}  // namespace nnp::elementary
