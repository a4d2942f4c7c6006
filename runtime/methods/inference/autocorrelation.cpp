#include "runtime/methods/inference/autocorrelation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "runtime/base/array.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

using Complex = std::complex<double>;

// Correlations that last longer are left to longer blocks.
constexpr std::size_t widest_window = 32;
constexpr std::size_t block_growth = 4;

// In place, for a length that is a power of two. `roots` are the first half of the roots of unity of that order.
void fourier_transform(std::span<Complex> values, std::span<const Complex> roots) {
  const std::size_t size = values.size();
  for (std::size_t index = 1, reversed = 0; index < size; ++index) {
    reversed ^= size - (size >> (std::countr_zero(index) + 1));
    if (index < reversed) std::swap(values[index], values[reversed]);
  }
  for (std::size_t half = 1; half < size; half *= 2) {
    check_interrupt();
    const std::size_t stride = roots.size() / half;
    for (std::size_t first = 0; first < size; first += 2 * half) {
      for (std::size_t index = 0; index < half; ++index) {
        const Complex turned = values[first + half + index] * roots[index * stride];
        values[first + half + index] = values[first + index] - turned;
        values[first + index] += turned;
      }
    }
  }
}

std::vector<double> all_lag_products(const Series& series) {
  const std::size_t size = std::bit_ceil(2 * series.records());  // so that no product wraps round
  std::vector<Complex> roots(size / 2);
  for (std::size_t index = 0; index < roots.size(); ++index)
    roots[index] = std::polar(1.0, 2 * std::numbers::pi * index / size);
  std::vector<Complex> power(size);
  std::vector<Complex> spectrum(size);
  for (std::size_t chain = 0; chain < series.chains; ++chain) {
    std::fill(std::ranges::copy(series.chain(chain), spectrum.begin()).out, spectrum.end(), 0);
    fourier_transform(spectrum, roots);
    for (std::size_t index = 0; index < size; ++index) power[index] += std::norm(spectrum[index]);
  }
  fourier_transform(power, roots);
  std::vector<double> products(series.records());
  for (std::size_t lag = 0; lag < products.size(); ++lag) products[lag] = power[lag].real() / size;
  return products;
}

// Of the sum of a centred series. Nothing if its correlations outlast the window or the data.
std::optional<Uncertainty> sum_over_window(const Series& series) {
  LagProducts products(series);
  const std::size_t records = series.records();
  double total = products(0) + 2 * products(1);
  std::size_t lags = 2;
  for (; lags < records; lags += 2) {
    const double pair = products(lags) + products(lags + 1);
    if (!(pair > 0)) break;
    if (lags >= widest_window) return std::nullopt;
    total += 2 * pair;
  }
  // Centring took the variance of the mean from each product. This is the share of all pairs of records that were
  // summed; for whole chains it makes the usual variance among their means.
  const auto window = static_cast<double>(std::min(lags, records));
  const double share = (records * (2 * window - 1) - window * (window - 1)) / records / series.values.size();
  if (share >= 1) return std::nullopt;
  return Uncertainty{.variance = total / (1 - share), .freedom = 1 / share - 1};
}

// Two deviations above 1 for chi-squared over its degrees of freedom, by Wilson and Hilferty's cube.
double chance_ratio(double freedom) {
  const double spread = 2 / (9 * freedom);
  const double root = 1 - spread + 2 * std::sqrt(spread);
  return root * root * root;
}

Series sums_of_blocks(const Series& series) {
  const std::size_t records = series.records();
  const std::size_t blocks = (records + block_growth - 1) / block_growth;
  Series sums{std::vector<double>(series.chains * blocks), series.chains};
  for (std::size_t chain = 0; chain < series.chains; ++chain) {
    const double* values = &series.values[chain * records];
    for (std::size_t block = 0, first = 0; block < blocks; ++block) {
      const std::size_t end = (block + 1) * records / blocks;
      sums.values[chain * blocks + block] = std::accumulate(values + std::exchange(first, end), values + end, 0.0);
    }
  }
  return sums;
}

}  // namespace

double centre(std::span<double> values) {
  // Measured from the first value, a constant becomes exactly zero.
  const double origin = values.front();
  for (double& value : values) value -= origin;
  const double rest = mean(values);
  for (double& value : values) value -= rest;
  return origin + rest;
}

double LagProducts::operator()(std::size_t lag) {
  const std::size_t records = series_.records();
  if (lag >= records) return 0;
  if (lag >= direct_lags) {
    if (all_.empty()) all_ = all_lag_products(series_);
    return all_[lag];
  }
  check_interrupt();
  double total = 0;
  for (std::size_t first = 0; first < series_.values.size(); first += records) {
    total += dot(&series_.values[first], &series_.values[first + lag], records - lag);
  }
  return total;
}

double Uncertainty::error() const {
  // Within 2% of Student's quantile over the normal one, at two deviations.
  const double doubt = 1 / std::max(freedom, 1.0);
  return std::sqrt(variance) * (1 + doubt * (1.25 + doubt * (1.6 + doubt * (1.2 + doubt * 1.9))));
}

Uncertainty uncertainty_of_mean(Series series) {
  const auto count = static_cast<double>(series.values.size());
  centre(series.values);
  const double squares = LagProducts(series)(0);
  if (count < 2 || !std::isfinite(squares)) return {unknown, unknown, unknown};
  if (squares == 0) return {};

  std::optional<Uncertainty> best;
  for (;; series = sums_of_blocks(series)) {
    const auto found = sum_over_window(series);
    if (found && (!best || (found->freedom >= 1 && found->variance > best->variance * chance_ratio(found->freedom))))
      best = found;
    if (series.records() == 1) break;
  }
  // A chain that never forgets its start is worth one draw. One that alternates has Vehtari's floor on its tau.
  Uncertainty result = best.value_or(Uncertainty{.variance = squares * count});
  result.variance = std::max(result.variance, squares / std::log10(std::max(count, 10.0))) / (count * count);
  result.tau = count * result.variance / (squares / count + result.variance);
  return result;
}

}  // namespace nnp::inference
