#include "runtime/plot/scale.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/error.h"

namespace nnp::plot {
namespace {

constexpr double tick_count = 8;  // at most, roughly
constexpr double padding = 0.04;
// Past this the differences between values overflow.
constexpr double largest_shown = 1e300;

// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
double round_step(double rough) {
  const double power = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {1, 2, 5})
    if (factor * power >= rough) return factor * power;
  return 10 * power;
}

}  // namespace

bool can_show(double value, bool logarithmic) { return std::abs(value) < largest_shown && (!logarithmic || value > 0); }

Scale::Scale(std::span<const double> values, bool logarithmic, double least_step)
    : logarithmic_(logarithmic), low_(std::numeric_limits<double>::infinity()), high_(-low_) {
  for (const double value : values) {
    if (!can_show(value)) continue;
    low_ = std::min(low_, position(value));
    high_ = std::max(high_, position(value));
  }
  if (low_ > high_) low_ = high_ = 0;
  const double size = std::max(std::abs(low_), std::abs(high_));
  const bool flat = high_ - low_ <= std::max(1e-12 * size, 1 / largest_shown);
  const double room = flat ? std::max(0.1 * size, 1.0) : padding * (high_ - low_);
  low_ -= room;
  high_ += room;

  if (logarithmic) add_decade_ticks();
  if (ticks.size() >= 2) return;
  ticks.clear();
  add_even_ticks(logarithmic ? std::pow(10, low_) : low_, logarithmic ? std::pow(10, high_) : high_, least_step);
}

double Scale::position(double value) const { return logarithmic_ ? std::log10(value) : value; }

double Scale::fraction(double value) const { return (position(value) - low_) / (high_ - low_); }

void Scale::add_even_ticks(double low, double high, double least_step) {
  const double step = round_step(std::max((high - low) / tick_count, least_step));
  const double size = std::max(std::abs(low), std::abs(high));
  const int step_digit = static_cast<int>(std::floor(std::log10(step) + 1e-9));
  const bool plain = size < 1e7 && size >= 1e-3;
  const int digits = static_cast<int>(std::log10(size / step)) + 2;
  for (auto index = std::llround(std::ceil(low / step)); static_cast<double>(index) * step <= high; ++index) {
    const double value = static_cast<double>(index) * step;
    ticks.push_back({value, plain ? text("{:.{}f}", value, std::max(0, -step_digit)) : text("{:.{}g}", value, digits)});
  }
}

void Scale::add_decade_ticks() {
  const double decades = high_ - low_;
  const int step = static_cast<int>(round_step(std::max(decades / tick_count, 1.0)));
  for (int decade = static_cast<int>(std::floor(low_ / step)) * step; decade <= high_; decade += step) {
    for (const double factor : {1, 2, 5}) {
      const double value = factor * std::pow(10, decade);
      if (position(value) >= low_ && position(value) <= high_) ticks.push_back({value, text("{:g}", value)});
      if (3 * decades > tick_count) break;
    }
  }
}

}  // namespace nnp::plot
