#include "runtime/methods/inference/convergence.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr std::size_t min_records = 4;
constexpr std::size_t wanted_segments = 64;  // in all
constexpr std::size_t max_sums = 1 << 23;

// These are added to each variance. Without them, one short visit to a rare state by one chain would count as
// disagreement, and a unit that never moves would have no R-hat.
constexpr double feature_floor = 1e-3;
constexpr double energy_floor = 1e-2;

// The means of each `size` values in turn.
std::vector<double> group_means(std::span<const double> values, std::size_t size) {
  std::vector<double> means(values.size() / size);
  for (std::size_t group = 0; group < means.size(); ++group) means[group] = mean(values.subspan(group * size, size));
  return means;
}

}  // namespace

Monitor::Monitor(const model::Network& network, double temperature, std::size_t chains, std::size_t records,
                 std::optional<Unit> pivot)
    : temperature_(temperature),
      pivot_(pivot),
      chains_(chains),
      records_(records),
      segments_(2 * std::max<std::size_t>(1, std::min(wanted_segments / 2 / chains, records / min_records))),
      length_(records / segments_) {
  if (records < min_records) return;
  const std::size_t stride = 1 + network.row_count() * chains * segments_ / max_sums;
  for (Row row = 0; row < network.row_count(); row += stride) {
    const model::Group& group = network.group_of_row(row);
    const Unit unit = group.unit_of(row);
    watched_.push_back(
        {unit, group.domain == Domain::categorical ? group.values[row - group.first_row(unit)] : unknown});
  }
  watches_whole_state_ = stride == 1 && !network.has_domain(Domain::categorical);
  squares_.resize(watched_.size() + 1);
  sums_.resize(chains * segments_ * squares_.size());
}

void Monitor::observe(std::span<const double> state, double energy, std::span<double> statistics) const {
  if (watches_whole_state_) {
    std::ranges::copy(state, statistics.begin());
  } else {
    std::ranges::transform(watched_, statistics.begin(), [&](const Watched& watched) {
      return std::isnan(watched.value) ? state[watched.unit]
                                       : static_cast<double>(state[watched.unit] == watched.value);
    });
  }
  if (pivot_ && state[*pivot_] < 0) std::ranges::transform(statistics, statistics.begin(), std::negate{});
  statistics.back() = energy / temperature_;
}

void Monitor::add(const Array& states, const Array& energies) {
  if (records_ < min_records) return;
  const std::size_t count = states.shape()[1];
  const std::size_t skipped = records_ - segments_ * length_;
  std::vector<double> state(states.shape()[2]);
  std::vector<double> statistics(squares_.size());
  for (std::size_t chain = 0; chain < chains_; ++chain) {
    for (std::size_t record = std::max(seen_, skipped); record < seen_ + count; ++record) {
      check_interrupt();
      const std::size_t index = chain * count + record - seen_;
      states.copy_to(index * state.size(), state);
      observe(state, energies[index], statistics);
      if (origins_.empty()) origins_ = statistics;
      double* sums = &sums_[(chain * segments_ + (record - skipped) / length_) * statistics.size()];
      for (std::size_t statistic = 0; statistic < statistics.size(); ++statistic) {
        const double value = statistics[statistic] - origins_[statistic];
        sums[statistic] += value;
        squares_[statistic] += value * value;
      }
    }
  }
  seen_ += count;
}

Convergence Monitor::judge(std::size_t statistic, double floor) const {
  std::vector<double> segments(chains_ * segments_);
  for (std::size_t index = 0; index < segments.size(); ++index) {
    segments[index] = sums_[index * squares_.size() + statistic] / length_;
  }
  const std::vector<double> halves = group_means(segments, segments_ / 2);
  const auto half_length = static_cast<double>(length_ * segments_) / 2;
  const double squares = squares_[statistic] - half_length * dot(halves.data(), halves.data(), halves.size());
  const double within = std::max(squares, 0.0) / (halves.size() * (half_length - 1)) + floor;
  const double between = variance(halves) + floor / half_length;
  const double total = within * (half_length - 1) / half_length + between;

  // The mean of independent draws would vary by `total` over their number.
  Convergence result{.rhat = std::sqrt(total / within)};
  const double draws = result.agrees() ? segments.size() * total / (variance(segments) + floor / length_)
                                       : halves.size() * total / between;
  result.effective_size = std::min(draws / (segments_ * length_), 1.0 * chains_) * records_;
  return result;
}

Convergence Monitor::convergence() const {
  if (records_ < min_records) return {};
  Convergence worst = judge(watched_.size(), energy_floor);
  double worst_unit_rhat = 0;
  for (std::size_t statistic = 0; statistic < watched_.size(); ++statistic) {
    const Convergence one = judge(statistic, feature_floor);
    worst.rhat = std::max(worst.rhat, one.rhat);
    worst.effective_size = std::min(worst.effective_size, one.effective_size);
    if (one.rhat <= worst_unit_rhat) continue;
    worst_unit_rhat = one.rhat;
    worst.worst_unit = watched_[statistic].unit;
  }
  return worst;
}

}  // namespace nnp::inference
