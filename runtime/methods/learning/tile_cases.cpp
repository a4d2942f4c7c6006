#include "runtime/methods/learning/tile_cases.h"

#include <algorithm>
#include <numeric>

#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/parameters.h"
#include "runtime/methods/learning/wide.h"

namespace nnp::learning {
namespace {

// With fewer, a network is quick to learn anyway, and keeps 64 bits.
constexpr double least_tiled_weights = 1500;

using LineVector = float __attribute__((vector_size(sizeof(Line)), aligned(64), may_alias));

// For each list, adds the lines that it names. The factors may be null.
NNP_WIDE void add_lines(const Line* lines, std::span<const std::uint32_t> starts, const std::uint16_t* indices,
                        const float* factors, Line* sums) {
  const auto* vectors = reinterpret_cast<const LineVector*>(lines);
  for (std::size_t list = 0; list + 1 < starts.size(); ++list) {
    LineVector sum = reinterpret_cast<LineVector&>(sums[list]);
    const std::size_t end = starts[list + 1];
    if (factors == nullptr) {
      for (std::size_t entry = starts[list]; entry < end; ++entry) sum += vectors[indices[entry]];
    } else {
      for (std::size_t entry = starts[list]; entry < end; ++entry) sum += factors[entry] * vectors[indices[entry]];
    }
    reinterpret_cast<LineVector&>(sums[list]) = sum;
  }
}

const float* or_null(const std::vector<float>& factors) { return factors.empty() ? nullptr : factors.data(); }

}  // namespace

std::optional<lower::Tiling> tiling_to_learn_in(const model::Network& network) {
  double weights = 0;
  for_each_term(network, [&](std::span<const model::Row>, double) { weights += network.is_directed() ? 1 : 2; });
  // The lines are summed in 32 bits.
  const bool is_moderate = largest_magnitude_of(parameters_of(network)) < 1e3;
  if (!network.is_pairwise() || weights < least_tiled_weights || !is_moderate) return std::nullopt;
  return lower::tiling_of(network, weights);
}

std::vector<TileCases> TileCases::of(std::span<const inference::UnitInfo> units, const Array& states) {
  const std::size_t count = states.size() / units.size();
  std::vector<TileCases> blocks;
  for (std::size_t first = 0; first < count; first += most)
    blocks.push_back({units, states, first, std::min(most, count - first)});
  return blocks;
}

TileCases::TileCases(std::span<const inference::UnitInfo> units, const Array& states, std::size_t first,
                     std::size_t count)
    : units_(units.size()), rows_(count * units_), starts_(units.back().end_row() + 2) {
  if (!std::ranges::all_of(units, &inference::UnitInfo::is_categorical)) factors_.resize(rows_.size(), 1);
  std::vector<double> state(units_);
  for (std::size_t item = 0, entry = 0; item < count; ++item) {
    states.copy_to((first + item) * units_, state);
    for (std::size_t unit = 0; unit < units_; ++unit, ++entry) {
      const bool is_categorical = units[unit].is_categorical();
      rows_[entry] = units[unit].first_row + (is_categorical ? place_of(units[unit], state[unit]) : 0);
      if (!is_categorical) factors_[entry] = static_cast<float>(state[unit]);
      starts_[rows_[entry] + 1] += is_categorical || factors_[entry] != 0 ? 1 : 0;
    }
  }
  starts_.back() = count;
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  cases_.resize(starts_.back());
  std::iota(cases_.end() - static_cast<std::ptrdiff_t>(count), cases_.end(), 0);
  if (!factors_.empty()) case_factors_.resize(cases_.size(), 1);
  std::vector<std::uint32_t> next = starts_;
  for (std::size_t item = 0, entry = 0; item < count; ++item) {
    for (const std::size_t end = entry + units_; entry < end; ++entry) {
      if (!factors_.empty() && factors_[entry] == 0) continue;
      const std::uint32_t place = next[rows_[entry]]++;
      cases_[place] = item;
      if (!factors_.empty()) case_factors_[place] = factors_[entry];
    }
  }
}

Line TileCases::fields(std::size_t item, std::span<const Line> tile) const {
  Line sum = tile.back();
  const std::array bounds{static_cast<std::uint32_t>(item * units_), static_cast<std::uint32_t>((item + 1) * units_)};
  add_lines(tile.data(), bounds, rows_.data(), or_null(factors_), &sum);
  return sum;
}

Line TileCases::features(std::size_t item, const lower::Tiling& tiling, std::size_t tile, float share) const {
  Line line{};
  for (model::Unit unit = tiling.first_units[tile]; unit < tiling.first_units[tile + 1]; ++unit) {
    const std::size_t entry = item * units_ + unit;
    line[tiling.slot_of_row[rows_[entry]] % lower::tile_width] = factors_.empty() ? share : share * factors_[entry];
  }
  return line;
}

void TileCases::add_products(std::span<const Line> of_cases, std::span<Line> tile) const {
  add_lines(of_cases.data(), starts_, cases_.data(), or_null(case_factors_), tile.data());
}

void TileCases::add_features(std::span<const float> shares, std::span<float> rows) const {
  for (std::size_t item = 0, entry = 0; item < size(); ++item) {
    for (const std::size_t end = entry + units_; entry < end; ++entry)
      rows[rows_[entry]] += factors_.empty() ? shares[item] : shares[item] * factors_[entry];
  }
}

}  // namespace nnp::learning
