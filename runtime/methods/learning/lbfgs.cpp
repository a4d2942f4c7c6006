#include "runtime/methods/learning/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "runtime/methods/inference/sums.h"

namespace nnp::learning {
namespace {

constexpr std::size_t memory = 20;
constexpr double vanishing_gradient = 1e-7;
// Where the best weights are infinite, the value creeps down for ever.
constexpr std::size_t patience = 20;
constexpr double least_gain = 1e-7;

constexpr int max_trials = 40;
constexpr double sufficient_decrease = 1e-4;
constexpr double sufficient_flattening = 0.9;
// One step moves no weight so far that its units saturate and their gradient is lost.
constexpr double longest_move = 4;

using Vector = std::vector<double>;

double dot(const Vector& first, const Vector& second) {
  return inference::dot(first.data(), second.data(), first.size());
}

void add_scaled(Vector& target, double factor, const Vector& source) {
  inference::add_scaled(target.data(), factor, source.data(), target.size());
}

double largest_magnitude(const Vector& vector) {
  double largest = 0;
  for (const double element : vector) largest = std::max(largest, std::abs(element));
  return largest;
}

struct Probe {
  Vector point;
  Vector gradient;
  double value = 0;
};

class Descent {
 public:
  Descent(const Objective& objective, Vector start) : objective_(objective), here_(evaluate(std::move(start))) {}

  const Probe& here() const { return here_; }
  std::size_t evaluations() const { return evaluations_; }

  // False when not even the gradient leads down.
  bool step() {
    std::optional<Probe> next = search_along(direction());
    if (!next && !changes_.empty()) {
      changes_.clear();
      next = search_along(direction());
    }
    if (!next) return false;
    remember(*next);
    here_ = std::move(*next);
    return true;
  }

 private:
  struct Change {
    Vector of_point;
    Vector of_gradient;
    double curvature = 0;
  };

  Probe evaluate(Vector point) {
    ++evaluations_;
    Vector gradient(point.size());
    const double value = objective_(point, gradient);
    return {std::move(point), std::move(gradient), value};
  }

  Vector direction() const {
    Vector result(here_.gradient.size());
    add_scaled(result, -1, here_.gradient);
    if (changes_.empty()) return result;
    Vector shares(changes_.size());
    for (std::size_t index = changes_.size(); index-- > 0;) {
      shares[index] = dot(changes_[index].of_point, result) / changes_[index].curvature;
      add_scaled(result, -shares[index], changes_[index].of_gradient);
    }
    const double scale = changes_.back().curvature / dot(changes_.back().of_gradient, changes_.back().of_gradient);
    for (double& element : result) element *= scale;
    for (std::size_t index = 0; index < changes_.size(); ++index) {
      const Change& change = changes_[index];
      add_scaled(result, shares[index] - dot(change.of_gradient, result) / change.curvature, change.of_point);
    }
    return result;
  }

  // Doubles or bisects the step until it meets the weak Wolfe conditions.
  std::optional<Probe> search_along(const Vector& direction) {
    const double slope = dot(here_.gradient, direction);
    if (!(slope < 0)) return std::nullopt;
    const double longest = std::max(longest_move, largest_magnitude(here_.point)) / largest_magnitude(direction);
    std::optional<Probe> found;
    double too_short = 0;
    std::optional<double> too_long;
    double length = std::min(1.0, longest);
    for (int trial = 0; trial < max_trials; ++trial) {
      Vector point = here_.point;
      add_scaled(point, length, direction);
      Probe there = evaluate(std::move(point));
      if (there.value < here_.value + sufficient_decrease * length * slope) {
        found = std::move(there);
        if (length == longest || dot(found->gradient, direction) >= sufficient_flattening * slope) break;
        too_short = length;
      } else {
        too_long = length;
      }
      length = too_long ? (too_short + *too_long) / 2 : std::min(2 * length, longest);
    }
    return found;
  }

  void remember(const Probe& next) {
    Change change{next.point, next.gradient};
    add_scaled(change.of_point, -1, here_.point);
    add_scaled(change.of_gradient, -1, here_.gradient);
    change.curvature = dot(change.of_point, change.of_gradient);
    if (!(change.curvature > 0)) return;
    changes_.push_back(std::move(change));
    if (changes_.size() > memory) changes_.pop_front();
  }

  const Objective& objective_;
  std::size_t evaluations_ = 0;
  Probe here_;
  std::deque<Change> changes_;
};

}  // namespace

Minimum minimise(const Objective& objective, std::vector<double> start, std::size_t max_iterations,
                 const std::function<void(std::span<const double>)>& after_iteration) {
  Descent descent(objective, std::move(start));
  Vector values;
  while (values.size() < max_iterations && largest_magnitude(descent.here().gradient) > vanishing_gradient) {
    if (!descent.step()) break;
    after_iteration(descent.here().point);
    values.push_back(descent.here().value);
    if (values.size() > patience && values[values.size() - 1 - patience] - values.back() < least_gain) break;
  }
  return {descent.here().point, descent.here().value, descent.evaluations()};
}

}  // namespace nnp::learning
