#include "runtime/methods/inference/ais.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/diagnostics/error.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/annealing_path.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/modes.h"
#include "runtime/methods/inference/scaled_network.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr double wanted_error = 0.02;
constexpr double budget = 1.5e11;  // of the final run; see sweep_cost
constexpr double trial_budget = budget / 12;
constexpr double trifling_cost = 3e7;
// An infeasible chain is a wasted one.
constexpr double wanted_feasible_share = 0.95;
constexpr double max_steps = 1 << 20;

constexpr std::size_t chains_per_trial = 64;
constexpr std::uint64_t first_trial_steps = 64;
constexpr double settled_log_variance = 0.25;
constexpr double workable_log_variance = 1;
// The kernels draw and record in single precision.
constexpr double relative_rounding = 1e-7;

// A side of a gate that fewer chains end on may have been missed.
constexpr double least_share_of_a_side = 0.125;
constexpr double negligible_log_share = -8;
constexpr int most_parts = 64;

// Makes the hidden units uniform, or all the units. Gaussian ones have no uniform distribution, and stay as they are.
std::vector<double> made_uniform(const model::Network& network, std::vector<double> biases, bool visible_too) {
  for (const model::Group& group : network.groups) {
    if (group.domain == Domain::gaussian || (!visible_too && group.role != model::Role::hidden)) continue;
    std::fill(biases.begin() + group.rows.begin, biases.begin() + group.rows.end, 0.0);
  }
  return biases;
}

// Independent units with the means that these states have, kept clear of certainty.
std::vector<double> fitted_biases(const model::Network& network, const Array& states, double temperature) {
  const std::size_t count = states.shape().front();
  std::vector<double> totals(network.row_count());
  std::vector<double> state(network.unit_count());
  for (std::size_t row = 0; row < count; ++row) {
    states.copy_to(row * state.size(), state);
    add_scaled(totals.data(), 1, engine::features_of(network, state).data(), totals.size());
  }
  for (const UnitInfo& info : unit_infos(network)) {
    for (double& total : std::span(totals).subspan(info.first_row, info.row_count())) {
      switch (info.domain) {
        case Domain::binary:
          total = std::log((total + 1) / (count - total + 1));
          break;
        case Domain::spin:
          total = std::atanh(total / (count + 2));
          break;
        case Domain::categorical:
          total = std::log(total + 1);
          break;
        case Domain::gaussian:
          total /= count * temperature;
          break;
      }
    }
  }
  return totals;
}

// No one start suits all networks. From uniform units a trained RBM passes through a sharp transition, while a start
// from biases or means can lead every chain into one of several modes. So short trials race the three.
class Race {
 public:
  Race(const TargetDistribution& target, const AisSettings& settings)
      : target_(target), settings_(settings), cost_(sweep_cost(target.network)), random_(settings.seed) {
    const bool is_dear = cost_ * 256 * 10000 > budget;
    chains_ = settings.chains.value_or(is_dear ? 128 : 256);
    most_steps_ = settings.steps ? *settings.steps : std::clamp(budget / (cost_ * chains_), 256.0, max_steps);
  }

  AisEstimate run() {
    const model::Network& network = target_.network;
    std::vector<double> biases = network.biases;
    for (double& bias : biases) bias /= target_.temperature;
    enter(made_uniform(network, biases, true));
    // The moves that serve constraints know no other reference.
    if (network.constraints.empty() || !target_.analysis.needs_forms()) {
      enter(made_uniform(network, biases, false));
      enter(made_uniform(network, fitted_biases(network, leader().trial.final_states, target_.temperature), false));
    }
    run_trials();

    // The path from uniform units favours no mode, so it stands if it can be made precise enough.
    Entrant& plain = entrants_.front();
    const bool plain_will_do = plain.variance_at_one_step() <= workable_log_variance * most_steps_;
    Entrant& chosen = plain_will_do ? plain : leader();
    AisEstimate best = finish(chosen);
    // Missing a mode can only lower an estimate, so one that is clearly higher is nearer the truth.
    for (Entrant& other : entrants_) {
      const ImportanceEstimate& rival = other.trial.estimate;
      const double noise = std::hypot(rival.error, std::min(rival.error, best.error));
      if (&other == &chosen || rival.log_mean - best.log_partition < 3 * noise) continue;
      const AisEstimate second = finish(other);
      if (second.log_partition > best.log_partition) best = second;
    }
    return best;
  }

  const Array& trial_states() { return leader().trial.final_states; }

 private:
  struct Entrant {
    AnnealingPath path;
    AnnealingPath::Run trial;

    // The variance of the log weights falls in proportion to the steps.
    double variance_at_one_step() const { return trial.estimate.log_variance * trial.steps; }
  };

  void enter(const std::vector<double>& biases) {
    if (std::ranges::any_of(entrants_, [&](const Entrant& one) { return one.path.reference_biases() == biases; }))
      return;
    Entrant& entrant = entrants_.emplace_back(AnnealingPath(target_, biases));
    run_trial(entrant, first_trial_steps);
    run_trial(entrant, 4 * first_trial_steps);
  }

  void run_trial(Entrant& entrant, std::uint64_t steps) {
    entrant.trial = entrant.path.run(chains_per_trial, steps, random_.bits());
  }

  void run_trials() {
    const double most = std::min(most_steps_ / 2, trial_budget / (cost_ * chains_per_trial));
    for (std::uint64_t steps = 16 * first_trial_steps; steps <= most; steps *= 4) {
      if (entrants_.front().trial.estimate.log_variance <= settled_log_variance) return;
      for (Entrant& entrant : entrants_) run_trial(entrant, steps);
    }
  }

  // Not the one whose weights are most even, for that is often one that keeps to a single mode.
  Entrant& leader() {
    return *std::ranges::max_element(entrants_, {},
                                     [](const Entrant& one) { return one.trial.estimate.high_log_weight; });
  }

  // A fresh run, as a trial that was chosen for looking good would understate its error.
  AisEstimate finish(Entrant& entrant) {
    const double needed = entrant.variance_at_one_step() / std::log1p(wanted_error * wanted_error * chains_);
    const double wanted = std::max({needed, 1.0 * entrant.trial.steps, trifling_cost / (cost_ * chains_)});
    const auto steps = static_cast<std::uint64_t>(settings_.steps ? most_steps_ : std::min(wanted, most_steps_));
    const ImportanceEstimate estimate = entrant.path.run(chains_, steps, random_.bits()).estimate;
    const double rounding = relative_rounding * (1 + std::abs(estimate.log_mean));
    return {estimate.log_mean, std::hypot(estimate.error, rounding), chains_, steps};
  }

  const TargetDistribution& target_;
  AisSettings settings_;
  double cost_;
  Random random_;
  std::size_t chains_ = 0;
  double most_steps_ = 0;
  std::vector<Entrant> entrants_;
};

// What share of the states has each value of the unit.
std::map<double, double> shares_of(Unit unit, const Array& states) {
  const std::size_t units = states.shape().back();
  const std::size_t count = states.size() / units;
  std::map<double, double> shares;
  for (std::size_t state = 0; state < count; ++state) shares[states[state * units + unit]] += 1.0 / count;
  return shares;
}

// As the penalties grow along the path, all chains can be shut on one side of a gate. So where dispersed scouts stay
// on a side that few chains end on, each side is estimated apart. A part below `floor` is not worth dividing.
AisEstimate estimate_in_parts(TargetDistribution target, AisSettings settings, double floor, int& parts) {
  if (!has_requirements(target.analysis)) return Race(target, settings).run();
  const model::Network& network = target.network;
  const std::vector<Unit> gates = gates_of(target);
  GibbsChains scouts(target, random_starts(network, chains_per_trial), derive_seed(settings.seed, 0));
  gates.empty() ? tune_penalties(scouts, wanted_feasible_share) : disperse(scouts, wanted_feasible_share);
  Race race(scouts.target(), settings);
  const AisEstimate whole = race.run();
  if (std::isinf(whole.error)) {
    throw Error(text("after {} steps too few chains of `{}` are feasible to estimate from", whole.steps, network.name))
        .with_note("more `steps` give them longer to meet every `require`");
  }
  if (gates.empty() || whole.log_partition < floor) return whole;

  const Array seen = record_feasible(scouts, 1, 1).states;
  for (const Unit gate : gates) {
    std::map<double, double> ended = shares_of(gate, race.trial_states());
    const auto is_missed = [&](const auto& side) {
      return side.second > 2 * ended[side.first] && ended[side.first] < least_share_of_a_side;
    };
    std::map<double, double> sides = shares_of(gate, seen);
    if (std::ranges::none_of(sides, is_missed)) continue;
    // A side with so many chains is feasible, though the scouts may all have left it.
    for (const auto& [value, share] : ended) {
      if (share >= least_share_of_a_side) sides[value] += share;
    }
    std::vector<double> clamp = target.clamp ? target.clamp->to_vector() : std::vector(network.unit_count(), unknown);
    AisEstimate total{log_zero, 0, whole.chains, whole.steps};
    for (const auto& [value, share] : sides) {
      if (++parts > most_parts) {
        throw Error(text("the chains of `{}` cannot cross between the values of `{}`, and too many units are like it",
                         network.name, network.unit_name(gate)))
            .with_note(
                "such a unit weighs far more than the others in a `require`; `clamp` those units, and add up the "
                "estimates");
      }
      clamp[gate] = value;
      target.clamp = Array({1, clamp.size()}, clamp);
      settings.seed = derive_seed(settings.seed, 1);
      const AisEstimate part =
          estimate_in_parts(target, settings, std::max(floor, whole.log_partition + negligible_log_share), parts);
      const double both = log_add(total.log_partition, part.log_partition);
      total.error = std::hypot(total.error * std::exp(total.log_partition - both),
                               part.error * std::exp(part.log_partition - both));
      total.log_partition = both;
    }
    return total;
  }
  return whole;
}

}  // namespace

AisEstimate ais(const TargetDistribution& given, const AisSettings& settings) {
  check_distribution(given.network, given.temperature);
  int parts = 0;
  AisEstimate estimate = estimate_in_parts(given, settings, log_zero, parts);
  estimate.log_partition -= given.network.offset / given.temperature;
  return estimate;
}

}  // namespace nnp::inference
