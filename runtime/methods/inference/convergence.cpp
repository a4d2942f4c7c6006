#include "runtime/methods/inference/convergence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "runtime/base/interrupt.h"

namespace nnp::inference {
namespace {

// Up to these many values are kept as they are. Those that must be sorted into ranks cost the most.
constexpr std::size_t most_kept_bits = 1 << 18;
constexpr std::size_t most_kept_numbers = 1 << 16;
constexpr std::size_t max_sums = 1 << 23;
// Of all the chains together.
constexpr std::size_t least_blocks = 64;
constexpr std::size_t most_blocks = 2048;

// Without these least variances, one short visit to a rare state by one chain would count as disagreement.
constexpr double feature_floor = 1e-3;
constexpr double energy_floor = 1e-2;
// Energies are rounded to this, or their ranks would tell chains apart by their rounding errors.
constexpr double energy_step = 0x1p-24;

std::size_t blocks_per_chain(std::size_t statistics, std::size_t chains, std::size_t records, std::size_t most_kept) {
  if (statistics * chains * records <= most_kept) return records;
  // Blocks of 16 records or more cost little beside adding the records up.
  const std::size_t in_all =
      std::clamp(std::min(max_sums / statistics, chains * records / 16), least_blocks, most_blocks);
  const std::size_t per_half = std::min(in_all / chains, records / 2) / 2;
  if (per_half < least_summed_records) return 2;
  // As many as fit, so that little is left out.
  const std::size_t length = (records / 2 + per_half - 1) / per_half;
  return records / 2 / length * 2;
}

}  // namespace

Monitor::Blocks::Blocks(std::size_t statistics, std::size_t chains, std::size_t records, std::size_t per_chain)
    : chains_(chains),
      per_chain_(per_chain),
      length_(records / per_chain),
      skipped_(records % per_chain),
      sums_(chains * per_chain * statistics),
      squares_(statistics) {}

void Monitor::Blocks::add(std::size_t chain, std::size_t record, std::span<const double> statistics) {
  if (record < skipped_) return;
  if (origins_.empty()) origins_.assign(statistics.begin(), statistics.end());
  double* sums = sums_.data() + (chain * per_chain_ + (record - skipped_) / length_) * statistics.size();
  for (std::size_t statistic = 0; statistic < statistics.size(); ++statistic) {
    const double value = statistics[statistic] - origins_[statistic];
    sums[statistic] += value;
    squares_[statistic] += value * value;
  }
}

Agreement Monitor::Blocks::judge(std::size_t statistic, double least_variance) const {
  std::vector<double> sums(chains_ * per_chain_);
  for (std::size_t block = 0; block < sums.size(); ++block) sums[block] = sums_[block * squares_.size() + statistic];
  if (length_ == 1) return agreement_of({std::move(sums), chains_}, least_variance);
  return agreement_of_blocks({std::move(sums), 2 * chains_}, length_, squares_[statistic], least_variance);
}

Monitor::Monitor(const model::Network& network, double temperature, std::size_t chains, std::size_t records,
                 std::optional<Unit> pivot)
    : temperature_(temperature), pivot_(pivot), chains_(chains), records_(records) {
  if (records < least_judged_records) return;
  // Ranks change nothing for a feature of two values, and the means of many half chains show its size well enough.
  const std::size_t kept_bits = 2 * chains < least_blocks ? most_kept_bits : most_kept_bits / 8;
  const std::size_t kept = network.has_domain(Domain::gaussian) ? most_kept_numbers : kept_bits;
  const std::size_t blocks = blocks_per_chain(network.row_count(), chains, records, kept);
  const std::size_t stride = 1 + network.row_count() * chains * blocks / max_sums;
  for (Row row = 0; row < network.row_count(); row += stride) {
    const model::Group& group = network.group_of_row(row);
    const Unit unit = group.unit_of(row);
    watched_.push_back(
        {unit, group.domain == Domain::categorical ? group.values[row - group.first_row(unit)] : unknown});
  }
  watches_whole_state_ = stride == 1 && !network.has_domain(Domain::categorical);
  features_.emplace(watched_.size(), chains, records, blocks);
  energies_.emplace(1, chains, records, blocks_per_chain(1, chains, records, most_kept_numbers));
}

void Monitor::observe(std::span<const double> state, std::span<double> features) const {
  if (watches_whole_state_) {
    std::ranges::copy(state, features.begin());
  } else {
    std::ranges::transform(watched_, features.begin(), [&](const Watched& watched) {
      return std::isnan(watched.value) ? state[watched.unit]
                                       : static_cast<double>(state[watched.unit] == watched.value);
    });
  }
  if (pivot_ && state[*pivot_] < 0) std::ranges::transform(features, features.begin(), std::negate{});
}

void Monitor::add(const Array& states, const Array& energies) {
  if (!features_ || !energies_) return;
  const std::size_t count = states.shape()[1];
  std::vector<double> state(states.shape()[2]);
  std::vector<double> features(watched_.size());
  for (std::size_t chain = 0; chain < chains_; ++chain) {
    for (std::size_t record = 0; record < count; ++record) {
      check_interrupt();
      const std::size_t index = chain * count + record;
      states.copy_to(index * state.size(), state);
      observe(state, features);
      features_->add(chain, seen_ + record, features);
      energies_->add(chain, seen_ + record,
                     std::array{std::rint(energies[index] / temperature_ / energy_step) * energy_step});
    }
  }
  seen_ += count;
}

Convergence Monitor::convergence() const {
  if (!features_ || !energies_) return {};
  const Agreement energy = energies_->judge(0, energy_floor);
  Convergence worst{energy.rhat, std::min(energy.effective_size, static_cast<double>(chains_ * records_))};
  double worst_unit_rhat = 0;
  for (std::size_t statistic = 0; statistic < watched_.size(); ++statistic) {
    const Agreement one = features_->judge(statistic, feature_floor);
    worst.rhat = std::max(worst.rhat, one.rhat);
    worst.effective_size = std::min(worst.effective_size, one.effective_size);
    if (one.rhat <= worst_unit_rhat) continue;
    worst_unit_rhat = one.rhat;
    worst.worst_unit = watched_[statistic].unit;
  }
  return worst;
}

}  // namespace nnp::inference
