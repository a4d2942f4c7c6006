#include "runtime/methods/inference/listing.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::size_t values_per_batch = 1 << 17;

}  // namespace

Listing::Listing(const ScaledNetwork& scaled, std::vector<double> state) : scaled_(scaled), state_(std::move(state)) {
  for (Unit unit = state_.size(); unit-- > 0;) {
    if (!std::isnan(state_[unit])) continue;
    const UnitInfo& info = scaled.infos[unit];
    if (info.is_gaussian()) {
      check_pairwise(scaled.network, "summing over a gaussian unit");
      gaussians_.push_back(unit);
    } else {
      counted_.push_back(unit);
      log2_count_ += std::log2(info.choice_count());
    }
  }
}

std::uint64_t Listing::count() const { return std::llround(std::exp2(log2_count_)); }

void Listing::fill(std::uint64_t index, std::span<double> state) const {
  std::ranges::copy(state_, state.begin());
  for (const Unit unit : counted_) {
    const std::span<const double> values = scaled_.infos[unit].values;
    const std::uint64_t rest = values.size() == 2 ? index / 2 : index / values.size();
    state[unit] = values[index - rest * values.size()];
    index = rest;
  }
  for (const Unit unit : gaussians_) state[unit] = gaussian_mean(unit, state);
}

double Listing::gaussian_mean(Unit unit, std::span<const double> state) const {
  double field = scaled_.biases[scaled_.infos[unit].first_row];
  scaled_.for_each_link(unit, [&](std::uint32_t entry) {
    const Unit other = scaled_.unit_across(entry);
    const UnitInfo& info = scaled_.infos[other];
    if (info.row_of_value(state[other]) != scaled_.links.neighbours[entry]) return;
    field += scaled_.links.weights[entry] * info.feature_of_value(state[other]);
  });
  return scaled_.temperature * field;
}

void Listing::for_each_batch(const Context& context, const std::function<void(const Batch&)>& visit) const {
  const std::size_t units = state_.size();
  const std::uint64_t total = count();
  const std::uint64_t batch_size = values_per_batch / (units + 1) + 1;
  Progress progress(context, "listing", total);
  for (std::uint64_t first = 0; first < total; first += batch_size) {
    check_interrupt();
    const std::size_t size = std::min(batch_size, total - first);
    std::vector<double> values(size * units);
    for (std::size_t row = 0; row < size; ++row) fill(first + row, std::span(values).subspan(row * units, units));
    Batch batch{Array({size, units}, std::move(values))};
    const auto [energies, feasible] = engine::assess(scaled_.network, batch.states, context, engine::Offset::left_out);
    for (std::size_t row = 0; row < size; ++row) {
      batch.log_factors.push_back(feasible[row] ? -energies[row] / scaled_.temperature : log_zero);
    }
    visit(batch);
    progress.advance(size);
  }
}

void check_feasible(const model::Network& network, double log_sum) {
  if (log_sum != log_zero) return;
  fail("no state of `{}` meets every `require` with the values given, so there is no distribution", network.name);
}

}  // namespace nnp::inference
