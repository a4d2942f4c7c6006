// The functions of one number against the C library's long doubles, and the same bits at every width of vector.

#include "runtime/array/vectors.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "runtime/array/algebra.h"
#include "runtime/array/functions.h"
#include "runtime/array/product.h"
#include "runtime/array/reduce.h"
#include "runtime/base/random.h"

namespace nnp {
namespace {

struct Case {
  const char* name;
  elementary::Function* function;
  long double (*exact)(long double);
  double last_places;  // of error
};

const Case cases[] = {
    {"exp", elementary::exp, expl, 1},
    {"log", elementary::log, logl, 1},
    {"log1p", elementary::log1p, log1pl, 1},
    {"log2", elementary::log2, log2l, 1},
    {"log10", elementary::log10, log10l, 1},
    {"sin", elementary::sin, sinl, 1},
    {"cos", elementary::cos, cosl, 1},
    {"erf", elementary::erf, erfl, 1},
    {"expm1", elementary::expm1, expm1l, 3.5},
    {"tan", elementary::tan, tanl, 3.5},
    {"arcsin", elementary::arcsin, asinl, 3.5},
    {"arccos", elementary::arccos, acosl, 3.5},
    {"arctan", elementary::arctan, atanl, 3.5},
    {"sinh", elementary::sinh, sinhl, 3.5},
    {"cosh", elementary::cosh, coshl, 3.5},
    {"tanh", elementary::tanh, tanhl, 3.5},
    {"arcsinh", elementary::arcsinh, asinhl, 3.5},
    {"arccosh", elementary::arccosh, acoshl, 3.5},
    {"arctanh", elementary::arctanh, atanhl, 3.5},
    {"lgamma", [](std::span<double> x) { elementary::abs(x), elementary::lgamma(x); },
     [](long double x) { return lgammal(fabsl(x)); }, 3.5},
    {"sigmoid", elementary::sigmoid, [](long double x) { return 1 / (1 + expl(-x)); }, 3.5},
    {"softplus", elementary::softplus, [](long double x) { return x > 99 ? x : log1pl(expl(x)); }, 3.5},
};

std::vector<double> arguments() {
  std::vector<double> values{0, 1, 2, 709.7, 710.4, 711, 745, 5e-324, 1e-310, 1e300, HUGE_VAL, unknown};
  Random random(1);
  for (int count = 0; count < 2000; ++count) {
    values.push_back(3 * random.uniform());
    values.push_back(1 + random.normal() * std::exp2(-50 * random.uniform()));
    values.push_back(std::exp2(24 * random.uniform() - 14));
    values.push_back(std::exp2(2000 * random.uniform() - 1000));
  }
  for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  return values;
}

std::vector<double> results_of(elementary::Function* function, std::vector<double> values) {
  return function(values), values;
}

std::vector<std::uint64_t> bits_of(const std::vector<double>& values) {
  std::vector<std::uint64_t> bits(values.size());
  std::ranges::transform(values, bits.begin(),
                         [](double x) { return std::bit_cast<std::uint64_t>(std::isnan(x) ? unknown : x); });
  return bits;
}

void expect_same_at_each_width(const std::string& name, const std::function<std::vector<double>()>& work) {
  const std::size_t widest = vector_lanes;
  const std::vector<std::uint64_t> expected = bits_of(work());
  for (vector_lanes = 2; vector_lanes < widest; vector_lanes *= 2)
    EXPECT_TRUE(bits_of(work()) == expected) << name << " in " << vector_lanes;
}

TEST(Functions, AreAsExactAsTheManualSays) {
  const std::vector<double> given = arguments();
  for (const auto& [name, function, exact, last_places] : cases) {
    const std::vector<double> results = results_of(function, given);
    for (std::size_t i = 0; i < given.size(); ++i) {
      const long double truth = exact(given[i]);
      const auto nearest = static_cast<double>(truth);
      if (results[i] == nearest || (std::isnan(results[i]) && std::isnan(nearest))) continue;
      const double last_place = std::nextafter(std::abs(nearest), HUGE_VAL) - std::abs(nearest);
      if (fabsl(results[i] - truth) <= last_places * static_cast<long double>(last_place)) continue;
      ADD_FAILURE() << name << " of " << given[i] << " is " << results[i] << ", off by "
                    << (results[i] - truth) / last_place;
      break;
    }
  }
}

TEST(Functions, HitRoundNumbers) {
  for (int power = 0; power <= 22; ++power) EXPECT_EQ(results_of(elementary::log10, {std::pow(10, power)})[0], power);
  for (int power = -1074; power < 1024; ++power)
    EXPECT_EQ(results_of(elementary::log2, {std::ldexp(1, power)})[0], power);
  EXPECT_EQ(results_of(elementary::log, {1, 2, std::numbers::e}), (std::vector{0.0, std::numbers::ln2, 1.0}));
  EXPECT_EQ(results_of(elementary::exp, {0, 1}), (std::vector{1.0, std::numbers::e}));
  EXPECT_EQ(4 * results_of(elementary::arctan, {1})[0], std::numbers::pi);
  EXPECT_EQ(results_of(elementary::arccos, {-1, 1}), (std::vector{std::numbers::pi, 0.0}));
  EXPECT_EQ(results_of(elementary::lgamma, {1, 2}), (std::vector{0.0, 0.0}));
}

// Each of the arguments with exponents that are special, small, and as large as the base allows.
std::pair<std::vector<double>, std::vector<double>> bases_and_exponents() {
  const std::vector<double> special{0, 0.5, 1, 2, 5, 6, -1, -2, -2.5, 1e300, -1e308, HUGE_VAL, -HUGE_VAL};
  std::vector<double> bases;
  std::vector<double> exponents;
  Random random(3);
  for (const double base : arguments()) {
    exponents.insert(exponents.end(), special.begin(), special.end());
    exponents.push_back(random.normal());
    exponents.push_back((1400 * random.uniform() - 700) / std::log(std::abs(base)));
    bases.resize(exponents.size(), base);
  }
  return {bases, exponents};
}

TEST(Powers, AreWithinOneUnitInTheLastPlace) {
  const auto [bases, exponents] = bases_and_exponents();
  for (std::size_t i = 0; i < bases.size(); ++i) {
    const double result = elementary::power(bases[i], exponents[i]);
    const long double truth = powl(bases[i], exponents[i]);
    const auto nearest = static_cast<double>(truth);
    if (std::isunordered(bases[i], exponents[i]) || std::isnan(nearest) || (bases[i] < 0 && exponents[i] == 0.5))
      ASSERT_TRUE(std::isnan(result)) << bases[i] << " ** " << exponents[i];
    else if (result != nearest)
      ASSERT_LE(fabsl(result - truth), std::nextafter(std::abs(nearest), HUGE_VAL) - std::abs(nearest))
          << bases[i] << " ** " << exponents[i];
  }
}

TEST(Powers, HitRoundNumbers) {
  for (int power = -1074; power < 1024; ++power) EXPECT_EQ(elementary::power(2, power), std::ldexp(1, power));
  for (int power = -99; power <= 22; ++power)
    EXPECT_EQ(elementary::power(10, power), std::stod("1e" + std::to_string(power))) << power;
  for (int base = -300; base <= 300; ++base) {
    double product = 1;
    for (int power = 0; power < 60 && std::abs(product) < 0x1p53; ++power) {
      EXPECT_EQ(elementary::power(base, power), product) << base << " ** " << power;
      product *= base;
    }
    EXPECT_EQ(elementary::power(base * base, 1.5), std::abs(base * base * base));
  }
}

TEST(Powers, AreTheSameInAnArrayAsAlone) {
  const auto [bases, mixed] = bases_and_exponents();
  for (const double only : {unknown, 0.5, 3.0, 0.3}) {
    const std::vector<double> exponents = std::isnan(only) ? mixed : std::vector(bases.size(), only);
    std::vector<double> alone(bases.size());
    std::ranges::transform(bases, exponents, alone.begin(), [](double x, double y) { return elementary::power(x, y); });
    expect_same_at_each_width("power", [&] {
      std::vector<double> results = bases;
      elementary::power(results, results.data(), exponents.data());
      EXPECT_TRUE(bits_of(results) == bits_of(alone)) << only;
      return results;
    });
  }
}

TEST(Vectors, GiveTheSameFunctionsAtEachWidth) {
  const std::vector<double> given = arguments();
  for (const Case& each : cases) expect_same_at_each_width(each.name, [&] { return results_of(each.function, given); });
  expect_same_at_each_width("arctan2", [&] {
    const std::vector<double> heights(given.rbegin(), given.rend());
    std::vector<double> angles(given.size());
    return elementary::arctan2(angles, heights.data(), given.data()), angles;
  });
}

TEST(Vectors, GiveTheSameSumsAtEachWidth) {
  constexpr std::size_t side = 79;
  Random random(2);
  std::vector<double> values(side * side);
  for (double& value : values) value = random.normal();
  const Array matrix({side, side}, values);
  const Array vector = matrix.take({side}, std::array{side}, side);
  for (const Axis axis : {Axis(), Axis(0), Axis(1)})
    expect_same_at_each_width("sum", [&] { return reduce(Reduction::sum, matrix, axis).to_vector(); });
  for (const Array* left : {&matrix, &vector})
    for (const Array* right : {&matrix, &vector})
      expect_same_at_each_width("product", [&] { return matmul({}, *left, *right).to_vector(); });
  expect_same_at_each_width("inverse", [&] { return inverse(matrix).to_vector(); });
}

}  // namespace
}  // namespace nnp
