#include "runtime/methods/learning/train.h"

#include <cmath>
#include <utility>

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
#include "runtime/methods/learning/start.h"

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

void check_trainable(const Network& network, const Array& data) {
  if (network.is_directed()) fail("`{}` has directed connections, and `train` learns symmetric ones", network.name);
  if (network.has_domain(model::Domain::integer))
    fail("`{}` has integer units, which `train` cannot learn with; declare them `categorical`", network.name);
  if (!network.is_pairwise()) {
    fail("`{}` has constraints or terms of degree three or more, which `train` cannot learn with", network.name);
  }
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
  model::for_each_connection(
      network, [&](model::Row, model::Row, double weight) { aim -= settings.weight_decay / 2 * weight * weight; });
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
  check_trainable(network, data);
  const Settings settled = with_defaults(settings, network, data);
  const bool restarts = *settled.restarts > 1 && (settings.restarts || starts_at_random(network));
  return restarts ? best_of_restarts(network, data, settled, context) : train_once(network, data, settled, context);
}

}  // namespace nnp::learning
