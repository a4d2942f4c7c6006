#include "runtime/methods/inference/ais.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/random.h"
#include "runtime/methods/inference/annealing_path.h"
#include "runtime/methods/inference/effort.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/inference/mode_sums.h"
#include "runtime/methods/inference/modes.h"
#include "runtime/methods/inference/probes.h"
#include "runtime/methods/inference/scaled_network.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

// An infeasible chain is a wasted one.
constexpr double wanted_feasible_share = 0.95;

constexpr std::size_t chains_per_trial = 64;
constexpr std::uint64_t first_trial_steps = 64;
constexpr double settled_log_variance = 0.25;
constexpr double workable_log_variance = 1;
// The kernels draw and record in single precision.
constexpr double relative_rounding = 1e-7;

constexpr double cheaper_than_annealing = 16 * quick_sum;

// For the checks of an estimate.
constexpr double tolerated_log_error = 0.05;
constexpr double hopeless_log_gap = 10;  // for the final run to make up
constexpr double rare_share = 0.125;
constexpr double frozen_in_share = 0.95;
constexpr std::size_t most_suspects = 16;

double rounding_of(double log_partition) { return relative_rounding * (1 + std::abs(log_partition)); }

// Makes the hidden units uniform, or all the units. Gaussian ones have no uniform distribution, and stay as they are.
std::vector<double> made_uniform(const model::Network& network, std::vector<double> biases, bool visible_too) {
  for (const model::Group& group : network.groups) {
    if (group.domain == Domain::gaussian || (!visible_too && group.role != model::Role::hidden)) continue;
    std::fill(biases.begin() + group.rows.begin, biases.begin() + group.rows.end, 0.0);
  }
  return biases;
}

// Independent units with the means that these states have.
std::vector<double> fitted_biases(const TargetDistribution& target, const Array& states) {
  Shares shares = shares_in(ScaledNetwork(target.analysis, 1), states);
  smooth(target.network, shares, states.shape().front(), 1);
  return biases_for(target.network, std::move(shares), target.temperature);
}

std::vector<double> uniform_biases(const TargetDistribution& target, bool visible_too = true) {
  std::vector<double> biases = target.network.biases;
  for (double& bias : biases) bias /= target.temperature;
  return made_uniform(target.network, std::move(biases), visible_too);
}

// A path, with what its last short run has shown.
struct Entrant {
  Entrant(AnnealingPath given, std::size_t chains, Random& random) : path(std::move(given)) {
    for (const std::uint64_t steps : {first_trial_steps, 4 * first_trial_steps})
      trial = path.run(chains, steps, random.bits());
  }

  // The variance of the log weights falls in proportion to the steps.
  double variance_at_one_step() const { return trial.estimate.log_variance * trial.steps; }

  AnnealingPath path;
  AnnealingPath::Run trial;
};

// Missing a mode can only lower an estimate, so one that is clearly higher is nearer the truth.
bool is_clearly_above(const ImportanceEstimate& rival, const AisEstimate& estimate) {
  const double noise = std::hypot(rival.error, std::min(rival.error, estimate.error));
  return rival.log_mean - estimate.log_partition >= 3 * noise + rounding_of(rival.log_mean);
}

AisEstimate estimate_of(const AnnealingPath::Run& run) {
  return {run.estimate.log_mean, run.estimate.error, run.log_weights.size(), run.steps};
}

// No one start suits all networks. From uniform units a trained RBM passes through a sharp transition, while a start
// from biases or means can lead every chain into one of several modes. So short trials race the three.
class Race {
 public:
  Race(const TargetDistribution& target, const AisSettings& settings)
      : target_(target), effort_(target, settings), random_(settings.seed) {
    enter(uniform_biases(target));
  }

  const ImportanceEstimate& plain_trial() const { return entrants_.front().trial.estimate; }

  // Gives the best that they have found.
  const ImportanceEstimate& run_trials() {
    if (takes_any_reference(target_)) {
      enter(uniform_biases(target_, false));
      enter(made_uniform(target_.network, fitted_biases(target_, leader().trial.final_states), false));
    }
    const double most = std::min(effort_.most_steps / 2, Effort::trial_budget / (effort_.cost * chains_per_trial));
    for (std::uint64_t steps = 16 * first_trial_steps; steps <= most; steps *= 4) {
      if (plain_trial().log_variance <= settled_log_variance) break;
      for (Entrant& entrant : entrants_) entrant.trial = entrant.path.run(chains_per_trial, steps, random_.bits());
    }
    return leader().trial.estimate;
  }

  AnnealingPath::Run run_final() {
    // The path from uniform units favours no mode, so it stands if it can be made precise enough.
    Entrant& plain = entrants_.front();
    const bool plain_will_do = plain.variance_at_one_step() <= workable_log_variance * effort_.most_steps;
    Entrant& chosen = plain_will_do ? plain : leader();
    AnnealingPath::Run best = finish(chosen);
    for (Entrant& other : entrants_) {
      if (&other == &chosen || !is_clearly_above(other.trial.estimate, estimate_of(best))) continue;
      AnnealingPath::Run second = finish(other);
      if (second.estimate.log_mean > best.estimate.log_mean) best = std::move(second);
    }
    return best;
  }

 private:
  void enter(const std::vector<double>& biases) {
    if (std::ranges::none_of(entrants_, [&](const Entrant& one) { return one.path.reference_biases() == biases; }))
      entrants_.emplace_back(AnnealingPath(target_, biases), chains_per_trial, random_);
  }

  // Not the one whose weights are most even, for that is often one that keeps to a single mode.
  Entrant& leader() {
    return *std::ranges::max_element(entrants_, {},
                                     [](const Entrant& one) { return one.trial.estimate.high_log_weight; });
  }

  // A fresh run, as a trial that was chosen for looking good would understate its error.
  AnnealingPath::Run finish(Entrant& entrant) {
    const std::uint64_t steps = effort_.steps_for(entrant.variance_at_one_step(), entrant.trial.steps);
    return entrant.path.run(effort_.chains, steps, random_.bits());
  }

  const TargetDistribution& target_;
  Effort effort_;
  Random random_;
  std::vector<Entrant> entrants_;
};

// A value that some mode holds fast, and that few chains ended with, gets a short run with the unit clamped to it.
// Gives such a value if those runs find weight that the chains did not.
std::optional<std::string> missed_value(const TargetDistribution& target, const Mixture& mixture,
                                        const AnnealingPath::Run& run, std::uint64_t seed) {
  const ScaledNetwork& scaled = mixture.marginal().scaled;
  const Shares ended = shares_in(scaled, run.final_states);
  std::vector<double> weights(run.log_weights.size());
  softmax(run.log_weights, weights.data());
  const double trial_cost = sweep_cost(target.network) * chains_per_trial * 5 * first_trial_steps;
  std::size_t trials_left = std::min<double>(most_suspects, Effort::trial_budget / 4 / trial_cost);
  Random random(seed);
  double missed_share = 0;
  for (const Unit unit : by_influence(mixture.marginal())) {
    const UnitInfo& info = scaled.infos[unit];
    for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
      bool is_held = false;
      for (std::size_t mode = 0; mode < mixture.size(); ++mode)
        is_held = is_held || share_of(info, mixture.shares(mode), choice) > frozen_in_share;
      if (!is_held || share_of(info, ended, choice) >= rare_share) continue;
      if (trials_left-- == 0) return std::nullopt;
      std::vector<double> clamp = mixture.marginal().clamp;
      clamp[unit] = info.values[choice];
      TargetDistribution side = target;
      side.clamp = Array({1, clamp.size()}, clamp);
      const ImportanceEstimate part =
          Entrant(AnnealingPath(side, uniform_biases(side)), chains_per_trial, random).trial.estimate;
      double seen = 0;
      for (std::size_t chain = 0; chain < weights.size(); ++chain)
        seen += run.final_states[chain * clamp.size() + unit] == clamp[unit] ? weights[chain] : 0;
      missed_share += std::max(0.0, std::exp(part.log_mean - 2 * part.error - run.estimate.log_mean) - seen);
      if (std::log1p(missed_share) > std::max(tolerated_log_error, 3 * run.estimate.error))
        return text("states in which `{}` is {}", target.network.unit_name(unit), clamp[unit]);
    }
  }
  return std::nullopt;
}

struct CheckedEstimate : AisEstimate {
  std::optional<std::string> missed;  // what the chains have been shown to miss
};

// Runs the race, and holds it to what is known of the modes.
CheckedEstimate finish_race(Race& race, const TargetDistribution& target, const Mixture* mixture,
                            const AisSettings& settings) {
  constexpr const char* heavy_modes = "modes that hold much of its weight";
  const double bound = mixture ? least_log_partition(*mixture, derive_seed(settings.seed, 0)) : log_zero;
  const double best_trial = race.run_trials().log_mean;
  if (!settings.steps && std::isfinite(best_trial) && bound - best_trial > hopeless_log_gap) return {{}, heavy_modes};

  const AnnealingPath::Run run = race.run_final();
  CheckedEstimate checked{estimate_of(run)};
  if (std::isinf(checked.error)) {
    throw Error(
        text("after {} steps too few chains of `{}` are feasible to estimate from", run.steps, target.network.name))
        .with_note("more `steps` give them longer to meet every `require`");
  }
  if (bound - checked.log_partition > std::max(tolerated_log_error, 4 * checked.error)) {
    checked.missed = heavy_modes;
  } else if (mixture) {
    checked.missed = missed_value(target, *mixture, run, derive_seed(settings.seed, 1));
  }
  return checked;
}

AisEstimate estimate_by_annealing(TargetDistribution target, const AisSettings& settings) {
  const auto stream = [&](std::uint64_t index) {
    return AisSettings{settings.chains, settings.steps, derive_seed(settings.seed, index)};
  };
  const Modes modes = find_modes(target, stream(0).seed);
  if (has_requirements(target.analysis)) {
    GibbsChains scouts(target, modes.starts, stream(1).seed);
    tune_penalties(scouts, wanted_feasible_share);
    target.penalties = scouts.penalties();
  }
  Race race(target, stream(2));
  if (modes.is_complete && modes.has_barriers) {
    const std::optional<AisEstimate> total = sum_over_modes(target, *modes.mixture, stream(3));
    if (total && !is_clearly_above(race.plain_trial(), *total)) return *total;
  }
  CheckedEstimate checked = finish_race(race, target, modes.mixture.get(), stream(4));
  if (!checked.missed) return checked;
  if (modes.is_complete && !modes.has_barriers) {
    if (const std::optional<AisEstimate> total = sum_over_modes(target, *modes.mixture, stream(3))) return *total;
  }
  throw Error(text("the chains of `{}` missed {}, and its modes cannot be weighed one by one", target.network.name,
                   *checked.missed))
      .with_note("the estimate would be too low, so none is returned")
      .with_note("`clamp` the units that decide between the modes, and add up the estimates; or try more `steps`");
}

}  // namespace

AisEstimate ais(const TargetDistribution& target, const AisSettings& settings) {
  check_distribution(target.network, target.temperature);
  AisEstimate estimate;
  const bool may_sum = (!settings.steps && !settings.chains) || target.network.unit_count() == 0;
  if (may_sum && summing_cost(target) <= cheaper_than_annealing) {
    estimate.log_partition = log_partition(target.analysis, target.temperature, target.context, target.clamp);
    estimate.error = rounding_of(estimate.log_partition + target.network.offset / target.temperature);
    return estimate;
  }
  estimate = estimate_by_annealing(target, settings);
  estimate.error = std::hypot(estimate.error, rounding_of(estimate.log_partition));
  estimate.log_partition -= target.network.offset / target.temperature;
  return estimate;
}

}  // namespace nnp::inference
