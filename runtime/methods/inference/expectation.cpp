#include "runtime/methods/inference/expectation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/engine/features.h"
#include "runtime/methods/inference/binary_rbm.h"
#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/conditional.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/free_part.h"
#include "runtime/methods/inference/mean_field.h"
#include "runtime/methods/inference/mixture.h"
#include "runtime/methods/inference/sample.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

// The draws behind a row's means: as many as give this standard error, in so far as the work for all rows allows.
constexpr double wanted_mean_error = 0.008;
constexpr double drawing_budget = 2e10;  // see sweep_cost
constexpr double sweeps_per_draw = 8;
constexpr std::size_t drawing_chains = 64;
constexpr double least_draws = 4096;
constexpr double most_drawn_values = 1 << 26;

// With `sweeps`.
constexpr std::size_t chains_per_row = 32;
constexpr std::size_t rows_at_once = 8;
// What repays making a network of each row's free units: the work of one sweep, and of all; see sweep_cost.
constexpr double least_cost_apart = 1e4;
constexpr double least_work_apart = 2e6;
constexpr std::uint64_t max_records = 256;
constexpr std::uint64_t records_at_once = 16;

constexpr std::uint64_t cooling_sweeps = 1000;
constexpr const char* sweeps_advice = "with `sweeps`, chains run for that long and are taken as they are";

// Writes one row of an answer, from the mean of each of the network's rows.
using Finish = std::function<void(std::size_t row, std::span<const double> means, double* answer)>;

using VisitMeans = std::function<void(std::size_t row, std::span<const double> means)>;

bool is_probability(const UnitInfo& info, double value) {
  return info.domain == Domain::binary && value > 0 && value < 1;
}

// The clamps of the chains that stand for these rows of the data. Each chain tosses its own coin for a probability.
Array clamps_for(const ScaledNetwork& scaled, const Array& data, std::span<const std::size_t> rows, Random& random) {
  std::vector<double> clamps;
  for (const std::size_t row : rows) {
    const std::vector<double> state = scaled.state_from(data, row);
    for (std::size_t chain = 0; chain < chains_per_row; ++chain) {
      for (Unit unit = 0; unit < state.size(); ++unit) {
        const double value = state[unit];
        clamps.push_back(is_probability(scaled.infos[unit], value) ? random.uniform() < value : value);
      }
    }
  }
  return {{rows.size() * chains_per_row, scaled.infos.size()}, std::move(clamps)};
}

// Adds states [chains, records, units] to totals [chains, machine's rows].
void add_states(const ScaledNetwork& scaled, const Array& states, std::vector<double>& totals) {
  const std::size_t width = scaled.biases.size();
  const std::size_t records = states.shape()[1];
  totals.resize(states.shape().front() * width);
  std::vector<double> state(scaled.infos.size());
  for (std::size_t index = 0; index < states.shape().front() * records; ++index) {
    states.copy_to(index * state.size(), state);
    add_to_shares(scaled, state, std::span(totals).subspan(index / records * width));
  }
}

// From the totals of shares, for one chain or several.
std::vector<double> means_of(const ScaledNetwork& scaled, std::vector<double> totals, std::uint64_t records = 1) {
  for (std::size_t index = 0; index < totals.size();) {
    for (const Unit unit : scaled.unit_of_row) {
      double& mean = totals[index++] /= records;
      if (scaled.infos[unit].domain == Domain::spin) mean = 2 * mean - 1;
    }
  }
  return totals;
}

// Gives the means of a pairwise network's rows, from those that `find` gives for its free part.
std::vector<double> means_by_free_part(const ScaledNetwork& scaled, const std::vector<double>& state,
                                       const std::function<std::vector<double>(const model::Analysis&)>& find) {
  Conditional conditional(scaled, {});
  conditional.condition_on(state);
  const FreePart part(scaled.network, conditional);
  const std::vector<double> found = find(model::Analysis(part.network, check_interrupt));
  std::vector<double> means(conditional.features().begin(), conditional.features().end());
  for (Row row = 0; row < found.size(); ++row) means[part.whole_rows[row]] = found[row];
  return means;
}

// A chain cannot hold a unit at a probability, but it can hold it at 1 with its weights scaled down to match.
model::Network with_rows_scaled(model::Network network, std::span<const double> factors) {
  for (model::Edge& edge : network.edges) edge.weight *= factors[edge.from] * factors[edge.to];
  for (model::DenseBlock& block : network.blocks) {
    auto weight = block.weights.begin();
    for (Row row = block.rows.begin; row < block.rows.end; ++row) {
      for (Row column = block.columns.begin; column < block.columns.end; ++column)
        *weight++ *= factors[row] * factors[column];
    }
  }
  const model::Polynomial terms = std::exchange(network.higher_terms.polynomial, {});
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    double coefficient = terms.coefficient(term);
    for (const Row row : terms.factors(term)) coefficient *= factors[row];
    network.higher_terms.polynomial.add_term(coefficient, terms.factors(term));
  }
  return network;
}

std::size_t draws_for_means(const ScaledNetwork& scaled, std::span<const double> state, std::size_t rows) {
  double widest = 0;  // variance, if all a unit's values were as likely
  for (Unit unit = 0; unit < state.size(); ++unit) {
    const std::span<const double> values = scaled.infos[unit].values;
    if (!std::isnan(state[unit])) continue;
    widest = std::max(widest, values.size() < 2 ? 1 : variance(values) * (values.size() - 1) / values.size());
  }
  const double affordable = std::min(drawing_budget / (rows * sweeps_per_draw * sweep_cost(scaled.network)),
                                     most_drawn_values / state.size());
  const double draws = std::max(least_draws, std::min(widest / std::pow(wanted_mean_error, 2), affordable));
  return static_cast<std::size_t>(draws / drawing_chains) * drawing_chains;
}

// The mean of each of the network's rows, from draws that `sample` vouches for.
std::vector<double> checked_means(const model::Analysis& analysis, const ScaledNetwork& scaled,
                                  const std::vector<double>& state, const Request& request, const Context& context) {
  if (scaled.network.is_pairwise()) {
    return means_by_free_part(scaled, state, [&](const model::Analysis& part) {
      const ScaledNetwork own(part, 1);
      return means_of(own, shares_in(own, sample({.analysis = part, .context = context}, request).states));
    });
  }
  std::vector<double> clamp = state;
  std::vector<double> factors(scaled.biases.size(), 1);
  for (Unit unit = 0; unit < state.size(); ++unit) {
    if (is_probability(scaled.infos[unit], state[unit]))
      factors[scaled.infos[unit].first_row] = std::exchange(clamp[unit], 1);
  }
  const auto draw = [&](const model::Analysis& of) {
    return sample({of, 1, Array({1, clamp.size()}, clamp), context}, request).states;
  };
  std::optional<model::Network> rescaled;
  if (std::ranges::min(factors) < 1) rescaled = with_rows_scaled(scaled.network, factors);
  const Array states = rescaled ? draw(model::Analysis(*rescaled, check_interrupt)) : draw(analysis);

  std::vector<double> means = means_of(scaled, shares_in(scaled, states));
  for (Unit unit = 0; unit < state.size(); ++unit) {
    if (is_probability(scaled.infos[unit], state[unit])) means[scaled.infos[unit].first_row] = state[unit];
  }
  return means;
}

void sample_rows_until_mixed(const model::Analysis& analysis, const ScaledNetwork& scaled, const Array& data,
                             std::span<const std::size_t> rows, std::uint64_t seed, const Context& context,
                             const VisitMeans& visit) {
  Progress progress(context, "sampling", rows.size());
  for (const std::size_t row : rows) {
    const std::vector<double> state = scaled.state_from(data, row);
    const Request request{.rows = draws_for_means(scaled, state, rows.size()),
                          .seed = derive_seed(seed, row),
                          .advice = text("the means for row {} of the data cannot be trusted; {}", row, sweeps_advice)};
    visit(row, checked_means(analysis, scaled, state, request, context));
    progress.advance(1);
  }
}

// [chains, machine's rows], over the second half of the sweeps.
std::vector<double> chain_means(const ScaledNetwork& scaled, GibbsChains& chains, std::uint64_t sweeps) {
  const std::uint64_t records = std::min((sweeps + 1) / 2, max_records);
  const std::uint64_t every = (sweeps + 1) / 2 / records;
  chains.cool(sweeps / 4);
  tune_penalties(chains);
  chains.advance(sweeps - sweeps / 4 - records * every);
  std::vector<double> totals;
  for (std::uint64_t done = 0; done < records; done += records_at_once) {
    add_states(scaled, record_feasible(chains, std::min(records_at_once, records - done), every).states, totals);
  }
  return means_of(scaled, std::move(totals), records);
}

// Pools the chains of one row into `means`, and gives the largest standard error among its free units.
double pool_chains(const ScaledNetwork& scaled, std::span<const double> state, const double* chains,
                   std::span<double> means) {
  double largest_error = 0;
  std::vector<double> column(chains_per_row);
  for (Row row = 0; row < means.size(); ++row) {
    const Unit unit = scaled.unit_of_row[row];
    const UnitInfo& info = scaled.infos[unit];
    if (!std::isnan(state[unit])) {
      means[row] = info.row_of_value(state[unit]) == row ? info.feature_of_value(state[unit]) : 0;
      continue;
    }
    for (std::size_t chain = 0; chain < chains_per_row; ++chain) column[chain] = chains[chain * means.size() + row];
    means[row] = mean(column);
    const double range = info.domain == Domain::spin || info.is_gaussian() ? 2 : 1;
    largest_error = std::max(largest_error, std::sqrt(variance(column) / chains_per_row) / range);
  }
  return largest_error;
}

double sample_rows_as_set(const model::Analysis& analysis, const ScaledNetwork& scaled, const Array& data,
                          std::span<const std::size_t> rows, const Estimation& estimation, const Context& context,
                          const VisitMeans& visit) {
  Random random(estimation.seed);
  Progress progress(context, "sampling", rows.size());
  std::vector<double> means(scaled.biases.size());
  double largest_error = 0;
  for (std::size_t first = 0; first < rows.size(); first += rows_at_once) {
    const std::span<const std::size_t> batch = rows.subspan(first, std::min(rows_at_once, rows.size() - first));
    const Array clamps = clamps_for(scaled, data, batch, random);
    GibbsChains chains({analysis, 1, clamps, context, chains_per_row},
                       random_starts(scaled.network, batch.size() * chains_per_row), random.bits());
    const std::vector<double> by_chain = chain_means(scaled, chains, *estimation.sweeps);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const double error = pool_chains(scaled, scaled.state_from(data, batch[index]),
                                       &by_chain[index * chains_per_row * means.size()], means);
      largest_error = std::max(largest_error, error);
      visit(batch[index], means);
    }
    progress.advance(batch.size());
  }
  return largest_error;
}

// Each row has a network of its free units, so it may have no probabilities. A GPU prefers many rows at once.
bool repays_free_parts(const ScaledNetwork& scaled, const Array& data, std::uint64_t sweeps, const Context& context) {
  const double cost = sweep_cost(scaled.network);
  if (!scaled.network.is_pairwise() || context.wants_gpu() || cost < least_cost_apart ||
      cost * sweeps < least_work_apart)
    return false;
  for (std::size_t index = 0; index < data.size(); ++index) {
    if (is_probability(scaled.infos[scaled.visible[index % scaled.visible.size()]], data[index])) return false;
  }
  return true;
}

double sample_free_parts(const ScaledNetwork& scaled, const Array& data, std::span<const std::size_t> rows,
                         const Estimation& estimation, const Context& context, const VisitMeans& visit) {
  Progress progress(context, "sampling", rows.size());
  std::vector<double> errors(rows.size() + 1);
  parallel_for(context, rows.size(), [&](std::size_t index, std::size_t /*worker*/) {
    const auto find = [&](const model::Analysis& part) {
      const ScaledNetwork own(part, 1);
      GibbsChains chains({.analysis = part, .context = context}, random_starts(part.network, chains_per_row),
                         derive_seed(estimation.seed, rows[index]));
      const std::vector<double> by_chain = chain_means(own, chains, *estimation.sweeps);
      std::vector<double> means(own.biases.size());
      errors[index] = pool_chains(own, UnitValues(own.infos.size(), unknown), by_chain.data(), means);
      return means;
    };
    visit(rows[index], means_by_free_part(scaled, scaled.state_from(data, rows[index]), find));
    progress.advance(1);
  });
  return std::ranges::max(errors);
}

// Any row without a `?`.
Conditional whole_row(const ScaledNetwork& scaled, const Context& context) {
  std::vector<double> state(scaled.infos.size(), unknown);
  for (const Unit unit : scaled.visible)
    state[unit] = scaled.infos[unit].is_gaussian() ? 0 : scaled.infos[unit].values[0];
  Conditional conditional(scaled, context);
  conditional.condition_on(std::move(state));
  return conditional;
}

Expected expect_rows(const model::Analysis& analysis, const ScaledNetwork& scaled, const Array& data, std::size_t width,
                     const Estimation& estimation, const Context& context, const Finish& finish) {
  const Shape shape{data.shape().front(), width};
  std::vector<double> answers(element_count(shape));
  const auto write = [&](std::size_t row, std::span<const double> means) {
    finish(row, means, answers.data() + row * width);
  };
  // Chains would take several times as long as a quick sum for each row.
  const double most_cost = std::max(4 * quick_sum, bearable_sum / shape.front());
  std::vector<std::uint8_t> is_left(shape.front(), 1);
  const auto is_quick = [&](const Conditional& conditional) {
    const Split& split = conditional.split();
    const bool are_joined = !split.parts.empty() || (!scaled.network.is_pairwise() && split.lone.size() > 1);
    const double cost = summing_cost(scaled.network, conditional);
    return !std::isinf(cost) && (!are_joined || (!estimation.sweeps && cost <= most_cost));
  };
  const bool by_mean_field =
      estimation.mean_field ? *estimation.mean_field : !estimation.sweeps && suits_mean_field(scaled.network);
  // Asking of each row would take longer than mean field does, and no row is quicker to sum than a whole one.
  if (!by_mean_field || (!estimation.mean_field && is_quick(whole_row(scaled, context)))) {
    for_each_conditional(scaled, data, context, [&](std::size_t row, const Conditional& conditional) {
      is_left[row] = !is_quick(conditional);
      if (!is_left[row]) write(row, conditional.expect());
    });
  }
  std::vector<std::size_t> left;
  for (std::size_t row = 0; row < is_left.size(); ++row) {
    if (is_left[row]) left.push_back(row);
  }
  double largest_error = 0;
  if (estimation.sweeps && repays_free_parts(scaled, data, *estimation.sweeps, context)) {
    largest_error = sample_free_parts(scaled, data, left, estimation, context, write);
  } else if (estimation.sweeps) {
    largest_error = sample_rows_as_set(analysis, scaled, data, left, estimation, context, write);
  } else if (by_mean_field) {
    for_each_mean_field(scaled.network, data, left, context, write);
  } else {
    sample_rows_until_mixed(analysis, scaled, data, left, estimation.seed, context, write);
  }
  return {Array(shape, std::move(answers)), largest_error};
}

// For each visible unit, as if the features of the others were exactly these.
void expect_visible_given(const ScaledNetwork& scaled, std::span<const double> features, double* values) {
  std::vector<double> fields = scaled.biases;
  for (Row row = 0; row < features.size(); ++row) add_weights(scaled.links, row, features[row], fields.data());
  for (const Unit unit : scaled.visible) {
    const UnitInfo& info = scaled.infos[unit];
    info.expect(&fields[info.first_row], 1, &fields[info.first_row]);
    *values++ = info.expected_value(&fields[info.first_row]);
  }
}

// The same for any network, by trying each value of each unit in a feasible state.
void expect_visible_by_trial(const ScaledNetwork& scaled, std::span<const double> state, double* values) {
  expect_visible_given(scaled, engine::features_of(scaled.network, state), values);
  constexpr std::size_t units_at_once = 16;
  for (std::size_t first = 0; first < scaled.visible.size(); first += units_at_once) {
    const auto units = std::span(scaled.visible).subspan(first, std::min(units_at_once, scaled.visible.size() - first));
    std::vector<double> trials;
    for (const Unit unit : units) {
      for (const double value : scaled.infos[unit].values)
        *(trials.insert(trials.end(), state.begin(), state.end()) + unit) = value;
    }
    const Shape shape{trials.size() / state.size(), state.size()};
    auto [weights, feasible] =
        engine::assess(scaled.network, {shape, std::move(trials)}, {.threads = 1}, engine::Offset::left_out);
    for (std::size_t trial = 0; trial < weights.size(); ++trial)
      weights[trial] = feasible[trial] != 0 ? -weights[trial] : log_zero;
    double* own = weights.data();
    for (std::size_t index = 0; index < units.size(); ++index) {
      // A gaussian unit is in no higher term, so its mean stands.
      const std::span<const double> choices = scaled.infos[units[index]].values;
      if (choices.empty()) continue;
      softmax({own, choices.size()}, own);
      values[first + index] = dot(choices.data(), own, choices.size());
      own += choices.size();
    }
  }
}

Array cooled_states(const TargetDistribution& target, std::size_t count, std::uint64_t sweeps, std::uint64_t seed) {
  GibbsChains chains(target, random_starts(target.network, count), seed);
  chains.cool(sweeps / 2);
  tune_penalties(chains);
  chains.advance(sweeps - sweeps / 2);
  return has_requirements(target.analysis) ? record_feasible(chains, 1, 1).states : chains.states();
}

// A machine that has learned rich data has more modes than any method can weigh, and its dreams are still wanted.
std::optional<Samples> checked_dreams(const TargetDistribution& target, std::size_t count, std::uint64_t seed) {
  const model::Network& network = target.network;
  // The chains need not divide the rows, as the last few records can be dropped.
  const Request request{
      .rows = count, .chains = std::min(count, drawing_chains), .seed = seed, .advice = sweeps_advice};
  const bool has_hidden_units = std::ranges::count(network.groups, model::Role::hidden, &model::Group::role) > 0;
  return has_hidden_units && network.is_pairwise() ? sample_if_tractable(target, request) : sample(target, request);
}

}  // namespace

Expected features(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                  const Context& context) {
  const model::Network& network = analysis.network;
  if (std::optional<Array> means = rbm_features(network, data, context)) return {*std::move(means)};
  if (std::optional<Array> means = engine::independent_features(network, data, context)) return {*std::move(means)};
  std::vector<Row> hidden;
  for (const model::Group& group : network.groups) {
    for (Row row = group.rows.begin; group.role == model::Role::hidden && row < group.rows.end; ++row) {
      hidden.push_back(row);
    }
  }
  if (hidden.empty()) fail("`{}` has no hidden units, so it has no features", network.name);
  return expect_rows(analysis, ScaledNetwork(analysis, 1), data, hidden.size(), estimation, context,
                     [&](std::size_t, std::span<const double> means, double* answer) {
                       std::ranges::transform(hidden, answer, [&](Row row) { return means[row]; });
                     });
}

Expected predict(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                 const Context& context) {
  const ScaledNetwork scaled(analysis, 1);
  const std::size_t width = scaled.visible.size();
  return expect_rows(analysis, scaled, data, width, estimation, context,
                     [&](std::size_t row, std::span<const double> means, double* answer) {
                       data.copy_to(row * width, {answer, width});
                       for (std::size_t column = 0; column < width; ++column) {
                         const UnitInfo& info = scaled.infos[scaled.visible[column]];
                         if (std::isnan(answer[column])) answer[column] = info.expected_value(&means[info.first_row]);
                       }
                     });
}

Expected reconstruct(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                     const Context& context) {
  const model::Network& network = analysis.network;
  check_pairwise(network, "`reconstruct`");
  if (std::optional<Array> means = rbm_reconstruction(network, data, context)) return {*std::move(means)};
  const ScaledNetwork scaled(analysis, 1);
  return expect_rows(
      analysis, scaled, data, scaled.visible.size(), estimation, context,
      [&](std::size_t, std::span<const double> means, double* answer) { expect_visible_given(scaled, means, answer); });
}

std::vector<double> reconstruction_errors(const Array& data, const Array& reconstruction) {
  const std::size_t width = data.shape()[1];
  std::vector<double> errors(data.shape().front());
  for (std::size_t row = 0; row < errors.size(); ++row) {
    double known = 0;
    for (std::size_t index = row * width; index < (row + 1) * width; ++index) {
      if (std::isnan(data[index])) continue;
      errors[row] += std::pow(reconstruction[index] - data[index], 2);
      ++known;
    }
    errors[row] = known > 0 ? errors[row] / known : unknown;
  }
  return errors;
}

Dreams generate(const model::Analysis& analysis, std::size_t count, const Estimation& estimation, bool means,
                const Context& context) {
  const model::Network& network = analysis.network;
  const ScaledNetwork scaled(analysis, 1);
  const TargetDistribution target{.analysis = analysis, .context = context};
  const std::optional<Samples> checked =
      estimation.sweeps ? std::nullopt : checked_dreams(target, count, estimation.seed);
  const Array states = checked
                           ? checked->states
                           : cooled_states(target, count, estimation.sweeps.value_or(cooling_sweeps), estimation.seed);

  const std::size_t width = scaled.visible.size();
  std::vector<double> values(element_count(Shape{count, width}));
  parallel_for(context, count, [&](std::size_t row, std::size_t) {
    check_interrupt();
    std::vector<double> state(network.unit_count());
    states.copy_to(row * state.size(), state);
    double* answer = values.data() + row * width;
    if (means && !network.is_pairwise()) return expect_visible_by_trial(scaled, state, answer);
    if (means) return expect_visible_given(scaled, engine::features_of(network, state), answer);
    std::ranges::transform(scaled.visible, answer, [&](Unit unit) { return state[unit]; });
  });
  return {Array({count, width}, std::move(values)), checked.has_value()};
}

}  // namespace nnp::inference
