#include "runtime/methods/learning/train.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/lower/sampling/layouts/lists.h"
#include "compiler/model/rows.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/chain_estimator.h"
#include "runtime/methods/learning/defaults.h"
#include "runtime/methods/learning/deterministic.h"
#include "runtime/methods/learning/fingerprint.h"
#include "runtime/methods/learning/layer_learner.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/series.h"
#include "runtime/methods/learning/start.h"
#include "runtime/methods/learning/tile_learner.h"

namespace nnp::learning {
namespace {

using model::Network;

// Past this, 32-bit sums lose the unit's own deviation of 1.
constexpr double largest_gaussian_value = 1e6;

void check_gaussian_values(const Network& network, const Array& data) {
  for (const auto& [group, column] : data_groups(network)) {
    for (std::size_t row = 0; group.domain == model::Domain::gaussian && row < data.shape()[0]; ++row) {
      for (model::Unit unit = 0; unit < group.units.size(); ++unit) {
        const double value = data[row * data.shape()[1] + column + unit];
        if (!(std::abs(value) > largest_gaussian_value)) continue;
        throw Error(text("`{}` is {:g} in row {}, which is too large to train on",
                         network.unit_name(group.units.begin + unit), value, row))
            .with_note("a gaussian unit has a variance of 1, so standardise its column");
      }
    }
  }
}

void check_higher_terms(const Network& network, const LearningRule& rule) {
  if (!network.constraints.empty()) fail("`{}` has constraints, which `train` cannot learn with", network.name);
  if (!network.higher_terms.functions.empty()) {
    throw Error(text("`{}` has a function of a sum, such as `abs` or a long power, which `train` cannot learn with",
                     network.name))
        .with_note("it learns a weight for each product of units, so write those one by one");
  }
  if (mentions_gaussian(network, network.higher_terms))
    fail("`{}` has a gaussian unit in a term above the second degree, so it has no distribution", network.name);
  if (is_deterministic(rule.method) || network.is_pairwise()) return;
  if (!lower::ProductLists::suit(network)) {
    throw Error(text("`{}` has a term of over {} units, which is too many for a rule that samples", network.name,
                     lower::ProductLists::most_factors))
        .with_note("`pseudolikelihood` and `exact_gradient` take any");
  }
  if (!lower::summary_of(rule.schedule).measures.empty())
    fail("with higher terms, the schedule of `two_phase` can record only states");
}

void check_trainable(const Network& network, const Array& data, const LearningRule& rule) {
  if (network.has_domain(model::Domain::integer))
    fail("`{}` has integer units, which `train` cannot learn with; declare them `categorical`", network.name);
  check_higher_terms(network, rule);
  if (data.shape()[1] == 0) fail("`{}` has no visible unit to train on", network.name);
  if (data.shape()[0] == 0) fail("there are no rows of data to train on");
  check_gaussian_values(network, data);
}

std::unique_ptr<Learner> make_learner(Network start, const Array& data, const Settings& settings,
                                      const Context& context) {
  Cases cases(start, data);
  if (runs_in_layers(settings.rule, start)) {
    return make_layer_learner(std::move(start), std::move(cases), settings, context);
  }
  if (std::unique_ptr<Learner> tiled = make_tile_learner(start, data, settings, context)) return tiled;
  std::unique_ptr<Estimator> estimator = make_chain_estimator(start, std::move(cases), settings.rule, context);
  return make_gradient_learner(std::move(start), std::move(estimator), settings);
}

// An iteration stands for an epoch in the history.
Trained converge(Network start, const Array& data, const Settings& settings, const Context& context) {
  History history = empty_history(settings.measures);
  if (settings.measures.empty()) return {fit_to_convergence(std::move(start), data, settings, context, {}), history};
  std::size_t iterations = 0;
  add_row(history, iterations, settings.measures, start);
  Network fitted = fit_to_convergence(std::move(start), data, settings, context, [&](const Network& network) {
    if (++iterations % settings.measure_every.value_or(1) == 0)
      add_row(history, iterations, settings.measures, network);
  });
  if (!has_epoch(history, iterations)) add_row(history, iterations, settings.measures, fitted);
  return {std::move(fitted), std::move(history)};
}

Trained train_once(const Network& network, const Array& data, const Settings& settings, const Context& context) {
  Network start = starting_network(network, data, settings.weights, derive_seed(settings.seed, 2));
  // Marked from the start, as the measures and the checkpoints see it on the way.
  start.training = model::Training::on_rows;
  if (is_deterministic(settings.rule.method)) return converge(std::move(start), data, settings, context);
  const std::unique_ptr<Learner> learner = make_learner(std::move(start), data, settings, context);
  const Traits traits = settings.checkpoint ? traits_of(network, fingerprint_of(data), settings) : Traits();
  return run_epochs(*learner, data.shape()[0], settings, traits, context);
}

double aim_of(const Network& network, const Array& data, const Settings& settings, const Context& context) {
  double aim = settings.weights.mean(inference::log_likelihoods(model::Analysis(network), data, 1, context));
  for_each_term(
      network, [&](std::span<const model::Row>, double weight) { aim -= settings.weight_decay / 2 * weight * weight; });
  return aim;
}

// The trials measure and save nothing. Where either is wanted, the best trial's seed is run again.
Trained best_of_restarts(const Network& network, const Array& data, Settings settings, const Context& context) {
  if (std::isinf(inference::trained_log_partition_work(network))) {
    fail("`restarts` are compared by exact likelihood, and `{}` is too large for that", network.name);
  }
  Settings trial = settings;
  trial.measures.clear();
  trial.checkpoint.reset();
  const std::uint64_t first_seed = derive_seed(settings.seed, 3);
  Trained best;
  double best_aim = 0;
  Progress progress(context, "training", static_cast<double>(*settings.restarts));
  for (std::size_t restart = 0; restart < *settings.restarts; ++restart) {
    trial.seed = derive_seed(first_seed, restart);
    Trained trained = train_once(network, data, trial, context);
    const double aim = aim_of(trained.network, data, settings, context);
    if (restart == 0 || aim > best_aim) {
      best = std::move(trained);
      best_aim = aim;
      settings.seed = trial.seed;
    }
    progress.advance(1);
  }
  return settings.measures.empty() && !settings.checkpoint ? best : train_once(network, data, settings, context);
}

}  // namespace

Trained train(const Network& network, const Array& data, const Settings& settings, const Context& context) {
  check_trainable(network, data, settings.rule);
  Settings settled = with_defaults(settings, network, data);
  if (settled.rate && !settings.rate && !network.is_pairwise()) {
    const double stable = stable_rate_of_higher_terms(network, data, settings.weights);
    settled.rate = std::min(*settled.rate, stable * (1 - settings.momentum));
  }
  const bool restarts = *settled.restarts > 1 && (settings.restarts || starts_at_random(network));
  return restarts ? best_of_restarts(network, data, settled, context) : train_once(network, data, settled, context);
}

Trained train_on_series(const Network& network, const Array& rows, std::size_t length, Settings settings,
                        const Context& context) {
  const Steps steps = steps_in(network, rows, length);
  std::vector<double> weights(steps.ends.size());
  std::ranges::transform(steps.ends, weights.begin(), [&](std::size_t row) { return settings.weights[row]; });
  if (weights.empty() || std::ranges::max(weights) == 0) {
    throw Error(text("`{}` has directed connections, so it learns from the steps of a series, and there are none",
                     network.name))
        .with_note("a step is two rows that follow each other and have no `?`");
  }
  settings.weights = RowWeights(std::move(weights));
  Network start = network;
  start.training = model::Training::on_rows;
  return converge(std::move(start), steps.states, settings, context);
}

}  // namespace nnp::learning
