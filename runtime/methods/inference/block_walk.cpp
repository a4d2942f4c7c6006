#include "runtime/methods/inference/block_walk.h"

#include <algorithm>
#include <cmath>

#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

// So far below the peak, a state is lost in rounding whatever its weight.
constexpr double negligible_log = -2 * PartTables::max_spread - 60;
// As many states of this share as a sum may have would not add up to its last bit.
constexpr double negligible_state_log = -64;

double choice_log(const UnitInfo& info, std::uint32_t choice, const double* fields) {
  return info.feature(choice) * fields[info.row(choice)];
}

std::ranges::minmax_result<double> choice_log_range(const UnitInfo& info, const double* fields) {
  std::ranges::minmax_result<double> range{-log_zero, log_zero};
  for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
    const double value = choice_log(info, choice, fields);
    range = {std::min(range.min, value), std::max(range.max, value)};
  }
  return range;
}

}  // namespace

BlockWalk::BlockWalk(const PartTables& tables, std::span<const double> fields, std::uint64_t first_block)
    : tables_(tables),
      choices_(tables.outer.size()),
      field_levels_((tables.outer.size() + 1) * tables.network_rows.size()),
      log_levels_(tables.outer.size() + 1),
      logs_(tables.width),
      weights_(tables.width) {
  std::ranges::transform(tables.network_rows, field_levels_.begin(), [&](Row row) { return fields[row]; });
  for (std::size_t level = choices_.size(); level-- > 0;) {
    choices_[level] = first_block % tables.outer[level].choice_count();
    first_block /= tables.outer[level].choice_count();
  }
  descend_from(0);
}

void BlockWalk::next() {
  for (std::size_t level = choices_.size(); level-- > 0;) {
    if (++choices_[level] < tables_.outer[level].choice_count()) return descend_from(level);
    choices_[level] = 0;
  }
}

// Each level is built afresh from the one above, so rounding does not build up along the walk.
void BlockWalk::descend_from(std::size_t level) {
  for (; level < choices_.size(); ++level) {
    const UnitInfo& info = tables_.outer[level];
    const std::uint32_t choice = choices_[level];
    double* below = fields_at(level + 1);
    log_levels_[level + 1] = log_levels_[level] + choice_log(info, choice, fields_at(level));
    std::copy(fields_at(level) + info.end_row(), below, below + info.end_row());
    add_weights(tables_.links, info.row(choice), info.feature(choice), below);
  }
}

bool BlockWalk::is_negligible_beside(double log_sum) {
  if (!has_logs_) return false;
  double bound = log_levels_.back() + tables_.base_peak;
  for (const UnitInfo& info : tables_.inner) bound += choice_log_range(info, fields()).max;
  for (std::size_t index = 0; index < tables_.summed.size(); ++index) {
    const UnitInfo& info = tables_.summed[index];
    if (info.is_gaussian()) {
      const double farthest = std::abs(fields()[info.first_row]) + tables_.reaches[index];
      bound += info.log_sum(&farthest, tables_.temperature);
    } else {
      const double spread = tables_.spreads[index];
      bound += choice_log_range(info, fields()).max +
               (spread <= PartTables::max_spread ? spread : tables_.reaches[index] + info.choice_count());
    }
  }
  return bound < log_sum + negligible_state_log;
}

double BlockWalk::weigh() {
  scale_ = log_levels_.back();
  if (has_logs_) std::ranges::fill(logs_, 0.0);
  has_logs_ = false;
  weigh_inner_units();
  for (std::size_t index = 0; index < tables_.summed.size(); ++index) {
    const double spread = tables_.spreads[index];
    if (spread > PartTables::max_spread) {
      add_logs_of(tables_.summed[index]);
      continue;
    }
    if (spread_ + spread > PartTables::max_spread) move_weights_to_logs();
    multiply_by(tables_.summed[index]);
    spread_ += spread;
  }
  if (has_logs_) move_logs_to_weights();
  return scale_;
}

void BlockWalk::weigh_inner_units() {
  spread_ = tables_.base_spread;
  for (const UnitInfo& info : tables_.inner) {
    const auto [lowest, peak] = choice_log_range(info, fields());
    spread_ += peak - lowest;
  }
  if (spread_ > PartTables::max_spread) {
    logs_ = tables_.base_logs;
    for (Row row = tables_.first_inner_row; row < tables_.first_summed_row; ++row) {
      add_scaled(logs_.data(), fields()[row], tables_.features(row), logs_.size());
    }
    std::ranges::fill(weights_, 1.0);
    spread_ = 0;
    has_logs_ = true;
    return;
  }
  scale_ += tables_.base_peak;
  double* weights = weights_.data();
  weights[0] = 1;
  std::size_t filled = 1;
  for (const UnitInfo& info : tables_.inner) {
    scale_ += share_out(info);
    for (std::uint32_t choice = info.choice_count(); choice-- > 1;) {
      const double share = shares_[choice];
      for (std::size_t state = 0; state < filled; ++state) weights[choice * filled + state] = share * weights[state];
    }
    const double first_share = shares_[0];
    for (std::size_t state = 0; state < filled; ++state) weights[state] *= first_share;
    filled *= info.choice_count();
  }
  for (std::size_t state = 0; state < filled; ++state) weights[state] *= tables_.base_factors[state];
}

void BlockWalk::multiply_by(const UnitInfo& info) {
  scale_ += share_out(info);
  const std::size_t width = tables_.width;
  if (info.choice_count() == 2) {
    const double off = shares_[0];
    const double on = shares_[1];
    const double* ratios = tables_.ratios(info.row(1));
    for (std::size_t state = 0; state < width; ++state) weights_[state] *= off + on * ratios[state];
    return;
  }
  scratch_.assign(width, shares_[0]);
  for (std::uint32_t choice = 1; choice < info.choice_count(); ++choice) {
    add_scaled(scratch_.data(), shares_[choice], tables_.ratios(info.row(choice)), width);
  }
  for (std::size_t state = 0; state < width; ++state) weights_[state] *= scratch_[state];
}

void BlockWalk::add_logs_of(const UnitInfo& info) {
  has_logs_ = true;
  const double temperature = tables_.temperature;
  if (!info.is_gaussian()) {
    for (std::size_t state = 0; state < logs_.size(); ++state) {
      logs_[state] += info.log_sum(fields_in(state, info), temperature);
    }
    return;
  }
  const double field = fields()[info.first_row];
  const double* pulls = tables_.pulls(info.first_row);
  scale_ += info.log_sum(&field, temperature);
  for (std::size_t state = 0; state < logs_.size(); ++state) {
    logs_[state] += temperature * pulls[state] * (field + pulls[state] / 2);
  }
}

void BlockWalk::move_weights_to_logs() {
  for (std::size_t state = 0; state < logs_.size(); ++state) logs_[state] += std::log(weights_[state]);
  std::ranges::fill(weights_, 1.0);
  spread_ = 0;
  has_logs_ = true;
}

void BlockWalk::move_logs_to_weights() {
  const double peak = std::ranges::max(logs_);
  scale_ += peak;
  for (std::size_t state = 0; state < logs_.size(); ++state) {
    const double below_peak = logs_[state] - peak;
    weights_[state] *= below_peak < negligible_log ? 0 : std::exp(below_peak);
  }
}

double BlockWalk::share_out(const UnitInfo& info) {
  const double peak = choice_log_range(info, fields()).max;
  shares_.resize(info.choice_count());
  for (std::uint32_t choice = 0; choice < info.choice_count(); ++choice) {
    const double below_peak = choice_log(info, choice, fields()) - peak;
    shares_[choice] = below_peak == 0 ? 1 : std::exp(below_peak);
  }
  return peak;
}

const double* BlockWalk::fields_in(std::size_t state, const UnitInfo& info) {
  shares_.resize(info.row_count());
  for (Row row = info.first_row; row < info.end_row(); ++row) {
    shares_[row - info.first_row] = fields()[row] + tables_.pulls(row)[state];
  }
  return shares_.data();
}

std::span<double> BlockWalk::expect(std::size_t summed_index) {
  const UnitInfo& info = tables_.summed[summed_index];
  const std::size_t width = tables_.width;
  scratch_.resize(info.row_count() * width);
  if (!info.is_categorical() && tables_.spreads[summed_index] <= PartTables::max_spread) {
    share_out(info);
    const double off = shares_[0];
    const double on = shares_[1];
    const double off_feature = info.feature(0);
    const double* ratios = tables_.ratios(info.first_row);
    for (std::size_t state = 0; state < width; ++state) {
      scratch_[state] = (off * off_feature + on * ratios[state]) / (off + on * ratios[state]);
    }
    return scratch_;
  }
  for (std::size_t state = 0; state < width; ++state) {
    const double* unit_fields = fields_in(state, info);
    info.expect(unit_fields, tables_.temperature, shares_.data());
    for (std::size_t row = 0; row < info.row_count(); ++row) scratch_[row * width + state] = shares_[row];
  }
  return scratch_;
}

}  // namespace nnp::inference
