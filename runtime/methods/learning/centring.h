#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace nnp::learning {

// Centring (Montavon and Müller, 2012) takes the gradient as if each feature had its mean subtracted. The model
// and the optimum are the same, but a weight no longer stands in for a bias, so far larger rates are stable.
// The offsets are running means, and this is the share in them of the batch that follows `steps` others.
inline double pull_of_means(std::size_t steps) {
  constexpr std::size_t window = 50;
  return 1 / static_cast<double>(std::min(steps + 1, window));
}

template <typename Real>
void follow_means(std::span<Real> offsets, std::span<const Real> means, std::size_t steps) {
  const auto pull = static_cast<Real>(pull_of_means(steps));
  for (std::size_t row = 0; row < offsets.size(); ++row) offsets[row] += pull * (means[row] - offsets[row]);
}

}  // namespace nnp::learning
