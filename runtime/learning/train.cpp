#include "runtime/learning/train.h"

#include <algorithm>
#include <utility>

#include "compiler/lower/layers.h"
#include "runtime/base/random.h"
#include "runtime/learning/cases.h"
#include "runtime/learning/chain_estimator.h"
#include "runtime/learning/deterministic.h"
#include "runtime/learning/fingerprint.h"
#include "runtime/learning/layer_learner.h"
#include "runtime/learning/start.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Network;

constexpr std::size_t default_batch = 64;
constexpr std::size_t least_default_epochs = 10;
constexpr std::size_t least_default_steps = 5000;

void check_trainable(const Network& network, const Array& data) {
  if (network.is_directed()) fail("`{}` has directed connections, and `train` learns symmetric ones", network.name);
  if (!network.constraints.empty() || network.higher_terms.term_count() > 0) {
    fail("`{}` has constraints or terms of degree three or more, which `train` cannot learn with", network.name);
  }
  if (data.shape()[1] == 0) fail("`{}` has no visible unit to train on", network.name);
  if (data.shape()[0] == 0) fail("there are no rows of data to train on");
}

double default_rate(const Network& network) {
  if (network.has_domain(Domain::gaussian)) return 0.02;
  return network.has_domain(Domain::spin) ? 0.025 : 0.1;
}

Settings with_defaults(Settings settings, const Network& network, std::size_t rows) {
  const std::size_t batch = std::min(settings.batch.value_or(default_batch), rows);
  const std::size_t epoch_steps = (rows + batch - 1) / batch;
  settings.batch = batch;
  if (!settings.epochs) settings.epochs = std::max(least_default_epochs, least_default_steps / epoch_steps);
  if (!settings.rate) settings.rate = default_rate(network) * (1 - settings.momentum);
  if (!settings.rule.chains) settings.rule.chains = std::max(batch, default_batch);
  return settings;
}

std::unique_ptr<Learner> make_learner(Network start, const Array& data, const Settings& settings,
                                      const Context& context) {
  Cases cases(start, data);
  if (settings.rule.method != Method::two_phase && lower::has_dense_layers(start)) {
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

}  // namespace

Trained train(const Network& network, const Array& data, const Settings& settings, const Context& context) {
  check_trainable(network, data);
  Network start = starting_network(network, data, derive_seed(settings.seed, 2));
  if (is_deterministic(settings.rule.method)) return converge(std::move(start), data, settings, context);

  const std::size_t rows = data.shape()[0];
  const Settings settled = with_defaults(settings, network, rows);
  const std::unique_ptr<Learner> learner = make_learner(std::move(start), data, settled, context);
  return run_epochs(*learner, rows, settled, settled.checkpoint ? fingerprint_of(network, data) : 0, context);
}

}  // namespace nnp::learning
