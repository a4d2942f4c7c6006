#pragma once

#include <algorithm>

namespace nnp::model {

// The values that a number may have. Rounding keeps order, so what is computed from values inside stays inside.
struct Interval {
  double low = 0;
  double high = 0;

  friend Interval operator+(const Interval& a, const Interval& b) { return {a.low + b.low, a.high + b.high}; }
  friend Interval operator*(const Interval& a, double factor) { return a * Interval{factor, factor}; }
  friend Interval operator*(const Interval& a, const Interval& b) {
    const auto [least, most] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {least, most};
  }
  friend Interval min(const Interval& a, const Interval& b) {
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  }
  friend Interval max(const Interval& a, const Interval& b) {
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  friend Interval abs(const Interval& a) { return {std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)}; }
  friend Interval raised(const Interval& given, int exponent) {
    const Interval base = exponent % 2 == 0 ? abs(given) : given;
    Interval result = base;
    for (int done = 1; done < exponent; ++done) result = {result.low * base.low, result.high * base.high};
    return result;
  }
};

}  // namespace nnp::model
