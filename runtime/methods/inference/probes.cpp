#include "runtime/methods/inference/probes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

// Of the strongest field. A unit with less is left to follow the others.
constexpr double least_leading_field = 0.25;
constexpr double unseen_share = 0.02;
constexpr double frozen_share = 0.8;
constexpr double telling_difference = 0.3;

// Roughly how much each unit can move the others: its weights, and its coefficients over the average in their sums.
std::vector<double> influences_of(const ScaledNetwork& scaled) {
  std::vector<double> influences(scaled.infos.size());
  for (Unit unit = 0; unit < influences.size(); ++unit) {
    scaled.for_each_link(unit, [&](std::uint32_t entry) { influences[unit] += std::abs(scaled.links.weights[entry]); });
  }
  const auto add = [&](const model::Polynomial& terms) {
    double total = 0;
    for (std::size_t term = 0; term < terms.term_count(); ++term) total += std::abs(terms.coefficient(term));
    for (std::size_t term = 0; total > 0 && term < terms.term_count(); ++term) {
      for (const Row row : terms.factors(term))
        influences[scaled.unit_of_row[row]] += std::abs(terms.coefficient(term)) / total * terms.term_count();
    }
  };
  for_each_polynomial(scaled.network.higher_terms, add);
  for (const model::Constraint& constraint : scaled.network.constraints)
    for_each_polynomial(constraint.difference, add);
  return influences;
}

}  // namespace

std::vector<Unit> by_influence(const Marginal& marginal) {
  std::vector<Unit> units = marginal.listed;
  units.insert(units.end(), marginal.summed.begin(), marginal.summed.end());
  const std::vector<double> influences = influences_of(marginal.scaled);
  std::ranges::stable_sort(units, std::greater{}, [&](Unit unit) { return influences[unit]; });
  return units;
}

Probes::Probes(const Marginal& marginal, std::uint64_t seed)
    : marginal_(marginal),
      scaled_(marginal.scaled),
      random_(seed),
      free_(by_influence(marginal)),
      tried_(2 * scaled_.biases.size()) {
  const std::vector<double> influences = influences_of(scaled_);
  for (const Unit unit : free_) chances_.push_back(2 * std::log(influences[unit] + 1e-9));
  softmax(chances_, chances_.data());

  const auto add_sum = [&](const model::Polynomial& terms) {
    if (terms.term_count() > 2 && terms.all_factors().size() == terms.term_count()) sums_.push_back(&terms);
  };
  for_each_polynomial(scaled_.network.higher_terms, add_sum);
  for (const model::Constraint& constraint : scaled_.network.constraints) {
    if (constraint.penalty) for_each_polynomial(constraint.difference, add_sum);
  }
}

UnitValues Probes::random_state() {
  UnitValues state = marginal_.clamp;
  for (Unit unit = 0; unit < state.size(); ++unit) {
    if (!std::isnan(state[unit])) continue;
    const UnitInfo& info = scaled_.infos[unit];
    state[unit] = info.is_gaussian() ? std::sqrt(scaled_.temperature) * random_.normal()
                                     : info.values[random_.below(info.choice_count())];
  }
  return state;
}

Unit Probes::influential_unit() { return free_[choice_at(chances_, random_.uniform())]; }

Probe Probes::holding(UnitValues start, std::span<const Unit> units) const {
  UnitValues held = marginal_.clamp;
  for (const Unit unit : units) held[unit] = start[unit];
  return {std::move(start), std::move(held)};
}

Probe Probes::holding_all(const UnitValues& start) const { return {start, start}; }

Probe Probes::aligned(UnitValues start, std::span<const double> fields) const {
  std::vector<double> strengths(start.size());
  UnitValues favoured = start;
  for (const Unit unit : free_) {
    const UnitInfo& info = scaled_.infos[unit];
    double lowest = -log_zero;
    double highest = log_zero;
    for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
      const double gain = info.feature(choice) * fields[info.row(choice)];
      if (gain > highest) favoured[unit] = info.values[choice];
      lowest = std::min(lowest, gain);
      highest = std::max(highest, gain);
      strengths[unit] = highest - lowest;
    }
  }
  const double least = least_leading_field * std::ranges::max(strengths);
  std::vector<Unit> leaders;
  for (Unit unit = 0; unit < start.size(); ++unit) {
    if (strengths[unit] <= least) continue;
    leaders.push_back(unit);
    start[unit] = favoured[unit];
  }
  return holding(std::move(start), leaders);
}

Probe Probes::aligned_with_sum(std::size_t index) {
  const model::Polynomial& terms = *sums_[index / 2];
  std::vector<double> fields(scaled_.biases.size());
  for (std::size_t term = 0; term < terms.term_count(); ++term)
    fields[terms.factors(term).front()] += index % 2 == 0 ? terms.coefficient(term) : -terms.coefficient(term);
  return aligned(random_state(), fields);
}

// A gaussian unit has two choices here, the signs of its field on the others, and is not itself held.
Probe Probes::forced(UnitValues start, Unit unit, std::uint32_t choice, bool leads) const {
  const UnitInfo& info = scaled_.infos[unit];
  std::vector<double> fields(scaled_.biases.size());
  if (leads && info.is_categorical()) {
    for (Row row = info.first_row; row < info.end_row(); ++row)
      add_weights(scaled_.links, row, (row == info.row(choice) ? 1 : 0) - 1.0 / info.row_count(), fields.data());
  } else if (leads || info.is_gaussian()) {
    add_weights(scaled_.links, info.first_row, choice == 0 ? -1 : 1, fields.data());
  }
  Probe probe = aligned(std::move(start), fields);
  probe.kind = Probe::Kind::led;
  if (!info.is_gaussian()) probe.start[unit] = probe.held[unit] = info.values[choice];
  return probe;
}

Probe Probes::blind(std::size_t turn) {
  UnitValues start = random_state();
  switch (turn % 16) {
    case 0:  // all alike
      for (const Unit unit : free_) {
        const std::span<const double> values = scaled_.infos[unit].values;
        if (!values.empty()) start[unit] = values[turn / 16 % values.size()];
      }
      return holding_all(start);
    case 1:
    case 5:
    case 9:
    case 13:  // a mode that is wide but shallow would not survive the quench
      return holding_all(start);
    case 2:
    case 6:
    case 10:
      return holding(std::move(start), {});
    case 3:
      return holding(std::move(start), marginal_.listed);
    case 11:
      return holding(std::move(start), marginal_.summed);
    default:
      const Unit unit = influential_unit();
      return forced(std::move(start), unit, random_.below(std::max(scaled_.infos[unit].choice_count(), 2U)), true);
  }
}

// Holds, at other values than they have in the mode: all the units, those of either layer, the frozen ones, or one.
Probe Probes::opposite(const Landmark& landmark, std::size_t turn) {
  UnitValues other = landmark.state;
  std::vector<Unit> frozen;
  for (const Unit unit : free_) {
    const UnitInfo& info = scaled_.infos[unit];
    if (info.is_gaussian()) {
      other[unit] = -other[unit];
      continue;
    }
    const std::uint32_t choice = choice_of(info, other[unit]);
    if (share_of(info, landmark.shares, choice) > frozen_share) frozen.push_back(unit);
    other[unit] =
        info.values[(choice + 1 + random_.below(std::max(info.choice_count() - 1, 1U))) % info.choice_count()];
  }
  const std::vector<Unit> one{influential_unit()};
  const std::array<std::span<const Unit>, 6> sets{free_, one, frozen, marginal_.listed, one, marginal_.summed};
  UnitValues start = landmark.state;
  for (const Unit unit : sets[turn % sets.size()]) start[unit] = other[unit];
  return holding(std::move(start), sets[turn % sets.size()]);
}

// Where parts of a network have modes of their own, the change from one mode to another can be made in a third.
Probe Probes::crossed(const Landmark& base, const Landmark& from, const Landmark& to) const {
  UnitValues start = base.state;
  for (Row row = 0; row < from.shares.size(); ++row) {
    const Unit unit = scaled_.unit_of_row[row];
    if (std::abs(to.shares[row] - from.shares[row]) > telling_difference) start[unit] = to.state[unit];
  }
  return holding_all(start);
}

std::vector<Probe> Probes::untried(std::size_t most, std::span<const Landmark> heavy) {
  std::vector<Probe> probes;
  has_untried_ = true;
  for (; sums_tried_ < 2 * sums_.size() && probes.size() < most / 2; ++sums_tried_)
    probes.push_back(aligned_with_sum(sums_tried_));
  for (const Unit unit : free_) {
    const UnitInfo& info = scaled_.infos[unit];
    for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
      const std::size_t entry = 2 * info.row(choice) + (choice == 0 ? 0 : 1);
      const auto shows = [&](const Landmark& mode) { return share_of(info, mode.shares, choice) > unseen_share; };
      if (tried_[entry] || std::ranges::any_of(heavy, shows)) continue;
      if (probes.size() >= most) return probes;
      tried_[entry] = true;
      probes.push_back(forced(heavy.front().state, unit, choice, true));
      // Its neighbours may hold it only when they are less than perfectly in line.
      if (probes.size() < most / 4) probes.push_back(forced(heavy.front().state, unit, choice, false));
    }
  }
  has_untried_ = sums_tried_ < 2 * sums_.size();
  return probes;
}

std::vector<Probe> Probes::next(std::size_t count, std::span<const Landmark> landmarks, std::size_t heavy) {
  std::vector<Probe> probes;
  if (heavy > 0) {
    const auto any = [&](std::size_t among) -> const Landmark& { return landmarks[random_.below(among)]; };
    for (const Landmark& landmark : landmarks.first(heavy)) {
      if (landmark.wants_another_look && probes.size() < count / 4) probes.push_back(holding_all(landmark.state));
    }
    for (std::size_t turn = 0; turn < count / 8; ++turn) probes.push_back(opposite(any(heavy), turn));
    for (std::size_t turn = 0; heavy > 1 && turn < count / 4; ++turn) {
      const Landmark& base = any(heavy);
      const Landmark& from = any(turn % 4 == 0 ? landmarks.size() : heavy);
      probes.push_back(crossed(base, from, any(heavy)));
    }
    std::ranges::move(untried(count * 7 / 8 - probes.size(), landmarks.first(heavy)), std::back_inserter(probes));
    for (Probe& probe : probes) probe.kind = Probe::Kind::derived;
  }
  while (probes.size() < count) probes.push_back(blind(blind_turns_++));
  return probes;
}

}  // namespace nnp::inference
