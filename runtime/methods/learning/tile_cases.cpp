#include "runtime/methods/learning/tile_cases.h"

#include <algorithm>
#include <numeric>

#include "runtime/base/wide.h"
#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

// With fewer, a network is quick to learn anyway, and keeps 64 bits.
constexpr double least_tiled_weights = 1500;

using LineVector [[gnu::aligned(64), gnu::may_alias]] = float __attribute__((vector_size(sizeof(Line))));

// The factors may be null, and then the scale stands for each.
NNP_WIDE void add_lines(const Line* lines, const std::uint32_t* starts, const std::uint16_t* indices,
                        const float* factors, float scale, std::span<Line> sums) {
  const auto* vectors = reinterpret_cast<const LineVector*>(lines);
  for (std::size_t list = 0; list < sums.size(); ++list) {
    LineVector sum{};
    const std::size_t end = starts[list + 1];
    if (factors == nullptr) {
      for (std::size_t entry = starts[list]; entry < end; ++entry) sum += vectors[indices[entry]];
      sum *= scale;
    } else {
      for (std::size_t entry = starts[list]; entry < end; ++entry) sum += factors[entry] * vectors[indices[entry]];
    }
    reinterpret_cast<LineVector&>(sums[list]) += sum;
  }
}

NNP_WIDE void add_up(const Line* lines, std::size_t count, Line& total) {
  LineVector sum{};
  for (std::size_t line = 0; line < count; ++line) sum += reinterpret_cast<const LineVector&>(lines[line]);
  reinterpret_cast<LineVector&>(total) += sum;
}

LineVector& vector_of(Line& line) { return reinterpret_cast<LineVector&>(line); }

}  // namespace

std::optional<lower::Tiling> tiling_to_learn_in(const model::Network& network) {
  double weights = 0;
  for_each_term(network, [&](std::span<const model::Row>, double) { weights += network.is_directed() ? 1 : 2; });
  // The lines are summed in 32 bits.
  const bool is_moderate = largest_magnitude_of(parameters_of(network)) < 1e3;
  if (!network.is_pairwise() || weights < least_tiled_weights || !is_moderate) return std::nullopt;
  return lower::tiling_of(network, weights);
}

std::vector<TileCases> TileCases::of(std::span<const inference::UnitInfo> units, const Array& states,
                                     std::size_t size) {
  const std::size_t count = states.size() / units.size();
  std::vector<TileCases> blocks;
  for (std::size_t first = 0; first < count; first += size)
    blocks.push_back({units, states, first, std::min(size, count - first)});
  return blocks;
}

void TileCases::Lists::add(std::span<const Line> lines, std::size_t first, std::span<Line> sums) const {
  add_lines(lines.data(), &starts[first], indices.data(), factors.empty() ? nullptr : factors.data(), scale, sums);
}

TileCases::Lists TileCases::Lists::transposed(std::size_t count) const {
  Lists other{std::vector<std::uint32_t>(count + 1), indices, factors, scale};
  for (const std::uint16_t index : indices) ++other.starts[index + 1];
  std::partial_sum(other.starts.begin(), other.starts.end(), other.starts.begin());
  std::vector<std::uint32_t> next = other.starts;
  for (std::size_t list = 0; list + 1 < starts.size(); ++list) {
    for (std::size_t entry = starts[list]; entry < starts[list + 1]; ++entry) {
      const std::uint32_t place = next[indices[entry]]++;
      other.indices[place] = list;
      if (!factors.empty()) other.factors[place] = factors[entry];
    }
  }
  return other;
}

TileCases::TileCases(std::span<const inference::UnitInfo> units, const Array& states, std::size_t first,
                     std::size_t count) {
  for (const inference::UnitInfo& unit : units) {
    if (unit.domain == model::Domain::spin) spins_.indices.push_back(unit.first_row);
  }
  spins_.starts.push_back(spins_.indices.size());
  spins_.scale = -1;

  auto& [starts, rows, factors, scale] = by_case_;
  rows.resize(count * units.size());
  factors.resize(rows.size());
  std::vector<double> state(units.size());
  std::size_t entry = 0;
  for (std::size_t item = 0; item < count; ++item) {
    states.copy_to((first + item) * state.size(), state);
    for (std::size_t unit = 0; unit < state.size(); ++unit) {
      const inference::UnitInfo& info = units[unit];
      rows[entry] = info.first_row + (info.is_categorical() ? place_of(info, state[unit]) : 0);
      factors[entry] = info.is_categorical() ? 1 : static_cast<float>(state[unit] - info.values.front());
      entry += factors[entry] != 0 ? 1 : 0;
    }
    starts.push_back(entry);
  }
  rows.resize(entry);
  factors.resize(entry);
  if (entry > 0 && std::equal(factors.begin() + 1, factors.end(), factors.begin())) {
    scale = factors.front();
    factors = std::vector<float>();
  }
  by_row_ = by_case_.transposed(units.back().end_row());
}

void TileCases::find_fields(std::span<const Line> tile, std::size_t first, std::span<Line> fields) const {
  Line of_none = tile.back();
  spins_.add(tile, 0, {&of_none, 1});
  std::ranges::fill(fields, of_none);
  by_case_.add(tile, first, fields);
}

void TileCases::find_features(const lower::Tiling& tiling, std::size_t tile, std::span<const float> shares,
                              std::span<Line> features) const {
  const auto first = static_cast<std::size_t>(std::ranges::lower_bound(tiling.slot_of_row, tile * lower::tile_width) -
                                              tiling.slot_of_row.begin());
  std::ranges::fill(features.first(size()), Line{});
  for (std::size_t row = first; row < tiling.bias_line() && tiling.slot_of_row[row] / lower::tile_width == tile;
       ++row) {
    const bool is_spin = std::ranges::binary_search(spins_.indices, row);
    for (std::size_t item = 0; is_spin && item < size(); ++item) features[item][row - first] = -shares[item];
    for (std::size_t entry = by_row_.starts[row]; entry < by_row_.starts[row + 1]; ++entry)
      features[by_row_.indices[entry]][row - first] += shares[by_row_.indices[entry]] * by_row_.factor(entry);
  }
}

void TileCases::add_products(std::span<const Line> of_cases, std::span<Line> tile) const {
  by_row_.add(of_cases, 0, tile.first(tile.size() - 1));
  Line total{};
  add_up(of_cases.data(), size(), total);
  vector_of(tile.back()) += vector_of(total);
  for (const std::uint16_t row : spins_.indices) vector_of(tile[row]) -= vector_of(total);
}

void TileCases::add_features(std::span<const float> shares, std::span<float> rows) const {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t entry = by_row_.starts[row]; entry < by_row_.starts[row + 1]; ++entry)
      rows[row] += shares[by_row_.indices[entry]] * by_row_.factor(entry);
  }
  const float total = std::accumulate(shares.begin(), shares.begin() + static_cast<std::ptrdiff_t>(size()), 0.0F);
  for (const std::uint16_t row : spins_.indices) rows[row] -= total;
}

}  // namespace nnp::learning
