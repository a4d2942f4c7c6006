#include "runtime/methods/inference/conditional.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/listing.h"
#include "runtime/methods/inference/part_sum.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr double max_log2_listed_states = 30;

}  // namespace

void Conditional::condition_on(std::vector<double> state) {
  state_ = std::move(state);
  std::vector<bool> free(state_.size());
  features_.assign(scaled_.biases.size(), 0);
  fields_ = scaled_.biases;
  for (Unit unit = 0; unit < state_.size(); ++unit) {
    free[unit] = std::isnan(state_[unit]);
    if (free[unit]) continue;
    const UnitInfo& info = scaled_.infos[unit];
    const Row row = info.row_of_value(state_[unit]);
    features_[row] = info.feature_of_value(state_[unit]);
    add_weights(scaled_.links, row, features_[row], fields_.data());
  }
  if (free == free_) return;
  split_ = split_free_units(scaled_, free);
  free_ = std::move(free);
}

double Conditional::work() const {
  constexpr double too_much = std::numeric_limits<double>::infinity();
  if (scaled_.network.is_pairwise()) return split_.oversized_part() ? too_much : split_.work();
  for (Unit unit = 0; unit < free_.size(); ++unit) {
    if (free_[unit] && scaled_.infos[unit].is_gaussian()) return too_much;
  }
  const double log2_count = Listing(scaled_, state_).log2_count();
  return log2_count > max_log2_listed_states ? too_much : std::exp2(log2_count) * state_.size();
}

std::string Conditional::size_text() const {
  if (!scaled_.network.is_pairwise()) {
    return text("it has {} states here, and the limit is {}", power_of_two_text(Listing(scaled_, state_).log2_count()),
                power_of_two_text(max_log2_listed_states));
  }
  const Part& part = *split_.oversized_part();
  return text("{} connected units leave {} states after summing out {} of them",
              part.listed.size() + part.summed.size(), power_of_two_text(part.log2_states), part.summed.size());
}

void Conditional::check_size() const {
  if (std::isfinite(work())) return;
  std::string advice = "`ais(net)` estimates the log partition, and `log_likelihood` takes it as `log_partition = `";
  if (std::ranges::count(free_, false) > 0) {
    advice =
        "hidden units and `?` are summed over; `ais(net, clamp = row)` estimates the log of that sum, and "
        "`likelihood_bound` bounds the likelihood of a deep machine";
  }
  throw Error(text("`{}` is too large for an exact sum: {}", scaled_.network.name, size_text())).with_note(advice);
}

double Conditional::log_sum_without_parts() const {
  // A field counts each pair of known units from both ends.
  const std::size_t rows = features_.size();
  double log_sum =
      (dot(features_.data(), fields_.data(), rows) + dot(features_.data(), scaled_.biases.data(), rows)) / 2;
  double energy = 0;
  for (Unit unit = 0; unit < state_.size(); ++unit) {
    if (!free_[unit] && scaled_.infos[unit].is_gaussian()) energy += state_[unit] * state_[unit] / 2;
  }
  for (const Unit unit : split_.lone) {
    const UnitInfo& info = scaled_.infos[unit];
    log_sum += info.log_sum(&fields_[info.first_row], scaled_.temperature);
  }
  return log_sum - energy / scaled_.temperature;
}

double Conditional::log_sum() const {
  check_size();
  if (!scaled_.network.is_pairwise()) return log_sum_by_listing();
  double log_sum = log_sum_without_parts();
  for (const Part& part : split_.parts) log_sum += log_sum_of_part({scaled_, split_, part}, fields_, context_);
  return log_sum;
}

double Conditional::expect_pairwise(std::span<double> means,
                                    const std::function<void(std::uint32_t, double)>& visit) const {
  for (const Unit unit : split_.lone) {
    const UnitInfo& info = scaled_.infos[unit];
    info.expect(&fields_[info.first_row], scaled_.temperature, &means[info.first_row]);
  }
  double total = 0;
  for (const Part& part : split_.parts) {
    const PartTables tables(scaled_, split_, part);
    const double log_sum = log_sum_of_part(tables, fields_, context_);
    const std::vector<double> covariances = expect_part(tables, fields_, log_sum, means, context_);
    for (std::size_t link = 0; link < covariances.size(); ++link)
      visit(tables.network_entries[link], covariances[link]);
    total += log_sum;
  }
  return total;
}

std::vector<double> Conditional::expect() const {
  check_size();
  if (!scaled_.network.is_pairwise()) return expect_by_listing();
  std::vector<double> means = features_;
  expect_pairwise(means, [](std::uint32_t, double) {});
  return means;
}

double Conditional::add_moments(double weight, Moments& moments) const {
  check_size();
  std::vector<double> means = features_;
  const double log_sum = expect_pairwise(
      means, [&](std::uint32_t entry, double covariance) { moments.links[entry] += weight * covariance; });
  add_independent_moments(scaled_, means, weight, moments);
  return log_sum + log_sum_without_parts();
}

double Conditional::log_sum_by_listing() const {
  double log_sum = log_zero;
  Listing(scaled_, state_).for_each_batch(context_, [&](const Listing::Batch& batch) {
    log_sum = log_add(log_sum, log_sum_exp(batch.log_factors));
  });
  return log_sum;
}

std::vector<double> Conditional::expect_by_listing() const {
  std::vector<double> means(features_.size());
  double peak = log_zero;  // the unit of the weights
  double total = 0;
  Listing(scaled_, state_).for_each_batch(context_, [&](const Listing::Batch& batch) {
    if (const double highest = std::ranges::max(batch.log_factors); highest > peak) {
      const double shrinking = std::exp(peak - highest);
      for (double& mean : means) mean *= shrinking;
      total *= shrinking;
      peak = highest;
    }
    for (std::size_t row = 0; row < batch.log_factors.size(); ++row) {
      if (batch.log_factors[row] == log_zero) continue;
      const double weight = std::exp(batch.log_factors[row] - peak);
      total += weight;
      const std::span<const double> state = batch.states.values().subspan(row * state_.size(), state_.size());
      add_scaled(means.data(), weight, engine::features_of(scaled_.network, state).data(), means.size());
    }
  });
  check_feasible(scaled_.network, peak);
  for (double& mean : means) mean /= total;
  return means;
}

void for_each_conditional(const ScaledNetwork& scaled, const Array& data, const Context& context,
                          const std::function<void(std::size_t, const Conditional&)>& visit) {
  const std::size_t rows = data.shape().front();
  std::vector<Conditional> conditionals(worker_count(context), Conditional(scaled, context));
  Progress progress(context, "summing", rows > 1 ? rows : 0);
  parallel_for(context, rows, [&](std::size_t row, std::size_t worker) {
    check_interrupt();
    conditionals[worker].condition_on(scaled.state_from(data, row));
    visit(row, conditionals[worker]);
    progress.advance(1);
  });
}

void add_independent_moments(const ScaledNetwork& scaled, std::span<const double> means, double weight,
                             Moments& moments) {
  const model::Adjacency& links = scaled.links;
  for (Row row = 0; row < means.size(); ++row) {
    const double factor = weight * means[row];
    if (factor == 0) continue;
    moments.rows[row] += factor;
    for (std::uint32_t entry = links.starts[row]; entry < links.starts[row + 1]; ++entry) {
      if (links.neighbours[entry] < row) continue;
      moments.links[entry] += factor * means[links.neighbours[entry]];
    }
  }
}

}  // namespace nnp::inference
