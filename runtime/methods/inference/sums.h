#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

// Sums in a fixed order, so that they round alike on every machine.
namespace nnp::inference {

inline constexpr double log_zero = -std::numeric_limits<double>::infinity();

// Several running totals let the compiler use vectors without changing the order of the additions.
template <typename Term>
auto add_terms(std::size_t count, const Term& term) {
  constexpr std::size_t lanes = 8;
  using Real = decltype(term(0));
  std::array<Real, lanes> totals{};
  std::size_t index = 0;
  for (; index + lanes <= count; index += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) totals[lane] += term(index + lane);
  }
  Real total = std::accumulate(totals.begin(), totals.end(), Real{0});
  for (; index < count; ++index) total += term(index);
  return total;
}

double sum(std::span<const double> values);
double mean(std::span<const double> values);
// With n - 1 as the divisor.
double variance(std::span<const double> values);
double dot(const double* first, const double* second, std::size_t count);
// target += factor * source
void add_scaled(double* target, double factor, const double* source, std::size_t count);

// log(exp(first) + exp(second))
double log_add(double first, double second);
double log_sum_exp(std::span<const double> logs);
double log_mean_exp(std::span<const double> logs);
// Numbers in proportion to exp(logs) that add up to 1. They may take the place of the logs.
void softmax(std::span<const double> logs, double* shares);

// The first index at which the probabilities add up to more than the quantile, or else the last.
std::size_t choice_at(std::span<const double> probabilities, double quantile);

// `count` points from the first of `points` to the last, at equal distances along a path on which `lengths`, all above
// zero, lie between the neighbours.
std::vector<double> spread_evenly(std::span<const double> points, std::span<const double> lengths, std::size_t count);

}  // namespace nnp::inference
