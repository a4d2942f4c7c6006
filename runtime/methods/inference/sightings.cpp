#include "runtime/methods/inference/sightings.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/feasibility.h"

namespace nnp::inference {
namespace {

constexpr std::size_t most_values_seen_at_once = 1 << 24;
constexpr std::size_t most_kept_states = 64;
constexpr double least_half_count = 2;
// With this added to each variance, one frozen unit that differs gives a squared distance of 20.
constexpr double share_variance_floor = 0.05;
// Modes that are closer than this, in squared standard deviations, overlap.
constexpr double least_squared_distance = 10;
constexpr double noise_allowance = 4;
// A chain remembers some of one half in the other, which adds up to this share of their noise to the distance.
constexpr double memory_allowance = 0.15;
// A unit whose share differs by this much tells two modes apart, whatever the noise in the others.
constexpr double frozen_gap = 0.95;

double entropy_of(const ScaledNetwork& scaled, const Shares& shares, std::span<const double> clamp) {
  double entropy = 0;
  for (Unit unit = 0; unit < clamp.size(); ++unit) {
    const UnitInfo& info = scaled.infos[unit];
    if (!std::isnan(clamp[unit])) continue;
    // Given the others, a gaussian unit has the variance T.
    if (info.is_gaussian()) entropy += (1 + std::log(2 * std::numbers::pi * scaled.temperature)) / 2;
    for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
      const double share = share_of(info, shares, choice);
      if (share > 0) entropy -= share * std::log(share);
    }
  }
  return entropy;
}

}  // namespace

void for_each_feasible_record(Chains& chains, std::size_t records, std::uint64_t every,
                              const std::function<void(const SeenState&)>& visit) {
  const model::Network& network = chains.target().network;
  UnitValues state(network.unit_count());
  const std::size_t at_once = std::max<std::size_t>(most_values_seen_at_once / (chains.count() * state.size()), 1);
  for (std::size_t first = 0; first < records; first += at_once) {
    const std::size_t count = std::min(at_once, records - first);
    const Records seen = chains.record(count, every);
    std::vector<bool> is_broken(chains.count() * count);
    if (has_requirements(chains.target().analysis)) {
      engine::for_each_broken(network, seen.states, [&](std::size_t index, std::size_t constraint) {
        if (!network.constraints[constraint].penalty) is_broken[index] = true;
      });
    }
    for (std::size_t index = 0; index < is_broken.size(); ++index) {
      if (is_broken[index]) continue;
      check_interrupt();
      seen.states.copy_to(index * state.size(), state);
      visit({index / count, first + index % count, state, seen.energies[index]});
    }
  }
}

Sighting::Sighting(const ScaledNetwork& scaled) : scaled_(&scaled) {
  totals_.fill(std::vector<double>(scaled.biases.size()));
}

void Sighting::add(const SeenState& seen, std::size_t half) {
  add_to_shares(*scaled_, seen.values, totals_[half]);
  ++counts_[half];
  total_energy_ += seen.energy;
}

void Sighting::add(const Sighting& other) {
  for (const std::size_t half : {0, 1}) {
    std::ranges::transform(totals_[half], other.totals_[half], totals_[half].begin(), std::plus{});
    counts_[half] += other.counts_[half];
  }
  total_energy_ += other.total_energy_;
  if (states_.size() < most_kept_states) keep(other.states_.front());
}

bool Sighting::is_usable() const { return std::ranges::min(counts_) >= least_half_count; }

Shares Sighting::shares_of_half(std::size_t half) const {
  Shares shares(totals_[half].begin(), totals_[half].end());
  for (double& share : shares) share /= counts_[half];
  return shares;
}

Shares Sighting::shares() const {
  Shares shares(totals_[0].size());
  for (Row row = 0; row < shares.size(); ++row) shares[row] = (totals_[0][row] + totals_[1][row]) / count();
  return shares;
}

bool Sighting::is_like(const Sighting& other) const {
  const std::array<double, 4> scales{1 / counts_[0], 1 / counts_[1], 1 / other.counts_[0], 1 / other.counts_[1]};
  double squared_distance = 0;
  double half_noise = 0;
  double noise = 0;  // the variance of the squared distance
  for (const model::Group& group : scaled_->network.groups) {
    const bool is_gaussian = group.domain == Domain::gaussian;
    // The rows of a categorical unit each tell part of what the one row of a binary unit does.
    const double part = group.domain == Domain::categorical ? 0.5 : 1;
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      const double early = totals_[0][row] * scales[0];
      const double late = totals_[1][row] * scales[1];
      const double early_gap = early - other.totals_[0][row] * scales[2];
      const double late_gap = late - other.totals_[1][row] * scales[3];
      if (!is_gaussian && early_gap * late_gap > frozen_gap * frozen_gap) return false;
      const double own = (early + late) / 2;
      const double theirs = own - (early_gap + late_gap) / 2;
      const double precision =
          part /
          (is_gaussian ? scaled_->temperature : (own * (1 - own) + theirs * (1 - theirs)) / 2 + share_variance_floor);
      const double half_variance = (early_gap - late_gap) * (early_gap - late_gap) * precision / 2;
      squared_distance += early_gap * late_gap * precision;
      half_noise += half_variance;
      noise += half_variance * half_variance / 3;
    }
  }
  return squared_distance <=
         least_squared_distance + noise_allowance * std::sqrt(noise) + memory_allowance * half_noise;
}

double Sighting::most_log_weight(std::span<const double> clamp) const {
  // Few states understate the entropy, and half as many by twice as much. That bias is allowed for twice over, and
  // the noise by the root of the size.
  const double entropy = entropy_of(*scaled_, shares(), clamp);
  const double of_halves =
      (entropy_of(*scaled_, shares_of_half(0), clamp) + entropy_of(*scaled_, shares_of_half(1), clamp)) / 2;
  return entropy + 2 * (entropy - of_halves) - total_energy_ / count() / scaled_->temperature +
         2 * std::sqrt(clamp.size() / count());
}

std::vector<Mixture::Component> components_of(std::span<const Sighting> modes) {
  std::vector<Mixture::Component> components;
  for (const Sighting& mode : modes) components.push_back({mode.shares(), mode.count()});
  return components;
}

Array states_from(const model::Network& network, std::span<const Sighting> modes,
                  std::span<const std::size_t> origins) {
  ArrayWriter rows({origins.size(), network.unit_count()}, !network.has_domain(Domain::gaussian));
  std::vector<std::size_t> taken(modes.size());
  for (const std::size_t mode : origins) {
    const std::vector<Array>& states = modes[mode].states();
    rows.append(states[taken[mode]++ % states.size()], 0, network.unit_count());
  }
  return std::move(rows).finish();
}

std::vector<Sighting> watch(Chains& chains, const ScaledNetwork& scaled, std::size_t records, std::uint64_t every) {
  std::vector sightings(chains.count(), Sighting(scaled));
  std::vector<UnitValues> last(chains.count());
  for_each_feasible_record(chains, records, every, [&](const SeenState& seen) {
    const std::size_t half = 2 * seen.record / records;
    sightings[seen.chain].add(seen, half);
    if (half == 1) last[seen.chain].assign(seen.values.begin(), seen.values.end());
  });
  for (std::size_t chain = 0; chain < chains.count(); ++chain) {
    ArrayWriter state({last[chain].size()}, !scaled.network.has_domain(Domain::gaussian));
    state.append(last[chain]);
    sightings[chain].keep(std::move(state).finish());
  }
  return sightings;
}

}  // namespace nnp::inference
