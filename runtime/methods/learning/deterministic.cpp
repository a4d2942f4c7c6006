#include "runtime/methods/learning/deterministic.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/methods/learning/lbfgs.h"
#include "runtime/methods/learning/loss.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

using model::Row;

constexpr std::size_t default_iterations = 2000;

constexpr int max_further_starts = 12;
constexpr double budget_for_further_starts = 2e8;  // see Loss::work
constexpr double weak_weight = 0.5;
constexpr double close_to_the_bound = 1e-3;
// The deviation of a weight between spins, in a further start, is this over the root of a unit's connections.
constexpr double strong_field = 2;

bool joins_hidden(const model::Network& network, Row from, Row to) {
  return network.group_of_row(from).role == model::Role::hidden || network.group_of_row(to).role == model::Role::hidden;
}

// Hidden units with weak weights are next to a saddle where they do nothing. Structure beyond pairs, such as parity,
// gives no slope there.
bool has_idle_hidden_units(const model::Network& network) {
  bool any = false;
  bool all_weak = true;
  model::for_each_connection(network, [&](Row from, Row to, double weight) {
    if (!joins_hidden(network, from, to)) return;
    any = true;
    all_weak = all_weak && std::abs(weight) < weak_weight;
  });
  return any && all_weak;
}

// A binary unit is half a spin plus a half.
std::vector<double> strong_start(const model::Network& network, Random& random) {
  std::vector<double> parameters = parameters_of(network);
  const double mean_degree = 2.0 * (parameters.size() - network.row_count()) / network.row_count();
  const auto half_range = [&](Row row) { return network.group_of_row(row).domain == model::Domain::binary ? 0.5 : 1; };
  std::size_t place = network.row_count();
  model::for_each_connection(network, [&](Row from, Row to, double) {
    double& weight = parameters[place++];
    if (!joins_hidden(network, from, to)) return;
    const double change = random.normal() * strong_field / std::sqrt(mean_degree) / half_range(from) / half_range(to);
    weight += change;
    parameters[from] -= change * (1 - half_range(to));
    parameters[to] -= change * (1 - half_range(from));
  });
  return parameters;
}

}  // namespace

model::Network fit_to_convergence(model::Network start, const Array& data, const Settings& settings,
                                  const Context& context,
                                  const std::function<void(const model::Network&)>& after_iteration) {
  const std::unique_ptr<Loss> loss = make_loss(start, data, settings, context);
  std::vector<double> best_start = parameters_of(start);
  std::vector<double> parameters = best_start;
  const auto evaluate = [&](std::span<const double> point, std::span<double> gradient) {
    loss->whitening.find_parameters(point, parameters);
    const double value = loss->evaluate(parameters, gradient);
    loss->whitening.pull_back(gradient);
    return value;
  };
  const auto move_to = [&](std::span<const double> point, model::Network& network) {
    loss->whitening.find_parameters(point, parameters);
    set_parameters(network, parameters);
  };
  const std::size_t iterations = settings.epochs.value_or(default_iterations);
  const auto descend = [&](std::vector<double> point, bool reports) {
    Progress progress(context, "training", iterations);
    model::Network reported = reports ? start : model::Network{};
    return minimise(evaluate, loss->whitening.point_of(std::move(point)), iterations, loss->resolution,
                    [&](std::span<const double> now) {
                      progress.advance(1);
                      if (!reports) return;
                      move_to(now, reported);
                      after_iteration(reported);
                    });
  };

  const bool tries_further = !settings.epochs && has_idle_hidden_units(start);
  const bool reports = after_iteration != nullptr;
  Minimum best = descend(best_start, reports && !tries_further);
  if (tries_further) {
    Random random(settings.seed);
    const double good_enough = loss->lower_bound + close_to_the_bound;
    double spent = best.evaluations * loss->work;
    for (int count = 0; count < max_further_starts && spent < budget_for_further_starts && best.value > good_enough;
         ++count) {
      std::vector<double> point = strong_start(start, random);
      Minimum found = descend(point, false);
      spent += found.evaluations * loss->work;
      if (!(found.value < best.value - close_to_the_bound)) continue;
      best = std::move(found);
      best_start = std::move(point);
    }
    // The history is that of the run which won.
    if (reports) descend(best_start, true);
  }
  move_to(best.point, start);
  return start;
}

}  // namespace nnp::learning
