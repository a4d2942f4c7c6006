#include "compiler/lower/sampling/layouts/byte_gains.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using kernel::Element;
using model::Unit;

// Hubs are summed in wide lanes, at several times the cost.
constexpr double most_links_of_hubs = 0.1;

// With the weights and biases rounded to that step.
ByteGains gains_in(const SamplingSpec& spec, double step) {
  const model::Adjacency& adjacency = spec.adjacency();
  const std::vector<int> off = off_values_of<int>(spec.network);
  const auto whole = [&](double number) { return static_cast<std::int64_t>(model::nearest_whole(number / step)); };
  ByteGains gains{.bases = std::vector<std::int64_t>(off.size()), .reaches = std::vector<std::int64_t>(off.size())};
  std::vector<ByteGains::Link> links(adjacency.neighbours.size());
  std::int64_t common = 0;
  for (Unit unit = 0; unit < off.size(); ++unit) {
    spec.poll();
    const int span = 1 - off[unit];
    std::int64_t& base = gains.bases[unit] = span * whole(spec.network.biases[unit]);
    for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
      const Unit neighbour = adjacency.neighbours[entry];
      const std::int64_t weight = span * whole(adjacency.weights[entry]);
      base += weight * off[neighbour];
      links[entry] = {neighbour, weight * (1 - off[neighbour])};
      if (common == 0 || links[entry].change % common != 0) common = std::gcd(common, links[entry].change);
    }
    common = std::gcd(common, base);
  }

  common = std::max<std::int64_t>(common, 1);
  gains.quantum = step * static_cast<double>(common);
  for (Unit unit = 0; unit < off.size(); ++unit) {
    const std::span own = std::span(links).subspan(adjacency.starts[unit], adjacency.degree(unit));
    std::int64_t lowest = gains.bases[unit] /= common;
    std::int64_t highest = lowest;
    for (ByteGains::Link& link : own) (link.change < 0 ? lowest : highest) += link.change /= common;
    gains.reaches[unit] = std::max(-lowest, highest);
    gains.links.push_back(own);
  }
  return gains;
}

std::int64_t farthest_of(const ByteGains& gains) { return gains.reaches.empty() ? 0 : std::ranges::max(gains.reaches); }

bool search_suits_bytes(const ByteGains& gains, double coldest) {
  double links_of_hubs = 0;
  for (Unit unit = 0; unit < gains.bases.size(); ++unit) {
    if (gains.is_hub(unit)) links_of_hubs += static_cast<double>(gains.links[unit].size() + 1);
  }
  // A hub's gain is cut to a byte, which must be far above the temperatures.
  return links_of_hubs <= most_links_of_hubs * static_cast<double>(gains.links.items().size()) &&
         (links_of_hubs == 0 || coldest <= 2 * gains.quantum);
}

// In 16 bits if that rounds a field by less than the coldest temperature, and else in 32. The units are spins.
ByteGains rounded_gains(const SamplingSpec& spec, double coldest) {
  const model::Adjacency& adjacency = spec.adjacency();
  double farthest = 0;
  double highest_degree = 0;
  for (Unit unit = 0; unit < spec.network.unit_count(); ++unit) {
    double reach = std::abs(spec.network.biases[unit]);
    for (const double weight : std::span(adjacency.weights).subspan(adjacency.starts[unit], adjacency.degree(unit))) {
      reach += std::abs(weight);
    }
    farthest = std::max(farthest, reach);
    highest_degree = std::max<double>(highest_degree, adjacency.degree(unit));
  }
  // Each weight may round up by half a step.
  const auto step_for = [&](double largest) { return farthest / (largest - highest_degree - 1); };
  const bool fits = highest_degree < 0.5 * INT16_MAX && step_for(INT16_MAX) * std::sqrt(1 + spec.mean_degree) < coldest;
  ByteGains gains = gains_in(spec, std::max(step_for(fits ? INT16_MAX : INT32_MAX), 0x1p-1070));
  gains.element = fits ? Element::i16 : Element::i32;
  return gains;
}

}  // namespace

std::optional<ByteGains> find_byte_gains(const SamplingSpec& spec) {
  const std::optional<double>& coldest = spec.plan.search;
  if (spec.step) {
    ByteGains gains = gains_in(spec, spec.step->step);
    if (!coldest) return farthest_of(gains) <= INT8_MAX ? std::optional(std::move(gains)) : std::nullopt;
    if (farthest_of(gains) <= INT16_MAX) {
      if (!search_suits_bytes(gains, *coldest)) gains.element = Element::i16;
      return gains;
    }
  }
  return coldest ? std::optional(rounded_gains(spec, *coldest)) : std::nullopt;
}

std::vector<Unit> sweep_order(const ByteGains& gains, bool is_search) {
  std::vector<Unit> units(gains.bases.size());
  std::iota(units.begin(), units.end(), 0);
  std::vector<std::uint32_t> levels(units.size());
  for (const Unit unit : units) {
    levels[unit] = gains.is_hub(unit) ? 1 : 0;
    if (is_search) continue;
    for (const ByteGains::Link& link : gains.links[unit]) {
      if (link.neighbour < unit) levels[unit] = std::max(levels[unit], levels[link.neighbour] + 1);
    }
  }
  // Taking even units before odd ones keeps a unit from waiting for the neighbour just before it.
  std::ranges::stable_sort(units, {},
                           [&](Unit unit) { return std::tuple(levels[unit], gains.links[unit].size(), unit % 2); });
  return units;
}

}  // namespace nnp::lower
