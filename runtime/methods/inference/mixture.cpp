#include "runtime/methods/inference/mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

// Summing out fewer of the free units gains less than it costs.
constexpr double least_summed_share = 0.1;
constexpr double host_slowness = 6;  // beside a kernel's sweep
// A smaller lead may be noise, which must not give two components different favourites.
constexpr double favourite_lead = 0.1;
constexpr std::size_t draws_at_once = 32;

}  // namespace

Marginal::Marginal(const TargetDistribution& target)
    : scaled(target.analysis, target.temperature),
      clamp(clamp_of(target)),
      context_(target.context),
      conditional_(scaled, context_) {
  std::vector<bool> is_summed(clamp.size());
  if (scaled.network.is_pairwise()) {
    conditional_.condition_on(clamp);
    summed = conditional_.split().lone;
    for (const Part& part : conditional_.split().parts)
      summed.insert(summed.end(), part.summed.begin(), part.summed.end());
    const double free = std::ranges::count_if(clamp, [](double value) { return std::isnan(value); });
    if (summed.size() < least_summed_share * free && !scaled.network.has_domain(Domain::gaussian)) summed.clear();
    for (const Unit unit : summed) is_summed[unit] = true;
  }
  for (Unit unit = 0; unit < clamp.size(); ++unit) {
    if (std::isnan(clamp[unit]) && !is_summed[unit]) listed.push_back(unit);
  }
}

void Marginal::condition_on_listed(UnitValues state) const {
  check_interrupt();
  for (const Unit unit : summed) state[unit] = unknown;
  conditional_.condition_on(std::move(state));
}

std::vector<double> Marginal::log_factors(std::span<const UnitValues> states) const {
  std::vector<double> logs;
  if (!summed.empty()) {
    for (const UnitValues& state : states) {
      condition_on_listed(state);
      logs.push_back(conditional_.log_sum());
    }
    return logs;
  }
  std::vector<double> values;
  for (const UnitValues& state : states) values.insert(values.end(), state.begin(), state.end());
  const auto [energies, feasible] = engine::assess(scaled.network, {{states.size(), clamp.size()}, std::move(values)},
                                                   context_, engine::Offset::left_out);
  for (std::size_t index = 0; index < states.size(); ++index)
    logs.push_back(feasible[index] != 0 ? -energies[index] / scaled.temperature : log_zero);
  return logs;
}

void Marginal::redraw_summed(UnitValues& state, Random& random) const {
  if (summed.empty()) return;
  condition_on_listed(state);
  draw_lone_units(scaled, conditional_, state, random);
}

double Marginal::cost() const { return host_slowness * sweep_cost(scaled.network); }

void add_to_shares(const ScaledNetwork& scaled, std::span<const double> state, std::span<double> totals) {
  for (const model::Group& group : scaled.network.groups) {
    const std::span<const double> values = state.subspan(group.units.begin, group.units.size());
    double* own = &totals[group.rows.begin];
    switch (model::unit_kind(group.domain)) {
      case model::UnitKind::two_valued:
        for (const double value : values) *own++ += value > 0 ? 1 : 0;
        break;
      case model::UnitKind::gaussian:
        for (const double value : values) *own++ += value;
        break;
      case model::UnitKind::categorical:
      case model::UnitKind::integer:
        for (const double value : values) {
          for (const double category : group.values) *own++ += value == category ? 1 : 0;
        }
    }
  }
}

Shares shares_in(const ScaledNetwork& scaled, const Array& states) {
  UnitValues state(scaled.infos.size());
  const std::size_t count = states.size() / state.size();
  Shares shares(scaled.biases.size());
  for (std::size_t index = 0; index < count; ++index) {
    check_interrupt();
    states.copy_to(index * state.size(), state);
    add_to_shares(scaled, state, shares);
  }
  for (double& share : shares) share /= count;
  return shares;
}

void smooth(const model::Network& network, Shares& shares, double count, double prior) {
  for (const model::Group& group : network.groups) {
    if (group.domain == Domain::gaussian) continue;
    const double choices = group.domain == Domain::categorical ? group.values.size() : 2;
    for (double& share : std::span(shares).subspan(group.rows.begin, group.rows.size()))
      share = (share * count + prior) / (count + prior * choices);
  }
}

std::vector<double> biases_for(const model::Network& network, Shares shares, double temperature) {
  for (const model::Group& group : network.groups) {
    for (double& share : std::span(shares).subspan(group.rows.begin, group.rows.size())) {
      switch (group.domain) {
        case Domain::binary:
          share = std::log(share / (1 - share));
          break;
        case Domain::spin:
          share = std::log(share / (1 - share)) / 2;
          break;
        case Domain::categorical:
        case Domain::integer:
          share = std::log(share);
          break;
        case Domain::gaussian:
          share /= temperature;
          break;
      }
    }
  }
  return shares;
}

Mixture::Mixture(std::shared_ptr<const Marginal> marginal, std::vector<Component> components)
    : marginal_(std::move(marginal)), components_(std::move(components)), firsts_{0} {
  const ScaledNetwork& scaled = marginal_->scaled;
  for (const Unit unit : marginal_->listed) firsts_.push_back(firsts_.back() + scaled.infos[unit].choice_count());
  // Each unit that is set against its mode costs a draw dearly, so a large network gets less smoothing.
  const double prior = std::clamp(16.0 / scaled.biases.size(), 0.01, 0.5);
  for (Component& component : components_) {
    weights_.push_back(component.weight);
    smooth(scaled.network, component.shares, component.count, prior);
    Table& table = tables_.emplace_back();
    for (const Unit unit : marginal_->listed) {
      const UnitInfo& info = scaled.infos[unit];
      std::uint32_t& favourite = table.favourites.emplace_back();
      if (info.is_gaussian()) continue;
      for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice)
        table.ranked.push_back(share_of(info, component.shares, choice));
      const std::span<double> own = std::span(table.ranked).last(info.choice_count());
      for (const double probability : own) table.logs.push_back(std::log(probability));
      const auto likeliest = std::ranges::max_element(own);
      if (*likeliest > 1.0 / own.size() + favourite_lead) favourite = likeliest - own.begin();
      std::swap(own[0], own[favourite]);
    }
  }
  const double total = sum(weights_);
  for (double& weight : weights_) weight /= total;
}

std::span<const double> Mixture::ranked(std::size_t component, std::size_t place) const {
  return std::span(tables_[component].ranked).subspan(firsts_[place], firsts_[place + 1] - firsts_[place]);
}

// It is its own inverse.
std::uint32_t Mixture::rank_of(std::size_t component, std::size_t place, std::uint32_t choice) const {
  const std::uint32_t favourite = tables_[component].favourites[place];
  return choice == favourite ? 0 : choice == 0 ? favourite : choice;
}

double Mixture::value_at(std::size_t component, std::size_t place, double quantile) const {
  const UnitInfo& info = marginal_->scaled.infos[marginal_->listed[place]];
  return info.values[rank_of(component, place, choice_at(ranked(component, place), quantile))];
}

std::vector<double> Mixture::log_terms(std::span<const double> state) const {
  const double temperature = marginal_->scaled.temperature;
  std::vector<double> terms(size());
  std::ranges::transform(weights_, terms.begin(), [](double weight) { return std::log(weight); });
  for (std::size_t place = 0; place < marginal_->listed.size(); ++place) {
    const Unit unit = marginal_->listed[place];
    const UnitInfo& info = marginal_->scaled.infos[unit];
    if (info.is_gaussian()) {
      for (std::size_t component = 0; component < size(); ++component) {
        const double gap = state[unit] - shares(component)[info.first_row];
        terms[component] -= (gap * gap / temperature + std::log(2 * std::numbers::pi * temperature)) / 2;
      }
      continue;
    }
    const std::size_t entry = firsts_[place] + choice_of(info, state[unit]);
    for (std::size_t component = 0; component < size(); ++component) terms[component] += tables_[component].logs[entry];
  }
  return terms;
}

UnitValues Mixture::carried(UnitValues state, std::size_t from, std::size_t to, Random& random) const {
  for (std::size_t place = 0; place < marginal_->listed.size(); ++place) {
    const Unit unit = marginal_->listed[place];
    const UnitInfo& info = marginal_->scaled.infos[unit];
    if (info.is_gaussian()) {
      state[unit] += shares(to)[info.first_row] - shares(from)[info.first_row];
      continue;
    }
    const std::span<const double> probabilities = ranked(from, place);
    const std::uint32_t rank = rank_of(from, place, choice_of(info, state[unit]));
    double quantile = random.uniform() * probabilities[rank];
    for (const double earlier : probabilities.first(rank)) quantile += earlier;
    state[unit] = value_at(to, place, quantile);
  }
  return state;
}

std::vector<double> Mixture::log_weights(std::size_t component, std::size_t draws, Random& random) const {
  const ScaledNetwork& scaled = marginal_->scaled;
  std::vector<double> logs;
  while (logs.size() < draws) {
    std::vector states(std::min(draws_at_once, draws - logs.size()), marginal_->clamp);
    for (UnitValues& state : states) {
      for (std::size_t place = 0; place < marginal_->listed.size(); ++place) {
        const Unit unit = marginal_->listed[place];
        const UnitInfo& info = scaled.infos[unit];
        state[unit] = info.is_gaussian()
                          ? shares(component)[info.first_row] + std::sqrt(scaled.temperature) * random.normal()
                          : value_at(component, place, random.uniform());
      }
    }
    const std::vector<double> factors = marginal_->log_factors(states);
    for (std::size_t index = 0; index < states.size(); ++index)
      logs.push_back(factors[index] + std::log(weights_[component]) - log_sum_exp(log_terms(states[index])));
  }
  return logs;
}

}  // namespace nnp::inference
