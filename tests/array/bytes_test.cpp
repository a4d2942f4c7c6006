// What scripts cannot see: that data sets stay a byte for each element. Their values are held to NumPy's in
// test_against_numpy.py.

#include <gtest/gtest.h>

#include <cmath>

#include "runtime/array/elementwise.h"
#include "runtime/array/index.h"
#include "runtime/array/join.h"
#include "runtime/array/product.h"
#include "runtime/array/shape.h"
#include "runtime/base/random.h"

namespace nnp {
namespace {

constexpr std::size_t rows = 100;
constexpr std::size_t columns = 64;

Array pixels(std::size_t levels) {
  std::vector<std::uint8_t> bytes(rows * columns);
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i * 7 % levels;
  return Array::from_uint8({rows, columns}, std::move(bytes));
}

Array widened(const Array& array) { return {array.shape(), array.to_vector()}; }

// The step keeps bytes, and gives what it gives on doubles.
void expect_bytes(const Array& given, const std::function<Array(const Array&)>& step) {
  const Array result = step(given);
  EXPECT_NE(result.palette(), nullptr);
  EXPECT_EQ(result.to_vector(), step(widened(given)).to_vector());
}

TEST(Bytes, SurviveTheStepsBeforeTraining) {
  const Array grey = pixels(256);
  expect_bytes(grey, [](const Array& x) { return combine(Operation::divide, x, scalar_array(255)); });
  expect_bytes(grey, [](const Array& x) { return combine(Operation::greater, x, widened(pixels(100))); });
  expect_bytes(grey, [](const Array& x) { return combine(Operation::multiply, x, pixels(2)); });
  expect_bytes(grey, [](const Array& x) { return gather(x, transposing(x.shape())); });
  expect_bytes(grey,
               [](const Array& x) { return gather(x, indexing(x.shape(), std::vector<Index>{Slice{.step = -2}})); });
  expect_bytes(grey, [](const Array& x) { return concatenate(std::array{x, pixels(3)}, 1); });
  expect_bytes(grey, [](const Array& x) { return where(pixels(2), x, scalar_array(0)); });
}

TEST(Bytes, GiveWayWhenThePaletteOverflows) {
  const Array sum = combine(Operation::add, pixels(256), combine(Operation::divide, pixels(255), scalar_array(256)));
  EXPECT_EQ(sum.palette(), nullptr);
  for (std::size_t i = 0; i < sum.size(); ++i) ASSERT_EQ(sum[i], i * 7 % 256 + i * 7 % 255 / 256.0);
}

TEST(Slices, ShareMemoryOnlyIfLongAndUntilEitherChanges) {
  const auto from = [](const Array& x, std::int64_t row) {
    return gather(x, indexing(x.shape(), std::vector<Index>{Slice{.start = row}}));
  };
  const Array doubles = widened(pixels(9));
  EXPECT_EQ(from(doubles, 1).values().data(), &doubles.values()[columns]);
  EXPECT_TRUE(from(doubles, rows - 1).owns_values());
  EXPECT_TRUE(from(from(doubles, 1), 1).owns_values());
  for (const bool widens : {false, true}) {
    Array whole = widens ? widened(pixels(9)) : pixels(9);
    Array changed = from(whole, 1);
    Array grown = from(whole, 1);
    const Array kept = from(whole, 1);
    std::vector<double> expected = kept.to_vector();
    changed.set(0, 20);
    grown.extend(from(whole, rows - 1));
    whole.set(columns, 30);
    EXPECT_EQ(kept.to_vector(), expected);
    EXPECT_EQ(changed[0], 20);
    expected.resize(rows * columns);
    std::copy_n(expected.end() - 2 * columns, columns, expected.end() - columns);
    EXPECT_EQ(grown.to_vector(), expected);
  }
}

TEST(Bytes, TakeUnknownsWithoutChangingACopy) {
  const Array original = pixels(2);
  Array hidden = original;
  assign(hidden, indexing(hidden.shape(), std::vector<Index>{Slice{}, Slice{.start = 32}}), scalar_array(unknown));
  EXPECT_NE(hidden.palette(), nullptr);
  for (std::size_t i = 0; i < hidden.size(); ++i) {
    ASSERT_EQ(original[i], i % 2);
    ASSERT_TRUE(i % columns >= 32 ? std::isnan(hidden[i]) : hidden[i] == original[i]);
  }
}

TEST(Product, SumsInIndexOrderOnAnyThreads) {
  constexpr std::size_t side = 261;
  Random random(1);
  std::vector<double> values(side * side);
  for (double& value : values) value = random.normal();
  const Array matrix({side, side}, values);
  std::vector<double> expected(side * side);
  for (std::size_t i = 0; i < side; ++i)
    for (std::size_t k = 0; k < side; ++k)
      for (std::size_t j = 0; j < side; ++j) expected[i * side + j] += values[i * side + k] * values[k * side + j];
  for (const int threads : {1, 3}) EXPECT_EQ(matmul({.threads = threads}, matrix, matrix).to_vector(), expected);
}

TEST(Product, OfTransposesIsWhole) {
  Random random(2);
  std::vector<double> values(3 * 601);
  for (double& value : values) value = random.normal();
  const Array wide({3, 601}, values);
  const Array product = matmul({}, gather(wide, transposing(wide.shape())), wide);
  for (std::size_t i = 0; i < 601; ++i)
    for (std::size_t j = 0; j < 601; ++j)
      ASSERT_EQ(product[i * 601 + j],
                wide[i] * wide[j] + wide[601 + i] * wide[601 + j] + wide[1202 + i] * wide[1202 + j]);
}

}  // namespace
}  // namespace nnp
