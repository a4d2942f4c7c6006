#include "runtime/methods/learning/defaults.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/model/rows.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/likelihood.h"
#include "runtime/methods/inference/mean_field.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/checkpoint.h"
#include "runtime/methods/learning/layer_learner.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Network;
using model::Row;

constexpr std::size_t default_batch = 64;
constexpr std::size_t least_epochs = 10;
constexpr std::size_t most_epochs = 2000;
// The batches that the epochs aim at. They are far cheaper in the kernels of a restricted network.
constexpr std::size_t layered_steps = 10000;
constexpr std::size_t general_steps = 3000;

// A few cases' features, less their means if they are centred. Hidden rows are zero.
std::vector<std::vector<double>> sample_of(const Network& network, const Array& data, const RowWeights& weights,
                                           bool centred) {
  const std::size_t rows = data.shape()[0];
  const std::size_t count = std::min(rows, std::clamp<std::size_t>(4'000'000 / network.row_count(), 8, 500));
  std::vector<std::uint32_t> drawn(count);
  weights.draw(rows, 0.5, drawn);
  std::vector<std::size_t> starts(count);
  for (std::size_t item = 0; item < count; ++item) starts[item] = drawn[item] * data.shape()[1];
  const Cases cases(network, data.take({count, data.shape()[1]}, starts, data.shape()[1]));

  std::vector<std::vector<double>> sample;
  std::vector<double> means(network.row_count());
  std::vector<double> values(cases.width());
  std::vector<double> state(network.unit_count());
  for (std::size_t item = 0; item < count; ++item) {
    cases.read(item, values);
    for (const auto& [group, column] : cases.groups()) {
      std::copy_n(values.data() + column, group.units.size(), state.data() + group.units.begin);
    }
    sample.push_back(engine::features_of(network, state));
    inference::add_scaled(means.data(), 1.0 / static_cast<double>(count), sample.back().data(), means.size());
  }
  if (!centred) return sample;
  for (std::vector<double>& features : sample) inference::add_scaled(features.data(), -1, means.data(), means.size());
  return sample;
}

struct Spread {
  double largest = 0;  // variance in any direction
  double total = 0;
};

// By power iteration.
Spread spread_of(const std::vector<std::vector<double>>& sample) {
  const std::size_t width = sample.front().size();
  const double share = 1.0 / static_cast<double>(sample.size());
  Spread spread;
  for (const auto& features : sample) spread.total += share * inference::dot(features.data(), features.data(), width);
  Random random(0);
  std::vector<double> direction(width);
  for (double& part : direction) part = random.normal();
  for (int turn = 0; turn < 20; ++turn) {
    const double length = std::sqrt(inference::dot(direction.data(), direction.data(), width));
    spread.largest = length;
    if (length == 0) break;
    std::vector<double> next(width);
    for (const auto& features : sample) {
      const double along = inference::dot(features.data(), direction.data(), width) / length;
      inference::add_scaled(next.data(), share * along, features.data(), width);
    }
    direction = std::move(next);
  }
  return spread;
}

// A step is stable up to 2 over the curvature of the log-likelihood. For the weights between two sets of units, that
// is about the product of the sets' largest variances.
double stable_rate(const Network& network, const Array& data, const RowWeights& weights) {
  std::vector<bool> hidden;
  double own_variance = 0.25;
  double hidden_total = 0;
  for (const model::Group& group : network.groups) {
    const double variance = group.domain == Domain::spin || group.domain == Domain::gaussian ? 1 : 0.25;
    own_variance = std::max(own_variance, variance);
    hidden.resize(group.rows.end, group.role == model::Role::hidden);
    if (group.role == model::Role::hidden) hidden_total += variance * group.units.size();
  }
  std::vector<std::uint32_t> degrees(network.row_count());
  bool joins_visible = false;
  model::for_each_connection(network, [&](Row from, Row to, double) {
    ++degrees[from];
    ++degrees[to];
    joins_visible = joins_visible || (!hidden[from] && !hidden[to]);
  });

  const Spread spread = spread_of(sample_of(network, data, weights, true));
  // Only a unit's neighbours can move its weights together.
  const double reach = (1.0 + std::ranges::max(degrees)) * own_variance;
  const double visible = std::max(own_variance, std::min(spread.largest, reach));
  // Hidden units come to be as correlated as the data.
  const double latent = spread.total > 0 ? std::min(hidden_total * spread.largest / spread.total, reach) : 0;
  return 2 / (visible * std::max({latent, joins_visible ? 2 * visible : 0, 2.0}));
}

// The mean square of a hidden row about its offset. Only its mean lasts, unless a gaussian unit holds it in place.
struct Squares {
  double of_mean = 0;
  double whole = 0;
};

Squares hidden_squares(const model::Group& group, bool centred) {
  const double mean = group.domain == Domain::categorical ? 1.0 / group.rows_per_unit()
                      : group.domain == Domain::binary    ? 0.5
                                                          : 0;
  const double of_mean = centred ? 0 : mean * mean;
  return {of_mean, of_mean + (mean > 0 ? mean * (1 - mean) : 1)};
}

// A gaussian unit's mean is its field, which nothing bounds. Where the chains gather in one state x of its neighbours,
// a step multiplies its weights along x by 1 - rate * |x|^2, and they swing ever wider once that is below -1.
double gaussian_rate(const Settings& settings, const Network& network, const Array& data) {
  if (!network.has_domain(Domain::gaussian)) return 1;
  std::vector<Squares> squares;
  std::vector<bool> is_gaussian;
  for (const model::Group& group : network.groups) {
    squares.resize(group.rows.end,
                   group.role == model::Role::hidden ? hidden_squares(group, settings.centre) : Squares());
    is_gaussian.resize(group.rows.end, group.domain == Domain::gaussian);
  }
  const std::vector<bool> hidden = hidden_rows(network);
  const std::vector<std::vector<double>> sample = sample_of(network, data, settings.weights, settings.centre);
  for (const std::vector<double>& features : sample) {
    for (Row row = 0; row < features.size(); ++row)
      squares[row].whole += features[row] * features[row] / static_cast<double>(sample.size());
  }
  std::vector<double> lengths(network.row_count(), 1);  // the bias is a weight from a unit that is always on
  model::for_each_connection(network, [&](Row from, Row to, double) {
    for (const auto& [own, other] : {std::pair{from, to}, {to, from}}) {
      if (is_gaussian[own])
        lengths[own] += hidden[other] && !hidden[own] ? squares[other].of_mean : squares[other].whole;
    }
  });
  return 1 / std::ranges::max(lengths);
}

std::size_t batches_of(const Settings& settings, const Array& data) {
  return (data.shape()[0] + *settings.batch - 1) / *settings.batch;
}

double steps_of(const Settings& settings, const Array& data) {
  return static_cast<double>(*settings.epochs) * static_cast<double>(batches_of(settings, data));
}

std::optional<double> kept_number(const Settings& settings, const std::string& name) {
  return settings.checkpoint ? checkpoint_number(*settings.checkpoint, name) : std::nullopt;
}

// Persistent chains lag behind weights that move fast, so a long run takes smaller steps than would be stable.
double default_rate(const Settings& settings, const Network& network, const Array& data) {
  const double patient_rate = std::clamp(1000 / steps_of(settings, data), 0.1, 0.5);
  // The decay alone must not carry a weight past zero.
  const auto adjusted = [&](double rate) {
    return rate / std::max(1.0, rate * settings.weight_decay) * (1 - settings.momentum);
  };
  const double rate = adjusted(std::min(stable_rate(network, data, settings.weights), patient_rate));
  const double bound = adjusted(gaussian_rate(settings, network, data));
  // A checkpoint from before that bound was applied goes on at its own rate.
  return bound < rate && kept_number(settings, "run/rate") != rate ? bound : rate;
}

// Where hidden units are few, many starts end in a poor optimum; and where data are few too, more starts cost little.
std::size_t affordable_restarts(const Settings& settings, const Network& network, const Array& data) {
  if (network.row_count() > 32 || data.size() > 2000 || inference::trained_log_partition_work(network) > 1e6) return 1;
  if (is_deterministic(settings.rule.method)) return 32;
  // Ten sweeps of the usual chains cost about as much as the rest of a step.
  const double sweeps = settings.rule.sweeps * static_cast<double>(*settings.rule.chains) / default_batch;
  return static_cast<std::size_t>(std::clamp(30000 / (steps_of(settings, data) * (1 + sweeps / 10)), 1.0, 12.0));
}

// A run goes on from a checkpoint as it began.
bool uses_mean_field(const Settings& settings, const Network& network) {
  if (settings.rule.mean_field == true) inference::check_layers(network);
  if (settings.rule.mean_field) return *settings.rule.mean_field;
  if (settings.rule.method == Method::two_phase || !inference::suits_mean_field(network)) return false;
  return !kept_number(settings, "step") || kept_number(settings, mean_field_mark);
}

}  // namespace

Settings with_defaults(Settings settings, const Network& network, const Array& data) {
  if (!is_deterministic(settings.rule.method)) {
    settings.rule.mean_field = uses_mean_field(settings, network);
    settings.batch = std::min(settings.batch.value_or(default_batch), data.shape()[0]);
    if (!settings.epochs) {
      const std::size_t steps = runs_in_layers(settings.rule, network) ? layered_steps : general_steps;
      settings.epochs = std::clamp(steps / batches_of(settings, data), least_epochs, most_epochs);
    }
    if (!settings.rate) settings.rate = default_rate(settings, network, data);
    if (!settings.rule.chains) settings.rule.chains = std::max(*settings.batch, default_batch);
  }
  if (!settings.restarts) settings.restarts = affordable_restarts(settings, network, data);
  return settings;
}

}  // namespace nnp::learning
