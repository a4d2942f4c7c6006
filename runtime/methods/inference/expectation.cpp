#include "runtime/methods/inference/expectation.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/engine/features.h"
#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/conditional.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/modes.h"
#include "runtime/methods/inference/sample.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

// A row is summed exactly if it is within either.
constexpr double quick_work = 0x1p25;
constexpr double quick_work_for_all_rows = 0x1p33;

constexpr std::size_t chains_per_row = 32;
constexpr std::size_t rows_at_once = 8;
constexpr std::uint64_t default_sweeps = 500;
constexpr std::uint64_t max_records = 256;
constexpr std::uint64_t checked_records = 64;
constexpr std::uint64_t records_at_once = 16;

// Writes one row of an answer, from the mean of each of the network's rows.
using Finish = std::function<void(std::size_t row, std::span<const double> means, double* answer)>;

// The clamps of the chains that stand for these rows of the data. Each chain tosses its own coin for a probability.
Array clamps_for(const ScaledNetwork& scaled, const Array& data, std::span<const std::size_t> rows, Random& random) {
  std::vector<double> clamps;
  for (const std::size_t row : rows) {
    const std::vector<double> state = scaled.state_from(data, row);
    for (std::size_t chain = 0; chain < chains_per_row; ++chain) {
      for (Unit unit = 0; unit < state.size(); ++unit) {
        const bool is_probability = scaled.infos[unit].domain == Domain::binary && state[unit] > 0 && state[unit] < 1;
        clamps.push_back(is_probability ? random.uniform() < state[unit] : state[unit]);
      }
    }
  }
  return {{rows.size() * chains_per_row, scaled.infos.size()}, std::move(clamps)};
}

// Adds the features of states [chains, records, units] to totals [chains, machine's rows].
void add_features(const ScaledNetwork& scaled, const Array& states, std::vector<double>& totals) {
  const std::size_t width = scaled.biases.size();
  const std::size_t records = states.shape()[1];
  totals.resize(states.shape().front() * width);
  std::vector<double> state(scaled.infos.size());
  for (std::size_t index = 0; index < states.shape().front() * records; ++index) {
    states.copy_to(index * state.size(), state);
    add_scaled(&totals[index / records * width], 1, engine::features_of(scaled.network, state).data(), width);
  }
}

std::vector<double> divided(std::vector<double> totals, std::uint64_t records) {
  for (double& total : totals) total /= records;
  return totals;
}

// [chains, machine's rows], from chains that are known to agree.
std::vector<double> checked_means(const ScaledNetwork& scaled, const TargetDistribution& target, std::uint64_t seed) {
  std::vector<double> totals;
  add_features(
      scaled, sample(target, {.rows = chains_per_row * checked_records, .chains = chains_per_row, .seed = seed}).states,
      totals);
  return divided(std::move(totals), checked_records);
}

// The same without that check, over the second half of the sweeps.
std::vector<double> chain_means(const ScaledNetwork& scaled, GibbsChains& chains, std::uint64_t sweeps) {
  const std::uint64_t records = std::min((sweeps + 1) / 2, max_records);
  const std::uint64_t every = (sweeps + 1) / 2 / records;
  chains.cool(sweeps / 4);
  tune_penalties(chains);
  chains.advance(sweeps - sweeps / 4 - records * every);
  std::vector<double> totals;
  for (std::uint64_t done = 0; done < records; done += records_at_once) {
    add_features(scaled, record_feasible(chains, std::min(records_at_once, records - done), every).states, totals);
  }
  return divided(std::move(totals), records);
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

double sample_rows(const model::Analysis& analysis, const ScaledNetwork& scaled, const Array& data,
                   std::span<const std::size_t> rows, const Estimation& estimation, const Context& context,
                   const std::function<void(std::size_t row, std::span<const double> means)>& visit) {
  Random random(estimation.seed);
  Progress progress(context, "sampling", rows.size());
  std::vector<double> means(scaled.biases.size());
  double largest_error = 0;
  // Chains that are all on one side of a gate would agree, and be wrong.
  const bool is_checked = !estimation.sweeps && !gates_of({analysis}).empty();
  const std::size_t at_once = is_checked ? 1 : rows_at_once;
  for (std::size_t first = 0; first < rows.size(); first += at_once) {
    const std::span<const std::size_t> batch = rows.subspan(first, std::min(at_once, rows.size() - first));
    const Array clamps = clamps_for(scaled, data, batch, random);
    std::vector<double> by_chain;
    if (is_checked) {
      by_chain = checked_means(scaled, {analysis, 1, cycle_rows(clamps, 1), context}, random.bits());
    } else {
      GibbsChains chains({analysis, 1, clamps, context, chains_per_row},
                         random_starts(scaled.network, batch.size() * chains_per_row), random.bits());
      by_chain = chain_means(scaled, chains, estimation.sweeps.value_or(default_sweeps));
    }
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

Expected expect_rows(const model::Analysis& analysis, const ScaledNetwork& scaled, const Array& data, std::size_t width,
                     const Estimation& estimation, const Context& context, const Finish& finish) {
  const Shape shape{data.shape().front(), width};
  std::vector<double> answers(element_count(shape));
  const auto write = [&](std::size_t row, std::span<const double> means) {
    finish(row, means, answers.data() + row * width);
  };
  const double most_work = estimation.sweeps ? 0 : std::max(quick_work, quick_work_for_all_rows / shape.front());
  std::vector<std::uint8_t> is_left(shape.front());
  for_each_conditional(scaled, data, context, [&](std::size_t row, const Conditional& conditional) {
    is_left[row] = scaled.network.is_pairwise() ? !conditional.split().parts.empty() && conditional.work() > most_work
                                                : conditional.work() > std::max(most_work, quick_work);
    if (!is_left[row]) write(row, conditional.expect());
  });
  std::vector<std::size_t> left;
  for (std::size_t row = 0; row < is_left.size(); ++row) {
    if (is_left[row]) left.push_back(row);
  }
  const double largest_error = sample_rows(analysis, scaled, data, left, estimation, context, write);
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

}  // namespace

Expected features(const model::Analysis& analysis, const Array& data, const Estimation& estimation,
                  const Context& context) {
  const model::Network& network = analysis.network;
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

Array generate(const model::Analysis& analysis, std::size_t count, std::uint64_t sweeps, bool means, std::uint64_t seed,
               const Context& context) {
  const model::Network& network = analysis.network;

  const ScaledNetwork scaled(analysis, 1);
  GibbsChains chains({.analysis = analysis, .context = context}, random_starts(network, count), seed);
  chains.cool(sweeps / 2);
  tune_penalties(chains);
  chains.advance(sweeps - sweeps / 2);
  const Array states = has_requirements(analysis) ? record_feasible(chains, 1, 1).states : chains.states();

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
  return {{count, width}, std::move(values)};
}

}  // namespace nnp::inference
