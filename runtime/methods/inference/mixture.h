#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/conditional.h"

namespace nnp::inference {

using UnitValues = std::vector<double>;  // one state

// A target with one clamp, as a distribution of its listed units alone. The other free units are joined only to those,
// and are summed out: the fewer units a proposal must guess, the more often it is right.
class Marginal {
 public:
  explicit Marginal(const TargetDistribution& target);

  // The log of each state's Boltzmann factor, without the offset; log_zero where it breaks a `require`.
  std::vector<double> log_factors(std::span<const UnitValues> states) const;
  void redraw_summed(UnitValues& state, Random& random) const;
  // Of one log factor; see sweep_cost.
  double cost() const;

  const ScaledNetwork scaled;
  const UnitValues clamp;
  std::vector<Unit> listed;
  std::vector<Unit> summed;

 private:
  void condition_on_listed(UnitValues state) const;

  Context context_;
  mutable Conditional conditional_;
};

// What is known of a mode: for each row, the share of its states in which the row is on, or a gaussian unit's mean.
using Shares = std::vector<double>;

// Of a unit that is not gaussian.
inline std::uint32_t choice_of(const UnitInfo& info, double value) {
  if (!info.is_categorical()) return value > 0 ? 1 : 0;
  // The values nearly always count up by one.
  const double guess = value - info.values.front();
  if (guess >= 0 && guess < info.choice_count() && info.values[static_cast<std::uint32_t>(guess)] == value)
    return guess;
  return info.row_of_value(value) - info.first_row;
}
inline double share_of(const UnitInfo& info, const Shares& shares, std::uint32_t choice) {
  return choice == 0 && !info.is_categorical() ? 1 - shares[info.first_row] : shares[info.row(choice)];
}

// Adds one state to totals that will be shares.
void add_to_shares(const ScaledNetwork& scaled, std::span<const double> state, std::span<double> totals);

// Of the states along the last axis.
Shares shares_in(const ScaledNetwork& scaled, const Array& states);

// A mixture of distributions of independent units, one for each mode, over the listed units of a marginal.
class Mixture {
 public:
  struct Component {
    Shares shares;
    double count = 1;  // of the states that the shares come from
    double weight = 1;
  };

  // The weights need not add up to 1.
  Mixture(std::shared_ptr<const Marginal> marginal, std::vector<Component> components);

  std::size_t size() const { return components_.size(); }
  const Marginal& marginal() const { return *marginal_; }
  std::span<const double> weights() const { return weights_; }
  // Kept clear of 0 and 1.
  const Shares& shares(std::size_t component) const { return components_[component].shares; }

  // For each component, the log of its weight times its probability of the state.
  std::vector<double> log_terms(std::span<const double> state) const;
  // The state that is to one component what this one is to the other: each unit keeps its quantile. So a unit that
  // both treat alike keeps its value, and its ties to its neighbours. The way back is as likely, in that
  // q_from(x) P(x -> y) = q_to(y) P(y -> x).
  UnitValues carried(UnitValues state, std::size_t from, std::size_t to, Random& random) const;
  // Importance weights of draws from a component. Their expected value is its part of Z, where each state is divided
  // among the components in proportion to its terms.
  std::vector<double> log_weights(std::size_t component, std::size_t draws, Random& random) const;

 private:
  // The probabilities of a listed unit's choices, with the favourite and the first in each other's places.
  std::span<const double> ranked(std::size_t component, std::size_t place) const;
  std::uint32_t rank_of(std::size_t component, std::size_t place, std::uint32_t choice) const;
  double value_at(std::size_t component, std::size_t place, double quantile) const;

  struct Table {
    std::vector<double> ranked;
    std::vector<double> logs;  // by choice
    std::vector<std::uint32_t> favourites;
  };

  std::shared_ptr<const Marginal> marginal_;
  std::vector<Component> components_;
  std::vector<double> weights_;
  std::vector<std::size_t> firsts_;  // where each listed unit's choices are in a table
  std::vector<Table> tables_;
};

// The reference biases of independent units with those shares, which are clear of 0 and 1.
std::vector<double> biases_for(const model::Network& network, Shares shares, double temperature);
// Keeps shares that come from `count` states clear of 0 and 1, as if each value had been seen `prior` times more.
void smooth(const model::Network& network, Shares& shares, double count, double prior);

}  // namespace nnp::inference
