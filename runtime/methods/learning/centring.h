#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace nnp::learning {

// Centring (Montavon and Müller, 2012) takes the gradient as if each feature had its mean subtracted. The model
// and the optimum are the same, but a weight no longer stands in for a bias, so far larger rates are stable.
// This moves the offsets, which are running means, towards those of the batch that follows `steps` others.
template <typename Real>
void follow_means(std::span<Real> offsets, std::span<const Real> means, std::size_t steps) {
  constexpr std::size_t window = 50;
  const Real pull = Real{1} / static_cast<Real>(std::min(steps + 1, window));
  for (std::size_t row = 0; row < offsets.size(); ++row) offsets[row] += pull * (means[row] - offsets[row]);
}

}  // namespace nnp::learning
