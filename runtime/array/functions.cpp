#include "runtime/array/functions.h"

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

// Without fused operations, SLEEF's exponentials and logarithms either miss such values as exp(1), or take two or three
// times as long as these, which have no branches and so become vector code.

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

// The sum of coefficient(n) x^n for n below `terms`, in two chains that run side by side.
template <int terms, auto coefficient>
[[gnu::always_inline]] inline double series(double x) {
  static_assert(terms % 2 == 0);
  return [x]<int... n>(std::integer_sequence<int, n...>) {
    constexpr std::array<double, terms> of{coefficient(2 * n)..., coefficient(2 * n + 1)...};
    double even = of[terms / 2 - 1];
    double odd = of[terms - 1];
    ((n > 0 ? (even = even * (x * x) + of[terms / 2 - 1 - n], odd = odd * (x * x) + of[terms - 1 - n]) : 0), ...);
    return even + x * odd;
  }(std::make_integer_sequence<int, terms / 2>{});
}

constexpr double of_artanh(int n) { return 2.0 / (2 * n + 3); }
constexpr double of_exp(int n) { return n == 0 ? 0.5 : of_exp(n - 1) / (n + 2); }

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
    rest = s * (half_square + s * s * series<10, of_artanh>(s * s));
  }

  double unless_special(double result) const {
    return x > 0 ? (x < endless ? result : x) : x == 0 ? -endless : no_number;
  }

  // log(x) + extra
  double natural(double extra = 0) const {
    return unless_special(twos * ln2.high + (f - (half_square - (rest + (twos * ln2.low + extra)))));
  }

  // In the base that has these logarithms of e and of 2.
  double in_base(Parts of_e, Parts of_two) const {
    const double high = from_bits(bits_of(f - half_square) >> 32 << 32);
    const double low = f - high - half_square + rest;
    const double whole = twos * of_two.high;
    const double sum = whole + high * of_e.high;
    const double lost = whole - sum + high * of_e.high;
    return unless_special(sum + (twos * of_two.low + (low + high) * of_e.low + low * of_e.high + lost));
  }

  double x, twos, f, half_square, rest;
};

[[gnu::always_inline]] inline double log_one_plus(double x) {
  const double sum = 1 + x;
  return Reduced(sum).natural(x < 0x1p53 ? (x - (sum - 1)) / sum : 0);
}

// exp(x) is 2^twos (1 + high + low).
struct Exponential {
  [[gnu::always_inline]] Exponential(double given, double lowest) {
    const double x = given > 711 ? 711 : given < lowest ? lowest : given;
    twos = x * std::numbers::log2e + rounder - rounder;
    high = x - twos * ln2.high;
    const double r = high - twos * ln2.low;
    low = r * r * series<12, of_exp>(r) - twos * ln2.low;
  }

  double twos, high, low;
};

double two_to(double power) { return from_bits(bits_of(power + (rounder + 1023)) << 52); }

[[gnu::always_inline]] inline double exponential(double x) {
  const auto [twos, high, low] = Exponential(x, -750);
  const double sum = 1 + high;
  // The whole power of two may be out of range where the result is not.
  const double shift = twos < 0 ? -64 : 64;
  return (sum + (1 - sum + high + low)) * two_to(twos - shift) * (twos < 0 ? 0x1p-64 : 0x1p64);
}

// (exp(x) - 1) / 2, which is finite as far as sinh and cosh are.
[[gnu::always_inline]] inline double half_expm1(double x) {
  const auto [twos, high, low] = Exponential(x, -40);
  const double eighth = two_to(twos - 3);
  return 4 * (eighth * (high + low) + (eighth - 0.125));
}

template <typename One>
void replace_each(std::span<double> values, One one) {
  in_vectors([=](auto) {
    for (double& value : values) [[clang::always_inline]]
      value = one(value);
  });
}

}  // namespace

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
void arctan2(std::span<double> y, const double* x) { sleef_atan2(y, x); }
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
