#include "runtime/methods/inference/annealing_path.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/scaled_network.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::size_t stretches = 32;
constexpr std::uint64_t max_steps_at_once = 4096;
constexpr const char* gap_record = "gap";

// Even steps, but finer near zero where the weights are so large that the network freezes early.
std::vector<double> first_knots(const TargetDistribution& target, std::span<const double> reference_biases) {
  double scale = melting_temperature(target.analysis, target.penalties) / target.temperature;
  for (Row row = 0; row < reference_biases.size(); ++row) {
    scale = std::max(scale, std::abs(target.network.biases[row] / target.temperature - reference_biases[row]));
  }
  if (!(scale <= 1e150)) fail("a bias or weight is too large to compute with at this temperature");
  const double growth = std::log1p(0.01 + scale / 8);
  std::vector<double> knots(stretches + 1);
  for (std::size_t knot = 0; knot <= stretches; ++knot) {
    knots[knot] = std::expm1(growth * knot / stretches) / std::expm1(growth);
  }
  return knots;
}

}  // namespace

AnnealingPath::AnnealingPath(const TargetDistribution& target, std::vector<double> reference_biases, LogPart log_part)
    : target_(target),
      reference_biases_(std::move(reference_biases)),
      log_part_(std::move(log_part)),
      temperature_(std::min(target.temperature, hottest_finite)),
      knots_(first_knots(target, reference_biases_)) {
  const std::vector<UnitInfo> infos = unit_infos(target.network);
  model::Expression gap = *engine::record_sampled_energy().expression;
  gap.functions.front().coefficient = 1 / temperature_;
  for (Unit unit = 0; unit < infos.size(); ++unit) {
    if (target.clamp && !std::isnan((*target.clamp)[unit])) continue;
    const UnitInfo& info = infos[unit];

    for (Row row = info.first_row; row < info.end_row(); ++row) {
      if (reference_biases_[row] != 0) gap.polynomial.add_term(reference_biases_[row], std::array{row});
      if (info.is_gaussian()) gap.polynomial.add_term(-0.5 / temperature_, std::array{row, row});
    }
  }
  record_gap_ = {gap_record, std::make_shared<const model::Expression>(std::move(gap))};
}

// Moves that keep constraints reach only some states, which the reference then has evenly.
double AnnealingPath::reference_log_partition(const model::MoveGroups* groups) const {
  const model::Network& network = target_.network;
  const bool counts_states = groups != nullptr && !network.constraints.empty() && target_.analysis.needs_forms();
  double total = 0;
  if (counts_states)
    total =
        groups->log_state_count(target_.clamp ? features_from(network, target_.clamp->to_vector()) : model::Features());
  const std::vector<UnitInfo> infos = unit_infos(network);
  for (Unit unit = 0; unit < infos.size(); ++unit) {
    if ((target_.clamp && !std::isnan((*target_.clamp)[unit])) || (counts_states && !infos[unit].is_gaussian()))
      continue;
    total += infos[unit].log_sum(&reference_biases_[infos[unit].first_row], temperature_);
  }
  return total;
}

double AnnealingPath::beta_at(std::uint64_t step, std::uint64_t steps) const {
  const std::size_t knot = step * stretches / steps;
  if (knot == stretches) return 1;
  return std::lerp(knots_[knot], knots_[knot + 1], static_cast<double>(step * stretches % steps) / steps);
}

// The first step is at a beta of zero, so it draws from the reference exactly.
model::Schedule AnnealingPath::schedule_of(std::uint64_t first_step, std::uint64_t end_step,
                                           std::uint64_t steps) const {
  model::Update sweep{.who = {{0, target_.network.unit_count()}}};
  model::Schedule schedule;
  for (std::uint64_t step = first_step; step < end_step; ++step) {
    sweep.temperature = temperature_ / beta_at(step, steps);
    schedule.add(sweep);
    schedule.add(record_gap_);
  }
  return schedule;
}

AnnealingPath::Run AnnealingPath::run(std::size_t chains, std::uint64_t steps, std::uint64_t seed) {
  engine::ChainPlan plan = engine::plan_for(target_.network, chains, target_.clamp);
  plan.reference_biases = reference_biases_;
  plan.reference_temperature = temperature_;
  engine::ChainBatch batch(target_.analysis, schedule_of(0, 1, steps), std::move(plan), target_.context);
  batch.set_penalties(target_.penalties);
  batch.load({.clamp = target_.clamp});
  const std::uint64_t at_once = std::clamp<std::uint64_t>(steps / 16, 256, max_steps_at_once);
  Progress progress(target_.context, "annealing", steps);

  std::vector<double> gains(chains * stretches);  // in log weight
  for (std::uint64_t first = 0; first < steps; first += at_once) {
    const std::uint64_t count = std::min(at_once, steps - first);
    const engine::Draws draws = batch.run(schedule_of(first, first + count, steps), derive_seed(seed, first));
    const Array& gaps = draws.numbers.at(gap_record);
    for (std::uint64_t step = first; step < first + count; ++step) {
      const double rise = beta_at(step + 1, steps) - beta_at(step, steps);
      for (std::size_t chain = 0; chain < chains; ++chain) {
        gains[chain * stretches + step * stretches / steps] -= rise * gaps[chain * count + step - first];
      }
    }
    progress.advance(count);
  }

  const double from_reference = reference_log_partition(batch.groups());
  std::vector<double> log_weights(chains);
  for (std::size_t chain = 0; chain < chains; ++chain) {
    log_weights[chain] = from_reference + sum(std::span(gains).subspan(chain * stretches, stretches));
  }
  respace(gains, log_weights);
  Array final_states = batch.read();
  engine::for_each_broken(target_.network, final_states, [&](std::size_t chain, std::size_t constraint) {
    if (!target_.network.constraints[constraint].penalty) log_weights[chain] = log_zero;
  });
  std::vector<double> state(target_.network.unit_count());
  std::vector<double> inside;
  for (std::size_t chain = 0; log_part_ && chain < chains; ++chain) {
    final_states.copy_to(chain * state.size(), state);
    const double log_part = log_part_(state);
    if (log_part > -std::numbers::ln2) inside.push_back(log_weights[chain]);
    log_weights[chain] += log_part;
  }
  ImportanceEstimate estimate = estimate_from(log_weights);
  // More steps would not make up for the chains that end outside the part.
  if (log_part_) estimate.log_variance = inside.size() > 1 ? variance(inside) : 0;
  return {estimate, steps, std::move(final_states), std::move(log_weights),
          log_part_ ? 1 - 1.0 * inside.size() / chains : 0};
}

// The variance is least when each stretch adds as much of it. Chains that froze in poor states would go on adding
// to it however slowly they cooled, so only the better half is asked.
void AnnealingPath::respace(std::span<const double> gains, std::span<const double> log_weights) {
  std::vector<std::size_t> better(log_weights.size());
  std::iota(better.begin(), better.end(), 0);
  std::ranges::stable_sort(better, std::greater{}, [&](std::size_t chain) { return log_weights[chain]; });
  better.resize(better.size() / 2);

  std::vector<double> lengths(stretches);
  std::vector<double> stretch_gains(better.size());
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    std::ranges::transform(better, stretch_gains.begin(),
                           [&](std::size_t chain) { return gains[chain * stretches + stretch]; });
    lengths[stretch] = std::sqrt(variance(stretch_gains));
  }
  const double least = mean(lengths) / 4;
  if (!(least > 0)) return;
  for (double& length : lengths) length += least;
  knots_ = spread_evenly(knots_, lengths, knots_.size());
}

}  // namespace nnp::inference
