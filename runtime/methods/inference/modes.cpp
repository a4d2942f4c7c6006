#include "runtime/methods/inference/modes.h"

#include <algorithm>
#include <cmath>

#include "runtime/array/writer.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/jumps.h"
#include "runtime/methods/inference/probes.h"
#include "runtime/methods/inference/sightings.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::size_t start_count = 64;
constexpr std::size_t most_values_in_a_round = 1 << 23;
constexpr double quenching_temperature = 1e-6;  // of the target's
constexpr std::uint64_t quenching_sweeps = 8;
constexpr std::uint64_t settling_sweeps = 24;
constexpr std::size_t scouting_records = 32;
constexpr std::uint64_t scouting_spacing = 2;
constexpr double scouts_feasible_share = 0.9;

constexpr int most_rounds = 32;
constexpr int most_thorough_rounds = 16;
constexpr int most_restless_rounds = 8;
constexpr double thorough_budget = 2e9;  // for trying every value; see sweep_cost
constexpr std::size_t most_modes = 64;
constexpr std::size_t most_light_modes = 192;
constexpr double negligible_log_weight = -8;
// Modes that blind scouts have found this often are unlikely to have an equal that none has found.
constexpr std::size_t convincing_hits = 3;

constexpr std::size_t bounding_draws = 8;
constexpr std::size_t weighing_draws = 128;
constexpr std::size_t fitting_chains_per_mode = 8;
constexpr std::size_t fitting_records = 64;
// Below this, Gibbs chains cross between the modes by themselves within a few records.
constexpr double least_stickiness = 0.25;
// Of the proposals. The weights of the modes are rough, so each is sure of its part of this.
constexpr double even_share = 0.2;

struct Mode {
  Sighting sighting;
  std::size_t blind_hits = 0;
  int round = 0;  // in which it was found
  double weighed_at_count = 0;
  double least_log_weight = log_zero;
  double most_log_weight = 0;
};

Array rows_of(const model::Network& network, std::span<const Probe> probes, UnitValues Probe::* member) {
  ArrayWriter rows({probes.size(), network.unit_count()}, !network.has_domain(Domain::gaussian));
  for (const Probe& probe : probes) rows.append(probe.*member);
  return std::move(rows).finish();
}

std::size_t scouts_for(const model::Network& network) {
  return std::clamp<std::size_t>(most_values_in_a_round / network.row_count(), 16, start_count);
}

class Search {
 public:
  Search(const TargetDistribution& target, std::uint64_t seed)
      : marginal_(std::make_shared<const Marginal>(target)),
        network_(target.network),
        random_(seed),
        probes_(*marginal_, random_.bits()),
        scouts_(target, random_starts(network_, scouts_for(network_)), random_.bits()) {}

  Modes run() {
    tune_penalties(scouts_, scouts_feasible_share);
    const bool is_complete = runs_dry();
    if (modes_.empty()) return {.starts = cycle_rows(scouts_.states(), start_count), .is_complete = false};
    modes_.resize(std::min(is_complete ? heavy_ : modes_.size(), scouts_.count()));
    heavy_ = std::min(heavy_, modes_.size());
    std::vector<Mixture::Component> components;
    for (const Mode& mode : std::span(modes_).first(heavy_))
      components.push_back({mode.sighting.shares(), mode.sighting.count()});
    if (is_complete && heavy_ > 1) components = refitted(std::move(components));
    return {std::make_shared<const Mixture>(marginal_, std::move(components)), starts(), is_complete, found_ > 1};
  }

 private:
  bool runs_dry() {
    const double round_cost =
        scouts_.cost() * (quenching_sweeps + settling_sweeps + scouting_records * scouting_spacing);
    std::size_t quiet_rounds = 0;
    for (int round = 0; round < most_rounds; ++round) {
      const std::size_t strays = scout(round);
      weigh();
      const auto heavy = std::span(modes_).first(heavy_);
      const auto is_new = [&](const Mode& mode) { return mode.round == round; };
      if (heavy_ > 0 && is_new(modes_.front())) probes_.forget_tries();
      quiet_rounds = heavy_ == 0 || std::ranges::any_of(heavy, is_new) ? 0 : quiet_rounds + 1;
      if (round > 0 && (heavy_ == 0 || heavy_ >= std::min(most_modes, scouts_.count()))) return false;

      const bool is_thorough = round < most_thorough_rounds && round * round_cost < thorough_budget;
      if (quiet_rounds < (found_ == 1 ? 1 : 3 + heavy_ / 3) || (probes_.has_untried() && is_thorough)) continue;
      const auto is_well_known = [](const Mode& mode) { return mode.blind_hits >= convincing_hits; };
      if (strays <= scouts_.count() / 16 || std::ranges::all_of(heavy, is_well_known)) return true;
      if (round >= most_restless_rounds) return false;
    }
    return false;
  }

  Array quench(std::span<const Probe> probes) {
    if (!quenched_) {
      engine::ChainPlan plan{.chains = probes.size(), .clamps = true};
      quenched_.emplace(scouts_.target().analysis, gibbs_sweeps(network_, 1, 2), plan, scouts_.target().context);
    }
    quenched_->set_penalties(scouts_.penalties());
    quenched_->load({rows_of(network_, probes, &Probe::start), rows_of(network_, probes, &Probe::held)});
    const double cold = quenching_temperature * std::min(scouts_.target().temperature, hottest_finite);
    return quenched_
        ->run(gibbs_sweeps(network_, cold, quenching_sweeps), random_.bits(),
              engine::ChainBatch::Gives::final_states_too)
        .final_states;
  }

  // Gives how many scouts ended in no mode that was known.
  std::size_t scout(int round) {
    std::vector<Landmark> landmarks;
    for (const Mode& mode : std::span(modes_).first(std::min(modes_.size(), scouts_.count()))) {
      const std::vector<Array>& states = mode.sighting.states();
      landmarks.push_back({mode.sighting.shares(), states[random_.below(states.size())].to_vector()});
    }
    const std::vector<Probe> probes = probes_.next(scouts_.count(), landmarks, std::min(heavy_, landmarks.size()));
    scouts_.restart(quench(probes));
    scouts_.advance(settling_sweeps);
    tune_penalties(scouts_, scouts_feasible_share);
    std::vector<Sighting> sightings = watch(scouts_, marginal_->scaled, scouting_records, scouting_spacing);

    std::size_t strays = 0;
    for (std::size_t index = 0; index < sightings.size(); ++index) {
      Sighting& sighting = sightings[index];
      if (!sighting.is_usable()) {
        ++strays;
        continue;
      }
      auto home = std::ranges::find_if(modes_, [&](const Mode& mode) { return mode.sighting.is_like(sighting); });
      if (home == modes_.end()) {
        home = modes_.insert(home, {.sighting = std::move(sighting), .round = round});
        ++found_;
        ++strays;
      } else {
        home->sighting.add(sighting);
      }
      home->blind_hits += probes[index].is_blind ? 1 : 0;
    }
    return strays;
  }

  // A mode is light only if its upper bound is far below the lower bound of another.
  void weigh() {
    double best = log_zero;
    for (Mode& mode : modes_) {
      const Sighting& sighting = mode.sighting;
      if (found_ > 1 && sighting.count() >= 2 * mode.weighed_at_count) {
        mode.weighed_at_count = sighting.count();
        mode.most_log_weight = sighting.most_log_weight(marginal_->clamp);
        const UnitValues state = sighting.states().front().to_vector();
        const Mixture alone(marginal_, {{sighting.shares(), sighting.count()}});
        mode.least_log_weight = std::max(log_mean_exp(alone.log_weights(0, bounding_draws, random_)),
                                         marginal_->log_factors({&state, 1})[0]);
        mode.most_log_weight = std::max(mode.most_log_weight, mode.least_log_weight);
      }
      best = std::max(best, mode.least_log_weight);
    }
    std::ranges::stable_sort(modes_, std::greater{}, &Mode::least_log_weight);
    const auto is_heavy = [&](const Mode& mode) { return mode.most_log_weight >= best + negligible_log_weight; };
    heavy_ = std::ranges::stable_partition(modes_, is_heavy).begin() - modes_.begin();
    const std::size_t most_light = std::min(most_light_modes, most_values_in_a_round / network_.row_count());
    modes_.resize(std::min(modes_.size(), heavy_ + most_light));
  }

  // The modes in turn, and the different states that each has in turn.
  Array states_of(std::span<const std::size_t> modes) const {
    ArrayWriter rows({modes.size(), network_.unit_count()}, !network_.has_domain(Domain::gaussian));
    std::vector<std::size_t> taken(modes_.size());
    for (const std::size_t mode : modes) {
      const std::vector<Array>& states = modes_[mode].sighting.states();
      rows.append(states[taken[mode]++ % states.size()], 0, network_.unit_count());
    }
    return std::move(rows).finish();
  }

  // Every fourth is in the heaviest, so that R-hat cannot overlook it among many others.
  Array starts() const {
    std::vector<std::size_t> modes(start_count);
    for (std::size_t chain = 0; chain < start_count; ++chain)
      modes[chain] = chain % 4 == 3 ? 0 : (chain - chain / 4) % modes_.size();
    return states_of(modes);
  }

  // Fits the components to longer runs from every mode, and weighs them. If those chains mix, there is only one.
  std::vector<Mixture::Component> refitted(std::vector<Mixture::Component> components) {
    const Mixture rough(marginal_, components);
    const std::size_t passes = (fitting_chains_per_mode * heavy_ - 1) / scouts_.count() + 1;
    Visits visits(passes * scouts_.count(), heavy_);
    std::vector totals(heavy_, std::vector<double>(network_.row_count()));
    std::vector<double> counts(heavy_);
    for (std::size_t pass = 0; pass < passes; ++pass) {
      std::vector<std::size_t> origins(scouts_.count());
      for (std::size_t chain = 0; chain < origins.size(); ++chain)
        origins[chain] = (pass * origins.size() + chain) % heavy_;
      scouts_.restart(states_of(origins));
      scouts_.advance(settling_sweeps);
      for_each_feasible_record(scouts_, fitting_records, scouting_spacing, [&](const SeenState& seen) {
        const std::vector<double> terms = rough.log_terms(seen.values);
        const std::size_t mode = std::ranges::max_element(terms) - terms.begin();
        visits.add(pass * origins.size() + seen.chain, mode);
        add_to_shares(marginal_->scaled, seen.values, totals[mode]);
        ++counts[mode];
      });
    }
    if (visits.stickiness() < least_stickiness) {
      for (std::size_t mode = 1; mode < heavy_; ++mode)
        std::ranges::transform(totals[0], totals[mode], totals[0].begin(), std::plus{});
      counts = {sum(counts)};
      components.resize(1);
    }
    for (std::size_t mode = 0; mode < components.size(); ++mode) {
      // The scouts count as a few states more, in case all the chains have left.
      Mixture::Component& component = components[mode];
      component.count = counts[mode] + scouting_records;
      for (Row row = 0; row < component.shares.size(); ++row)
        component.shares[row] = (totals[mode][row] + component.shares[row] * scouting_records) / component.count;
    }

    const Mixture even(marginal_, components);
    std::vector<double> weights(even.size());
    for (std::size_t mode = 0; mode < even.size(); ++mode)
      weights[mode] =
          std::max(log_mean_exp(even.log_weights(mode, weighing_draws, random_)), modes_[mode].least_log_weight - 2);
    softmax(weights, weights.data());
    for (std::size_t mode = 0; mode < even.size(); ++mode)
      components[mode].weight = std::lerp(weights[mode], 1.0 / even.size(), even_share);
    return components;
  }

  std::shared_ptr<const Marginal> marginal_;
  const model::Network& network_;
  Random random_;
  Probes probes_;
  GibbsChains scouts_;
  std::optional<engine::ChainBatch> quenched_;
  std::vector<Mode> modes_;  // the heavy ones first
  std::size_t heavy_ = 0;
  std::size_t found_ = 0;
};

}  // namespace

Modes find_modes(const TargetDistribution& target, std::uint64_t seed) {
  const std::vector<double> clamp = clamp_of(target);
  const bool is_molten =
      std::ranges::none_of(clamp, [](double value) { return std::isnan(value); }) || std::isinf(target.temperature) ||
      (target.network.is_pairwise() && melting_temperature(target.analysis, {}, clamp) <= target.temperature);
  if (is_molten) return {.starts = random_starts(target.network, start_count)};
  return Search(target, seed).run();
}

}  // namespace nnp::inference
