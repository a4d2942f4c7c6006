#include "runtime/methods/inference/fitting.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::size_t fitting_chains_per_mode = 8;
constexpr std::size_t trusted_runs = 4;  // so many scouts were not all on the move
constexpr std::uint64_t fitting_lead = 24;
constexpr std::size_t fitting_records = 64;
constexpr std::uint64_t fitting_spacing = 2;
// Of the records of a mode's own chains. With fewer left in it, it is no mode, or only a part of one that is near.
constexpr double least_retained_share = 0.2;
constexpr double least_retained_share_if_near = 0.8;
constexpr double near_squared_distance = 20;  // in standard deviations
// A unit's differences between the modes must be this many standard errors, squared, to be believed at all.
constexpr double least_significance = 6;
constexpr double least_slowness = 2;  // in records for each independent one
constexpr std::size_t weighing_draws = 128;
// Of the proposals. The weights of the modes are rough, so each is sure of its part of this.
constexpr double even_share = 0.2;

// The records that lie in one mode.
struct Basin {
  std::size_t mode = 0;
  std::vector<double> totals;
  double count = 0;
  std::vector<double> departures;  // where the records of its own chains lie, for each mode

  double share_in(std::size_t other) const { return departures[other] / std::max(sum(departures), 1.0); }
  // A mode that chains only came to is as good as its records.
  double retained_share() const { return sum(departures) > 0 ? share_in(mode) : count / fitting_records; }
};

// Restarts the chains in the modes in turn, going on from those that have been dealt.
void deal_out(GibbsChains& chains, std::span<const Sighting> modes, std::size_t& dealt) {
  std::vector<std::size_t> origins(chains.count());
  for (std::size_t& origin : origins) origin = dealt++ % modes.size();
  chains.restart(states_from(chains.target().network, modes, origins));
}

// Tells which mode a state is likeliest in. It goes by all the units, for a few alone can be outvoted by noise.
class Classifier {
 public:
  Classifier(const ScaledNetwork& scaled, std::span<const Sighting> modes) : network_(scaled.network) {
    for (const Sighting& mode : modes) {
      Shares shares = mode.shares();
      // Alike for all, or a value that none has seen would tell them apart.
      smooth(network_, shares, 2 * fitting_records, 0.5);
      const std::vector<double>& biases =
          biases_.emplace_back(biases_for(network_, std::move(shares), scaled.temperature));
      double& log_sum = log_sums_.emplace_back();
      for (const UnitInfo& info : scaled.infos) log_sum += info.log_sum(&biases[info.first_row], scaled.temperature);
    }
  }

  std::size_t mode_of(std::span<const double> state) const {
    const std::vector<double> features = engine::features_of(network_, state);
    std::vector<double> logs(biases_.size());
    for (std::size_t mode = 0; mode < logs.size(); ++mode)
      logs[mode] = dot(biases_[mode].data(), features.data(), features.size()) - log_sums_[mode];
    return std::ranges::max_element(logs) - logs.begin();
  }

 private:
  const model::Network& network_;
  std::vector<std::vector<double>> biases_;
  std::vector<double> log_sums_;
};

class Survey {
 public:
  explicit Survey(const ScaledNetwork& scaled) : scaled_(scaled), squared_gaps_(scaled.biases.size()) {}

  // The modes are told apart afresh, as a scout that moved while it was watched may have been filed under any.
  void add(GibbsChains& chains) {
    for (Sighting& sighting : watch(chains, scaled_, fitting_records / 2, 2 * fitting_spacing)) {
      if (!sighting.is_usable()) continue;
      const auto home = std::ranges::find_if(modes, [&](const Sighting& mode) { return mode.is_like(sighting); });
      home == modes.end() ? modes.push_back(std::move(sighting)) : home->add(sighting);
    }
    while (basins.size() < modes.size()) basins.push_back({basins.size(), std::vector<double>(squared_gaps_.size())});
    for (Basin& basin : basins) basin.departures.resize(modes.size());
    if (modes.empty()) return;
    // Where the barriers are low, some mode may have lost its chains by now.
    deal_out(chains, modes, dealt_);
    count_records(chains);
  }

  // Of each row's share, times the number of records that it comes from.
  std::vector<double> variances() const {
    std::vector<double> variances = squared_gaps_;
    for (double& variance : variances) variance /= std::max(comparisons_, 1.0);
    return variances;
  }

  std::vector<Sighting> modes;
  std::vector<Basin> basins;

 private:
  // A chain's records in the mode of its first.
  struct Stay {
    std::vector<double> totals;
    std::size_t mode = 0;
    double count = 0;
  };

  void count_records(GibbsChains& chains) {
    const Classifier classifier(scaled_, modes);
    std::vector stays(chains.count(), Stay{std::vector<double>(squared_gaps_.size())});
    for_each_feasible_record(chains, fitting_records, fitting_spacing, [&](const SeenState& seen) {
      const std::size_t mode = classifier.mode_of(seen.values);
      Stay& stay = stays[seen.chain];
      if (stay.count == 0) stay.mode = mode;
      add_to_shares(scaled_, seen.values, mode == stay.mode ? stay.totals : basins[mode].totals);
      stay.count += mode == stay.mode ? 1 : 0;
      ++basins[mode].count;
      ++basins[stay.mode].departures[mode];
    });
    std::vector<const Stay*> earlier(modes.size());
    for (const Stay& stay : stays) {
      if (stay.count == 0) continue;
      add_scaled(basins[stay.mode].totals.data(), 1, stay.totals.data(), stay.totals.size());
      const Stay* other = std::exchange(earlier[stay.mode], &stay);
      if (other == nullptr) continue;
      ++comparisons_;
      for (Row row = 0; row < squared_gaps_.size(); ++row) {
        const double gap = stay.totals[row] / stay.count - other->totals[row] / other->count;
        squared_gaps_[row] += gap * gap / (1 / stay.count + 1 / other->count);
      }
    }
  }

  const ScaledNetwork& scaled_;
  std::vector<double> squared_gaps_;  // between two chains in one mode
  double comparisons_ = 0;
  std::size_t dealt_ = 0;
};

double squared_distance(const ScaledNetwork& scaled, const Basin& one, const Basin& other) {
  double total = 0;
  for (Row row = 0; row < one.totals.size(); ++row) {
    const double first = one.totals[row] / one.count;
    const double second = other.totals[row] / other.count;
    const double middle = (first + second) / 2;
    const bool is_gaussian = scaled.infos[scaled.unit_of_row[row]].is_gaussian();
    total += std::pow(first - second, 2) / (is_gaussian ? scaled.temperature : middle * (1 - middle) + 1e-3);
  }
  return total;
}

// Each joins only the one that it leaks into most, or a saddle between two modes would join them both.
void merge_leaky(const ScaledNetwork& scaled, std::vector<Basin>& basins) {
  const auto sink_of = [&](const Basin& leaky) -> Basin& {
    return *std::ranges::max_element(
        basins, {}, [&](const Basin& one) { return one.mode == leaky.mode ? -1 : leaky.departures[one.mode]; });
  };
  const auto must_join = [&](const Basin& one) {
    return one.retained_share() < least_retained_share ||
           (one.retained_share() < least_retained_share_if_near &&
            squared_distance(scaled, one, sink_of(one)) < near_squared_distance);
  };
  while (basins.size() > 1) {
    std::ranges::stable_sort(basins, {}, &Basin::retained_share);
    const auto leakiest = std::ranges::find_if(basins, must_join);
    if (leakiest == basins.end()) return;
    const Basin leaky = std::move(*leakiest);
    basins.erase(leakiest);
    Basin& sink = sink_of(leaky);
    // It was given chains of its own, but deserves records only in so far as they also flow back.
    const double odds = sink.share_in(leaky.mode) / std::max(leaky.share_in(sink.mode), 1e-9);
    const double part = std::min(1.0, odds * sink.count / leaky.count);
    add_scaled(sink.totals.data(), part, leaky.totals.data(), sink.totals.size());
    add_scaled(sink.departures.data(), 1, leaky.departures.data(), sink.departures.size());
    sink.count += part * leaky.count;
    for (Basin& basin : basins) basin.departures[sink.mode] += std::exchange(basin.departures[leaky.mode], 0);
  }
}

// Pulls a slow unit's shares together where they differ by little more than noise. A jump then leaves that unit alone,
// and so keeps the ties to its neighbours that make it slow.
void shrink_noise(const ScaledNetwork& scaled, std::span<const double> variances,
                  std::vector<Mixture::Component>& components) {
  double count = 0;
  Shares pooled(variances.size());
  for (const Mixture::Component& one : components) {
    add_scaled(pooled.data(), one.count, one.shares.data(), pooled.size());
    count += one.count;
  }
  for (double& share : pooled) share /= count;
  for (const UnitInfo& info : scaled.infos) {
    double spread = 0;
    double noise = 0;
    double noise_if_quick = 0;
    for (Row row = info.first_row; row < info.end_row(); ++row) {
      for (const Mixture::Component& one : components) {
        const double share = one.shares[row];
        spread += one.count * std::pow(share - pooled[row], 2);
        noise_if_quick += one.count / count * (info.is_gaussian() ? scaled.temperature : share * (1 - share));
      }
      noise += variances[row];
    }
    if (noise <= least_slowness * noise_if_quick) continue;
    noise *= components.size() - 1 + least_significance * std::sqrt(components.size() - 1);
    const double kept = spread > noise ? 1 - std::pow(noise / spread, 2) : 0;
    for (Mixture::Component& one : components) {
      for (Row row = info.first_row; row < info.end_row(); ++row)
        one.shares[row] = std::lerp(pooled[row], one.shares[row], kept);
    }
  }
}

}  // namespace

std::vector<Mixture::Component> fit_to_modes(const std::shared_ptr<const Marginal>& marginal, GibbsChains& chains,
                                             std::span<const Sighting> modes, Random& random) {
  Survey survey(marginal->scaled);
  std::ranges::copy_if(modes, std::back_inserter(survey.modes),
                       [](const Sighting& mode) { return mode.states().size() >= trusted_runs; });
  for (std::size_t dealt = 0; dealt < fitting_chains_per_mode * modes.size();) {
    deal_out(chains, modes, dealt);
    chains.advance(fitting_lead);
    survey.add(chains);
  }
  std::vector<Basin>& basins = survey.basins;
  std::erase_if(basins, [](const Basin& basin) { return basin.count == 0; });
  if (basins.empty()) return components_of(modes);
  merge_leaky(marginal->scaled, basins);
  std::vector<Mixture::Component> components;
  for (Basin& basin : basins) {
    for (double& total : basin.totals) total /= basin.count;
    components.push_back({std::move(basin.totals), basin.count});
  }
  if (components.size() == 1) return components;
  shrink_noise(marginal->scaled, survey.variances(), components);

  const Mixture even(marginal, components);
  std::vector<double> weights(even.size());
  for (std::size_t mode = 0; mode < even.size(); ++mode) {
    // All the draws may be infeasible, but the mode has at least one state.
    const UnitValues state = survey.modes[basins[mode].mode].states().front().to_vector();
    weights[mode] =
        std::max(log_mean_exp(even.log_weights(mode, weighing_draws, random)), marginal->log_factors({&state, 1})[0]);
  }
  softmax(weights, weights.data());
  for (std::size_t mode = 0; mode < even.size(); ++mode)
    components[mode].weight = std::lerp(weights[mode], 1.0 / even.size(), even_share);
  return components;
}

}  // namespace nnp::inference
