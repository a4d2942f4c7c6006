#include "runtime/methods/optimise/linear/relaxation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/methods/optimise/linear/highs.h"

namespace nnp::optimise {
namespace {

constexpr double most_entries_visited = 2e7;
constexpr int most_steps = 1000;
constexpr int patience = 16;
constexpr double rounding = 1e-12;

struct Priced {
  double bound = 0;
  std::vector<double> costs;  // of each column
};

// A positive multiplier prices a sum's highest value, and a negative one its lowest.
class Multipliers {
 public:
  Multipliers(const LinearProgram& program, double cost_factor, std::vector<double> values)
      : program_(program), cost_factor_(cost_factor), values_(std::move(values)) {
    values_.resize(program.limits.size());
    keep_signs();
  }

  Priced price() const {
    Priced priced{cost_factor_ * program_.constant};
    double gross = std::abs(priced.bound);
    const auto add = [&](double part) {
      priced.bound += part;
      gross += std::abs(part);
    };
    const auto widest = [&](std::uint32_t column) { return abs(program_.columns[column].range).high; };
    for (const LinearProgram::Column& column : program_.columns) priced.costs.push_back(cost_factor_ * column.cost);
    for (std::size_t sum = 0; sum < values_.size(); ++sum) {
      const double multiplier = values_[sum];
      if (multiplier == 0) continue;
      add(-multiplier * (multiplier > 0 ? program_.limits[sum].high : program_.limits[sum].low));
      for (const auto [column, coefficient] : program_.sums[sum]) {
        priced.costs[column] += multiplier * coefficient;
        gross += std::abs(multiplier * coefficient) * widest(column);
      }
    }
    for (std::uint32_t column = 0; column < priced.costs.size(); ++column) {
      add((program_.columns[column].range * priced.costs[column]).low);
      gross += std::abs(priced.costs[column]) * widest(column);
    }
    priced.bound -= rounding * gross;
    return priced;
  }

  // Each step aims a gap above the best bound, and the gap is halved whenever the bound stops rising.
  Priced ascend(double gap, double enough) {
    std::vector<double> sizes;  // the mean coefficient of each sum
    for (std::size_t sum = 0; sum < values_.size(); ++sum) {
      double total = 0;
      for (const auto [column, coefficient] : program_.sums[sum]) total += std::abs(coefficient);
      sizes.push_back(total == 0 ? 1 : total / static_cast<double>(program_.sums[sum].size()));
    }
    Priced best = price();
    Priced latest = best;
    const double steps =
        std::min<double>(most_steps, most_entries_visited / static_cast<double>(program_.entry_count()));
    for (int step = 0, stalled = 0; step < steps && best.bound <= enough && climb(latest, best.bound + gap, sizes);
         ++step) {
      latest = price();
      if (latest.bound > best.bound) {
        best = latest;
        stalled = 0;
      } else if (++stalled == patience) {
        gap /= 2;
        stalled = 0;
      }
    }
    return best;
  }

 private:
  void keep_signs() {
    for (std::size_t sum = 0; sum < values_.size(); ++sum) {
      if (std::isinf(program_.limits[sum].high)) values_[sum] = std::min(values_[sum], 0.0);
      if (std::isinf(program_.limits[sum].low)) values_[sum] = std::max(values_[sum], 0.0);
    }
  }

  // False when no multiplier can do better.
  bool climb(const Priced& from, double aim, std::span<const double> sizes) {
    std::vector<double> cheapest;
    cheapest.reserve(from.costs.size());
    for (const auto& [cost, range, is_whole] : program_.columns)
      cheapest.push_back(from.costs[cheapest.size()] < 0 ? range.high : range.low);
    std::vector<double> slopes;
    double square = 0;
    for (std::size_t sum = 0; sum < values_.size(); ++sum) {
      double value = 0;
      for (const auto [column, coefficient] : program_.sums[sum]) value += coefficient * cheapest[column];
      const auto [low, high] = program_.limits[sum];
      const double limit = values_[sum] == 0 ? std::min(std::max(value, low), high) : values_[sum] > 0 ? high : low;
      slopes.push_back((value - limit) / sizes[sum]);
      square += slopes.back() * slopes.back();
    }
    if (square == 0) return false;
    for (std::size_t sum = 0; sum < values_.size(); ++sum)
      values_[sum] += (aim - from.bound) / square * slopes[sum] / sizes[sum];
    keep_signs();
    return true;
  }

  const LinearProgram& program_;
  double cost_factor_;
  std::vector<double> values_;
};

}  // namespace

Relaxation relax(const LinearProgram& program, const QuantisedEnergy& energy, double work, const Stops& stops) {
  // About an eighth of what all the terms add up to.
  const double first_gap = 0x1p57 * energy.quantum;
  const std::optional<BestMultipliers> best = best_multipliers(program, work, stops);
  Multipliers multipliers(program, 1, best ? best->values : std::vector<double>());
  const Priced priced =
      best ? multipliers.price() : multipliers.ascend(first_gap, std::numeric_limits<double>::infinity());
  Relaxation relaxation{.lower_bound = priced.bound / energy.quantum,
                        .simplex_work = best ? best->work : std::numeric_limits<double>::infinity()};
  for (const auto [column, rise] : program.effects)
    relaxation.prices.push_back(priced.costs[column] * rise / energy.quantum);
  return relaxation;
}

// Without an objective, any bound above zero is a contradiction.
bool is_refuted_by_relaxation(const LinearProgram& program) {
  return Multipliers(program, 0, {}).ascend(1, 0).bound > 0;
}

}  // namespace nnp::optimise
