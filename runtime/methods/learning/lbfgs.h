#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

namespace nnp::learning {

// Gives its value at a point, and sets its gradient there.
using Objective = std::function<double(std::span<const double> point, std::span<double> gradient)>;

struct Minimum {
  std::vector<double> point;
  double value = 0;
  std::size_t evaluations = 0;
};

// L-BFGS, until the gradient vanishes, the value stops falling or the iterations run out. `resolution` is the share
// of the value that rounding may hide, or 0.
Minimum minimise(const Objective& objective, std::vector<double> start, std::size_t max_iterations, double resolution,
                 const std::function<void(std::span<const double> point)>& after_iteration);

}  // namespace nnp::learning
