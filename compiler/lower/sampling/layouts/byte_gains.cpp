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

// A rough guess at how often a gain lies within its error of a change of mind. Strong weights may cancel, so the weak
// ones set the scale.
double share_in_doubt(std::span<const ByteGains::Link> links, std::int64_t error) {
  double inverses = 0;
  for (const ByteGains::Link& link : links) inverses += 1 / std::sqrt(static_cast<double>(std::abs(link.change) + 1));
  const double inverse = inverses / std::max<double>(links.size(), 1);
  return std::min(0.1 * static_cast<double>(error) * inverse * inverse, 1.0);
}

std::optional<ByteGains> bounded_gains(const SamplingSpec& spec) {
  const model::Adjacency& adjacency = spec.adjacency();
  const std::vector<double> off = off_values_of(spec.network);
  ByteGains gains{.element = Element::i16};
  std::vector<double> changes;
  std::vector<ByteGains::Link> links;
  for (Unit unit = 0; unit < off.size(); ++unit) {
    spec.poll();
    const std::span neighbours =
        std::span(adjacency.neighbours).subspan(adjacency.starts[unit], adjacency.degree(unit));
    double base = (1 - off[unit]) * spec.held(spec.network.biases[unit]);
    double swing = 0;
    double middle = base;
    changes.clear();
    for (const Unit neighbour : neighbours) {
      const double weight = (1 - off[unit]) * spec.held(adjacency.weights[adjacency.starts[unit] + changes.size()]);
      changes.push_back(weight * (1 - off[neighbour]));
      base += weight * off[neighbour];
      middle += weight * (1 + off[neighbour]) / 2;
      swing += std::abs(changes.back()) / 2;
    }
    const double reach = std::abs(middle) + swing;
    const double room = INT16_MAX - 2.0 - static_cast<double>(neighbours.size());
    const bool is_in_range = reach == 0 || (1e-100 < reach && reach < 1e100);
    if (room < 0.5 * INT16_MAX || !is_in_range) return std::nullopt;
    const bool is_exact = reach == 0 || (spec.step && 2 * reach <= room);
    const double scale = is_exact ? 2 * std::floor(room / std::max(2 * reach, 1.0)) : room / reach;

    // The base takes up half of what each change loses, so that the error is as likely to go either way.
    double error = 0;
    base *= scale;
    links.clear();
    for (const double change : changes) {
      const double rounded = 2 * model::nearest_whole(change * scale / 2);
      links.push_back({neighbours[links.size()], static_cast<std::int64_t>(rounded)});
      base += (change * scale - rounded) / 2;
      error += std::abs(change * scale - rounded) / 2;
    }
    error += std::abs(base - model::nearest_whole(base)) + 1e-6;
    gains.bases.push_back(static_cast<std::int64_t>(model::nearest_whole(base)));
    gains.roundings.push_back(
        {(spec.step ? spec.step->step : 1) / scale, is_exact ? 0 : static_cast<std::int64_t>(error) + 1});
    gains.share_in_doubt += share_in_doubt(links, gains.roundings.back().error) / static_cast<double>(off.size());
    links.resize((links.size() + links_at_once - 1) / links_at_once * links_at_once, {unit, 0});
    gains.links.push_back(links);
  }
  return gains;
}

}  // namespace

std::uint32_t repeated_in_word(std::int64_t number, Element element) {
  if (element == Element::i8) return static_cast<std::uint8_t>(number) * 0x01010101U;
  return element == Element::i16 ? static_cast<std::uint16_t>(number) * 0x00010001U
                                 : static_cast<std::uint32_t>(number);
}

kernel::Value spread_word(kernel::Value word, Element element, int lanes) {
  return bitcast(splat(word, lanes * static_cast<int>(size_of(element)) / 4), element);
}

std::optional<ByteGains> find_byte_gains(const SamplingSpec& spec) {
  const std::optional<double>& coldest = spec.plan.search;
  if (spec.step) {
    ByteGains gains = gains_in(spec, spec.step->step);
    if (!coldest && farthest_of(gains) <= INT8_MAX) return gains;
    if (coldest && farthest_of(gains) <= INT16_MAX) {
      if (!search_suits_bytes(gains, *coldest)) gains.element = Element::i16;
      return gains;
    }
  }
  return coldest ? rounded_gains(spec, *coldest) : bounded_gains(spec);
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

std::vector<std::int64_t> independent_runs(const ByteGains& gains, const std::vector<Unit>& order,
                                           std::size_t longest) {
  std::vector<std::int64_t> starts{0};
  std::vector<std::size_t> run_of(order.size());  // counting from 1
  for (std::size_t place = 0; place < order.size(); ++place) {
    const auto is_in_run = [&](const ByteGains::Link& link) { return run_of[link.neighbour] == starts.size(); };
    if (place - starts.back() == longest || std::ranges::any_of(gains.links[order[place]], is_in_run))
      starts.push_back(static_cast<std::int64_t>(place));
    run_of[order[place]] = starts.size();
  }
  starts.push_back(std::ssize(order));
  return starts;
}

}  // namespace nnp::lower
