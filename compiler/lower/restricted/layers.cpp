#include "compiler/lower/restricted/layers.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Domain;
using model::Group;
using model::Row;
using model::Unit;

// A matrix of up to this many cells is cheap however few of them are connections.
constexpr double small_matrix = 1 << 16;
constexpr double least_density = 1.0 / 32;

// Sets of units, in each of which the sides are fixed relative to one another.
class Parities {
 public:
  explicit Parities(std::size_t units) : parents_(units), differs_(units) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The unit that stands for the set, and whether this one is on the other side from it.
  std::pair<Unit, bool> find(Unit unit) {
    bool differs = false;
    for (; parents_[unit] != unit; unit = parents_[unit]) {
      const Unit parent = parents_[unit];
      differs_[unit] ^= differs_[parent];
      parents_[unit] = parents_[parent];
      differs ^= differs_[unit] != 0;
    }
    return {unit, differs};
  }

  // Puts the units on opposite sides, unless they are on one side already.
  bool oppose(Unit first, Unit second) {
    const auto [kept, first_differs] = find(first);
    const auto [joined, second_differs] = find(second);
    if (kept == joined) return first_differs != second_differs;
    parents_[joined] = kept;
    differs_[joined] = first_differs == second_differs;
    return true;
  }

 private:
  std::vector<Unit> parents_;
  std::vector<std::uint8_t> differs_;  // from the parent
};

bool is_hidden(const Group& group) { return group.role == model::Role::hidden; }

// The first visible unit of each set is even, and failing that its first unit is odd.
std::vector<Part> parts_of(const model::Network& network, Parities& parities) {
  std::vector<std::optional<bool>> root_is_odd(network.unit_count());
  for (const bool hidden : {false, true}) {
    for (const Group& group : network.groups) {
      for (Unit unit = group.units.begin; is_hidden(group) == hidden && unit < group.units.end; ++unit) {
        const auto [root, differs] = parities.find(unit);
        if (!root_is_odd[root]) root_is_odd[root] = differs != hidden;
      }
    }
  }
  std::vector<Part> parts;
  std::size_t column = 0;
  for (const Group& group : network.groups) {
    for (Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      const auto [root, differs] = parities.find(unit);
      const bool is_odd = *root_is_odd[root] != differs;
      if (unit == group.units.begin || parts.back().is_odd != is_odd) {
        const Row row = group.first_row(unit);
        parts.push_back(
            {{.role = group.role, .domain = group.domain, .values = group.values, .units = {unit}, .rows = {row}},
             is_odd,
             column});
      }
      parts.back().group.units.end = unit + 1;
      parts.back().group.rows.end = group.first_row(unit + 1);
      column += is_hidden(group) ? 0 : 1;
    }
  }
  return parts;
}

Layer layer_of(std::span<const Part> parts, bool is_odd, std::vector<std::uint32_t>& slot_of_row) {
  Layer layer;
  const auto pad = [&](std::size_t multiple) {
    layer.rows.resize((layer.width() + multiple - 1) / multiple * multiple, no_row);
    layer.scales.resize(layer.width());
    layer.is_given.resize(layer.width(), 1);
  };
  const auto append = [&](std::initializer_list<Domain> domains) {
    for (const Part& part : parts) {
      const Group& group = part.group;
      if (part.is_odd != is_odd || std::ranges::find(domains, group.domain) == domains.end()) continue;
      for (Row row = group.rows.begin; row < group.rows.end; ++row) {
        slot_of_row[row] = layer.width();
        layer.rows.push_back(row);
        layer.scales.push_back(group.domain == Domain::spin ? 2 : 1);
        layer.is_given.push_back(is_hidden(group) ? 0 : 1);
        if (group.domain == Domain::categorical && (row + 1 - group.rows.begin) % group.rows_per_unit() == 0) {
          layer.category_starts.push_back(layer.width());
        }
      }
    }
    pad(tile_lanes);
    return static_cast<std::uint32_t>(layer.width());
  };
  layer.gaussian_begin = append({Domain::binary, Domain::spin});
  layer.categorical_begin = append({Domain::gaussian});
  layer.category_starts = {layer.categorical_begin};
  append({Domain::categorical});
  if (is_odd && layer.width() > tile_lanes) pad(2 * tile_lanes);  // training updates two tiles at a time
  return layer;
}

}  // namespace

bool Layers::is_restricted() const {
  return std::ranges::all_of(parts, [](const Part& part) { return part.is_odd == is_hidden(part.group); });
}

bool Layers::is_dense() const {
  const auto odd_rows = static_cast<double>(std::count(is_odd.begin(), is_odd.end(), true));
  const double cells = odd_rows * (static_cast<double>(is_odd.size()) - odd_rows);
  return cells <= small_matrix || static_cast<double>(connections) >= least_density * cells;
}

void Layers::encode_row(std::span<const double> row, Sides<float> values) const {
  for (const auto& [group, on_odd_side, column] : parts) {
    if (!is_hidden(group)) encode_units(group, row.subspan(column, group.units.size()), from(group.rows.begin, values));
  }
}

void Layers::hold_visible(Sides<std::uint8_t> held) const {
  std::ranges::copy(even.is_given, held.even.begin());
  std::ranges::copy(odd.is_given, held.odd.begin());
}

std::optional<Layers> layers_of(const model::Network& network) {
  if (std::ranges::none_of(network.groups, is_hidden)) return std::nullopt;
  std::vector<Unit> unit_of_row;
  for (const Group& group : network.groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) unit_of_row.push_back(group.unit_of(row));
  }
  Layers layers;
  Parities parities(network.unit_count());
  bool has_two_sides = true;
  const auto oppose = [&](Row from, Row to) {
    has_two_sides = has_two_sides && parities.oppose(unit_of_row[from], unit_of_row[to]);
  };
  if (std::ranges::all_of(network.blocks, [](const model::DenseBlock& block) { return block.connected.empty(); })) {
    // The first row and column of a full block settle all its sides.
    for (const model::DenseBlock& block : network.blocks) {
      for (Row row = block.rows.begin; row < block.rows.end; ++row) oppose(row, block.columns.begin);
      for (Row row = block.columns.begin; row < block.columns.end; ++row) oppose(block.rows.begin, row);
      layers.connections += block.weights.size();
    }
    for (const model::Edge& edge : network.edges) oppose(edge.from, edge.to);
    layers.connections += network.edges.size();
  } else {
    model::for_each_connection(network, [&](Row from, Row to, double) { oppose(from, to), ++layers.connections; });
  }
  if (!has_two_sides || layers.connections == 0) return std::nullopt;
  layers.parts = parts_of(network, parities);
  for (const Part& part : layers.parts) layers.is_odd.resize(part.group.rows.end, part.is_odd);
  layers.slot_of_row.resize(network.row_count());
  layers.even = layer_of(layers.parts, false, layers.slot_of_row);
  layers.odd = layer_of(layers.parts, true, layers.slot_of_row);
  return layers;
}

Floats slot_biases(const Layer& layer, std::span<const double> biases) {
  Floats slots(layer.width());
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if (layer.rows[slot] != no_row) slots[slot] = static_cast<float>(layer.scales[slot] * biases[layer.rows[slot]]);
  }
  return slots;
}

LayerWeights layer_weights(const model::Network& network, const Layers& layers) {
  const Layer& even = layers.even;
  const Layer& odd = layers.odd;
  LayerWeights weights;
  weights.up.resize(odd.width() / tile_lanes * even.tile_size());
  weights.down.resize(even.width() / tile_lanes * odd.tile_size());
  std::vector<double> biases = network.biases;
  layers.for_each_connection(network, [&](std::size_t e, std::size_t o, double weight) {
    const auto scaled = static_cast<float>(weight * even.scales[e] * odd.scales[o]);
    weights.up[even.cell(e, o)] = scaled;
    weights.down[odd.cell(o, e)] = scaled;
    if (even.is_spin(e)) biases[odd.rows[o]] -= weight;
    if (odd.is_spin(o)) biases[even.rows[e]] -= weight;
  });
  weights.even_biases = slot_biases(even, biases);
  weights.odd_biases = slot_biases(odd, biases);
  return weights;
}

std::vector<double> layer_parameters(const model::Network& network, const Layers& layers, const LayerWeights& weights) {
  const Layer& even = layers.even;
  const Layer& odd = layers.odd;
  std::vector<double> parameters(network.row_count());
  for (Row row = 0; row < network.row_count(); ++row) {
    const std::size_t slot = layers.slot_of_row[row];
    parameters[row] = layers.is_odd[row] ? weights.odd_biases[slot] / odd.scales[slot]
                                         : weights.even_biases[slot] / even.scales[slot];
  }
  layers.for_each_connection(network, [&](std::size_t e, std::size_t o, double) {
    const double weight = weights.up[even.cell(e, o)] / (even.scales[e] * odd.scales[o]);
    parameters.push_back(weight);
    if (even.is_spin(e)) parameters[odd.rows[o]] += weight;
    if (odd.is_spin(o)) parameters[even.rows[e]] += weight;
  });
  return parameters;
}

double ground_energy(const model::Network& network) {
  const std::vector<double> off = off_values_of(network);
  double energy = 0;
  for (Row row = 0; row < network.row_count(); ++row) energy -= network.biases[row] * off[row];
  for_each_connection(network, [&](Row from, Row to, double weight) { energy -= weight * off[from] * off[to]; });
  return energy;
}

void encode_units(const Group& group, std::span<const double> units, std::span<float> slots) {
  if (group.domain != Domain::categorical) {
    const float half = group.domain == Domain::spin ? 0.5F : 0;
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
      slots[unit] = static_cast<float>(units[unit]) * (1 - half) + half;
    }
    return;
  }
  auto slot = slots.begin();
  for (const double held : units) {
    for (const double value : group.values) *slot++ = held == value ? 1 : 0;
  }
}

double decode_unit(const Group& group, std::size_t unit, std::span<const float> slots) {
  if (group.domain == Domain::spin) return 2 * slots[unit] - 1;
  if (group.domain != Domain::categorical) return slots[unit];
  const std::span<const float> own = slots.subspan(unit * group.values.size(), group.values.size());
  return group.values[std::ranges::max_element(own) - own.begin()];
}

}  // namespace nnp::lower
