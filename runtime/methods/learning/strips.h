#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/methods/inference/scaled_network.h"

// States lie side by side in strips, so that arithmetic on one unit or one term fills whole vectors.
namespace nnp::learning {

inline constexpr std::size_t strip_cases = 64;

// A number for each state of a strip.
template <typename Real>
struct alignas(64) Across : std::array<Real, strip_cases> {};

// Of a categorical unit's value. The values mostly count up from 0, which saves the search.
inline std::uint32_t place_of(const inference::UnitInfo& info, double value) {
  const bool may_be_place = value >= 0 && value < static_cast<double>(info.values.size());
  if (may_be_place && info.values[static_cast<std::size_t>(value)] == value) return static_cast<std::uint32_t>(value);
  return info.row_of_value(value) - info.first_row;
}

// Whole states. Each unit is held as its value, or if categorical as the place of that.
template <typename Real>
class Strips {
 public:
  // The units must outlive the strips.
  explicit Strips(std::span<const inference::UnitInfo> units) : units_(units) {}
  Strips(std::span<const inference::UnitInfo> units, const Array& states) : units_(units) {
    std::vector<double> state(units.size());
    codes_.reserve((states.size() / state.size() / strip_cases + 1) * state.size());
    for (std::size_t first = 0; first < states.size(); first += state.size()) {
      states.copy_to(first, state);
      add(state);
    }
  }

  std::size_t case_count() const { return cases_; }
  std::size_t size() const { return codes_.size() / units_.size(); }
  const Across<Real>& codes(std::size_t strip, model::Unit unit) const { return codes_[strip * units_.size() + unit]; }

  void add(std::span<const double> state) {
    const std::size_t lane = cases_++ % strip_cases;
    if (lane == 0) codes_.resize(codes_.size() + units_.size());
    Across<Real>* codes = &codes_[codes_.size() - units_.size()];
    for (std::size_t unit = 0; unit < state.size(); ++unit)
      codes[unit][lane] = units_[unit].is_categorical() ? place_of(units_[unit], state[unit]) : state[unit];
  }

  void copy_features(std::size_t strip, std::span<Across<Real>> rows) const {
    for (model::Unit unit = 0; unit < units_.size(); ++unit) {
      const Across<Real> own = codes(strip, unit);
      rows[units_[unit].first_row] = own;
      for (std::uint32_t place = 0; units_[unit].is_categorical() && place < units_[unit].row_count(); ++place) {
        std::ranges::transform(own, rows[units_[unit].row(place)].begin(),
                               [&](Real code) { return code == static_cast<Real>(place) ? Real{1} : 0; });
      }
    }
  }

 private:
  std::span<const inference::UnitInfo> units_;
  std::size_t cases_ = 0;
  std::vector<Across<Real>> codes_;
};

// With zeros after the last.
template <typename Real>
Across<Real> strip_of(std::span<const double> numbers, std::size_t strip) {
  Across<Real> across{};
  const std::size_t first = strip * strip_cases;
  std::copy_n(&numbers[first], std::min(strip_cases, numbers.size() - first), across.begin());
  return across;
}

// The log probabilities of some units, as sums less the logs of divisors. So a few dozen units share one logarithm.
template <typename Real>
struct PendingLogs {
  static constexpr std::size_t most_units = 32;
  PendingLogs() { divisors.fill(1); }

  Across<Real> sums{};
  Across<Real> divisors;
};

// Takes the divisors into the sums.
void settle(PendingLogs<float>& logs);
void settle(PendingLogs<double>& logs);

// Adds to `logs` the log probability of each of a unit's codes, given the fields of its rows. It replaces those fields
// by the slopes of the logs, times the shares. A gaussian unit's log lacks its constant.
void fit_unit(const inference::UnitInfo& unit, const Across<float>& codes, const Across<float>& shares,
              Across<float>* fields, PendingLogs<float>& logs);
void fit_unit(const inference::UnitInfo& unit, const Across<double>& codes, const Across<double>& shares,
              Across<double>* fields, PendingLogs<double>& logs);

}  // namespace nnp::learning
