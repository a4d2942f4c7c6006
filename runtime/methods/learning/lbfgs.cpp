#include "runtime/methods/learning/lbfgs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>

#include "runtime/base/wide.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::learning {
namespace {

// With many parameters, the changes that are remembered cost more than they save.
constexpr std::size_t longest_memory = 20;
constexpr std::size_t shortest_memory = 5;
constexpr std::size_t remembered_numbers = 1 << 21;

constexpr double vanishing_gradient = 1e-7;
// Where the best weights are infinite, the value creeps down for ever.
constexpr std::size_t patience = 20;
constexpr double least_gain = 1e-7;
// A rounded value has stopped falling when so many iterations gain so many times its resolution.
constexpr std::size_t rounded_patience = 3;
constexpr double least_rounded_gain = 30;

constexpr int max_trials = 40;
constexpr double sufficient_decrease = 1e-4;
constexpr double sufficient_flattening = 0.9;
// One step moves no weight so far that its units saturate and their gradient is lost.
constexpr double longest_move = 4;

using Vector = std::vector<double>;
// The changes only shape the next direction, so they need few bits.
using Rough = std::vector<float>;
constexpr std::size_t partial_sums = 16;

double dot(const Vector& first, const Vector& second) {
  return inference::dot(first.data(), second.data(), first.size());
}

// target = scale * (target + factor * source), and gives its product with `next`. It is one pass over memory.
NNP_WIDE double add_then_dot(double* __restrict target, double factor, const float* source, double scale,
                             const float* next, std::size_t count) {
  std::array<double, partial_sums> sums{};
  const std::size_t whole = count - count % partial_sums;
  for (std::size_t first = 0; first < whole; first += partial_sums) {
    for (std::size_t lane = 0; lane < partial_sums; ++lane) {
      const std::size_t index = first + lane;
      sums[lane] += (target[index] = scale * (target[index] + factor * source[index])) * next[index];
    }
  }
  for (std::size_t index = whole; index < count; ++index)
    sums[0] += (target[index] = scale * (target[index] + factor * source[index])) * next[index];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double largest_magnitude(const Vector& vector) {
  std::array<double, partial_sums> largest{};
  for (std::size_t index = 0; index < vector.size(); ++index)
    largest[index % partial_sums] = std::max(largest[index % partial_sums], std::abs(vector[index]));
  return std::ranges::max(largest);
}

struct Probe {
  Vector point;
  Vector gradient;
  double value = 0;
};

class Descent {
 public:
  Descent(const Objective& objective, Vector start, double resolution)
      : objective_(objective),
        resolution_(resolution),
        memory_(std::clamp(remembered_numbers / start.size(), shortest_memory, longest_memory)),
        here_{start, start},
        there_(here_),
        direction_(std::move(start)) {
    evaluate(here_);
  }

  Probe& here() { return here_; }
  std::size_t evaluations() const { return evaluations_; }

  // False when not even the gradient leads down.
  bool step() {
    find_direction();
    if (!search()) {
      if (changes_.empty()) return false;
      changes_.clear();
      return step();
    }
    remember();
    std::swap(here_, there_);
    return true;
  }

 private:
  struct Change {
    Rough of_point;
    Rough of_gradient;
    double curvature = 0;
    double scale = 0;  // of the first guess at the inverse Hessian
  };

  void evaluate(Probe& probe) {
    ++evaluations_;
    probe.value = objective_(probe.point, probe.gradient);
  }

  // Nocedal's two loops.
  void find_direction() {
    std::ranges::transform(here_.gradient, direction_.begin(), std::negate{});
    if (changes_.empty()) return;
    const auto pass = [&](double factor, const Rough& source, double scale, const Rough& next) {
      return add_then_dot(direction_.data(), factor, source.data(), scale, next.data(), direction_.size());
    };
    Vector shares(changes_.size());
    double product = pass(0, changes_.back().of_point, 1, changes_.back().of_point);
    for (std::size_t index = changes_.size(); index-- > 0;) {
      const Change& change = changes_[index];
      shares[index] = product / change.curvature;
      product = index > 0 ? pass(-shares[index], change.of_gradient, 1, changes_[index - 1].of_point)
                          : pass(-shares[index], change.of_gradient, changes_.back().scale, change.of_gradient);
    }
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      const Change& change = changes_[index];
      const Rough& next = index + 1 < changes_.size() ? changes_[index + 1].of_gradient : change.of_point;
      product = pass(shares[index] - product / change.curvature, change.of_point, 1, next);
    }
  }

  void try_length(double length) {
    for (std::size_t index = 0; index < direction_.size(); ++index)
      there_.point[index] = here_.point[index] + length * direction_[index];
    evaluate(there_);
  }

  // Doubles or bisects the step until it meets the weak Wolfe conditions, or at least leads down.
  bool search() {
    const double slope = dot(here_.gradient, direction_);
    if (!(slope < 0)) return false;
    const double longest = std::max(longest_move, largest_magnitude(here_.point)) / largest_magnitude(direction_);
    double too_short = 0;
    std::optional<double> too_long;
    double length = std::min(1.0, longest);
    for (int trial = 0; trial < max_trials && -slope * length > resolution_ * std::abs(here_.value); ++trial) {
      try_length(length);
      if (there_.value < here_.value + sufficient_decrease * length * slope) {
        if (length == longest || dot(there_.gradient, direction_) >= sufficient_flattening * slope) return true;
        too_short = length;
      } else {
        too_long = length;
      }
      length = too_long ? (too_short + *too_long) / 2 : std::min(2 * length, longest);
    }
    if (too_short > 0) try_length(too_short);
    return too_short > 0;
  }

  void remember() {
    Change change{Rough(), Rough()};
    if (changes_.size() == memory_) {
      change = std::move(changes_.front());
      changes_.pop_front();
    }
    change.of_point.resize(direction_.size());
    change.of_gradient.resize(direction_.size());
    double curvature = 0;
    double square = 0;
    for (std::size_t index = 0; index < direction_.size(); ++index) {
      const double move = change.of_point[index] = static_cast<float>(there_.point[index] - here_.point[index]);
      const double turn = change.of_gradient[index] =
          static_cast<float>(there_.gradient[index] - here_.gradient[index]);
      curvature += move * turn;
      square += turn * turn;
    }
    change.curvature = curvature;
    change.scale = curvature / square;
    if (curvature > 0 && std::isfinite(curvature + square)) changes_.push_back(std::move(change));
  }

  const Objective& objective_;
  double resolution_;
  std::size_t memory_;
  std::size_t evaluations_ = 0;
  Probe here_;
  Probe there_;
  Vector direction_;
  std::deque<Change> changes_;
};

}  // namespace

Minimum minimise(const Objective& objective, std::vector<double> start, std::size_t max_iterations, double resolution,
                 const std::function<void(std::span<const double>)>& after_iteration) {
  Descent descent(objective, std::move(start), resolution);
  Vector values;
  const auto gains_less = [&](std::size_t iterations, double gain) {
    return values.size() > iterations && values[values.size() - 1 - iterations] - values.back() < gain;
  };
  while (values.size() < max_iterations && largest_magnitude(descent.here().gradient) > vanishing_gradient) {
    if (!descent.step()) break;
    after_iteration(descent.here().point);
    values.push_back(descent.here().value);
    if (gains_less(patience, least_gain)) break;
    if (gains_less(rounded_patience, least_rounded_gain * resolution * std::abs(values.back()))) break;
  }
  return {std::move(descent.here().point), descent.here().value, descent.evaluations()};
}

}  // namespace nnp::learning
