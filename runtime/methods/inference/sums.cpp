#include "runtime/methods/inference/sums.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/wide.h"

namespace nnp::inference {
namespace {

NNP_WIDE void add_scaled_widely(double* target, double factor, const double* source, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) target[index] += factor * source[index];
}

}  // namespace

double sum(std::span<const double> values) {
  return add_terms(values.size(), [&](std::size_t index) { return values[index]; });
}

double mean(std::span<const double> values) { return sum(values) / values.size(); }

double variance(std::span<const double> values) {
  const double centre = mean(values);
  const auto square = [&](std::size_t index) { return (values[index] - centre) * (values[index] - centre); };
  return add_terms(values.size(), square) / (values.size() - 1);
}

double dot(const double* first, const double* second, std::size_t count) {
  return add_terms(count, [&](std::size_t index) { return first[index] * second[index]; });
}

void add_scaled(double* target, double factor, const double* source, std::size_t count) {
  add_scaled_widely(target, factor, source, count);
}

double log_add(double first, double second) {
  const auto [low, high] = std::minmax(first, second);
  return low == log_zero ? high : high + std::log1p(std::exp(low - high));
}

double log_sum_exp(std::span<const double> logs) {
  const double peak = std::ranges::max(logs);
  if (peak == log_zero) return peak;
  return peak + std::log(add_terms(logs.size(), [&](std::size_t index) { return std::exp(logs[index] - peak); }));
}

double log_mean_exp(std::span<const double> logs) { return log_sum_exp(logs) - std::log(logs.size()); }

void softmax(std::span<const double> logs, double* shares) {
  const double peak = std::ranges::max(logs);
  for (std::size_t index = 0; index < logs.size(); ++index) shares[index] = std::exp(logs[index] - peak);
  const double total = sum({shares, logs.size()});
  for (std::size_t index = 0; index < logs.size(); ++index) shares[index] /= total;
}

std::size_t choice_at(std::span<const double> probabilities, double quantile) {
  std::size_t choice = 0;
  for (; choice + 1 < probabilities.size() && quantile >= probabilities[choice]; ++choice)
    quantile -= probabilities[choice];
  return choice;
}

std::vector<double> spread_evenly(std::span<const double> points, std::span<const double> lengths, std::size_t count) {
  const double step = sum(lengths) / (count - 1);
  std::vector<double> spread(count, points.back());
  std::size_t piece = 0;
  double before = 0;
  for (std::size_t index = 0; index + 1 < count; ++index) {
    while (piece + 1 < lengths.size() && before + lengths[piece] < index * step) before += lengths[piece++];
    spread[index] = std::lerp(points[piece], points[piece + 1], (index * step - before) / lengths[piece]);
  }
  return spread;
}

}  // namespace nnp::inference
