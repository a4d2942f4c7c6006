#include "runtime/methods/inference/mode_sums.h"

#include <algorithm>
#include <cmath>

#include "runtime/methods/inference/annealing_path.h"
#include "runtime/methods/inference/effort.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::size_t trial_chains_per_mode = 32;
constexpr std::uint64_t shortest_mode_trial = 16;
constexpr std::uint64_t longest_mode_trial = 1024;
// Of the weights, over their mean.
constexpr double settled_variance = 0.1;
constexpr double telling_variance = 1;  // a trial with more says little of what longer ones will do
constexpr double worthwhile_fall = 0.6;
constexpr double most_chains_for_modes = 2048;
// Only very rare chains make up for those that stray into another mode, so a sample tends to be low by about this
// much of their share.
constexpr double loss_by_straying = 0.5;
constexpr double workable_error_of_sum = 0.15;

void add_part(AisEstimate& total, const ImportanceEstimate& part) {
  const double both = log_add(total.log_partition, part.log_mean);
  total.error =
      std::hypot(total.error * std::exp(total.log_partition - both), part.error * std::exp(part.log_mean - both));
  total.log_partition = both;
}

// What a short run on each path has shown.
struct ModeTrials {
  ModeTrials(std::span<AnnealingPath> paths, std::uint64_t given_steps, Random& random) : steps(given_steps) {
    std::vector<ImportanceEstimate> parts;
    std::vector<double> strayed;
    for (AnnealingPath& path : paths) {
      const AnnealingPath::Run run = path.run(trial_chains_per_mode, steps, random.bits());
      parts.push_back(run.estimate);
      strayed.push_back(run.strayed_share);
      shares.push_back(parts.back().log_mean);
    }
    softmax(shares, shares.data());
    loss = loss_by_straying * dot(shares.data(), strayed.data(), shares.size());
    for (std::size_t mode = 0; mode < parts.size(); ++mode) {
      variance += shares[mode] * trial_chains_per_mode * std::pow(std::min(parts[mode].error, 1.0), 2);
      variance_at_one_step += shares[mode] * parts[mode].log_variance * steps;
    }
  }

  // The squared error of the longest final run, times its chains.
  double badness() const { return variance + most_chains_for_modes * loss * loss; }

  std::uint64_t steps;
  std::vector<double> shares;  // of Z
  double loss = 0;
  double variance = 0;
  double variance_at_one_step = 0;  // the part that more steps would cure
};

AisEstimate anneal_each_mode(const TargetDistribution& target, const Mixture& mixture, const AisSettings& settings) {
  std::vector<AnnealingPath> paths;
  for (std::size_t mode = 0; mode < mixture.size(); ++mode) {
    const auto log_part = [&mixture, mode](std::span<const double> state) {
      const std::vector<double> terms = mixture.log_terms(state);
      return terms[mode] - log_sum_exp(terms);
    };
    paths.emplace_back(target, biases_for(target.network, mixture.shares(mode), target.temperature), log_part);
  }

  // Over low barriers, a longer run only lets more chains stray into other modes. More chains must serve instead.
  Random random(settings.seed);
  const double cost = sweep_cost(target.network);
  ModeTrials trials(paths, shortest_mode_trial, random);
  bool needs_more_steps = true;
  while (trials.steps < longest_mode_trial &&
         4 * trials.steps * trial_chains_per_mode * paths.size() * cost <= Effort::trial_budget) {
    ModeTrials longer(paths, 4 * trials.steps, random);
    needs_more_steps = trials.variance > telling_variance || longer.badness() < worthwhile_fall * trials.badness();
    if (needs_more_steps || longer.badness() < trials.badness()) trials = std::move(longer);
    if (!needs_more_steps || trials.variance <= settled_variance) break;
  }
  const double wanted_chains = std::min({trials.variance / std::pow(Effort::wanted_error, 2),
                                         Effort::trial_budget / (cost * trials.steps), most_chains_for_modes});
  const Effort effort(target, settings, std::max<double>(trial_chains_per_mode * paths.size(), wanted_chains));
  AisEstimate total{.log_partition = log_zero,
                    .steps = effort.steps_for(needs_more_steps ? trials.variance_at_one_step : 0, trials.steps)};

  const double spare = effort.chains - std::min(effort.chains, AisSettings::min_chains * paths.size());
  double share_so_far = 0;
  double loss = 0;
  for (std::size_t mode = 0; mode < paths.size(); ++mode) {
    const double before = std::round(spare * share_so_far);
    share_so_far += trials.shares[mode];
    const auto chains = AisSettings::min_chains + static_cast<std::size_t>(std::round(spare * share_so_far) - before);
    const AnnealingPath::Run run = paths[mode].run(chains, total.steps, random.bits());
    add_part(total, run.estimate);
    total.chains += chains;
    loss += loss_by_straying * trials.shares[mode] * run.strayed_share;
  }
  total.error = std::hypot(total.error, loss);
  return total;
}

struct DirectEstimate : AisEstimate {
  bool is_whole = true;  // no mode has been left out for want of feasible draws
};

DirectEstimate weigh_each_mode(const Mixture& mixture, double allowed_cost, std::uint64_t seed) {
  // Most draws may be infeasible, so each weight is the mean of a group.
  constexpr std::size_t groups = 32;
  Random random(seed);
  const double cost = groups * mixture.size() * mixture.marginal().cost();
  for (std::size_t group_size = 1;; group_size *= 4) {
    DirectEstimate total{{.log_partition = log_zero, .chains = groups * group_size * mixture.size(), .steps = 1}};
    for (std::size_t mode = 0; mode < mixture.size(); ++mode) {
      std::vector<double> logs(groups);
      for (double& log : logs) log = log_mean_exp(mixture.log_weights(mode, group_size, random));
      const ImportanceEstimate part = estimate_from(logs);
      total.is_whole = total.is_whole && std::isfinite(part.error);
      if (std::isfinite(part.error)) add_part(total, part);
    }
    const bool will_do = total.is_whole && total.error <= Effort::wanted_error && group_size >= 64;
    if (will_do || 4 * group_size * cost > allowed_cost) return total;
  }
}

}  // namespace

std::optional<AisEstimate> sum_over_modes(const TargetDistribution& target, const Mixture& mixture,
                                          const AisSettings& settings) {
  if (takes_any_reference(target)) {
    const AisEstimate total = anneal_each_mode(target, mixture, settings);
    return settings.steps || total.error <= workable_error_of_sum ? std::optional(total) : std::nullopt;
  }
  const DirectEstimate total = weigh_each_mode(mixture, Effort::trial_budget, settings.seed);
  return total.is_whole && total.error <= workable_error_of_sum ? std::optional<AisEstimate>(total) : std::nullopt;
}

double least_log_partition(const Mixture& mixture, std::uint64_t seed) {
  const DirectEstimate total = weigh_each_mode(mixture, 0, seed);
  return total.log_partition - 3 * total.error;
}

}  // namespace nnp::inference
