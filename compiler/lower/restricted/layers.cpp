#include "compiler/lower/restricted/layers.h"

#include <algorithm>

#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Domain;
using model::Group;
using model::Row;

// A matrix of up to this many cells is cheap however few of them are connections.
constexpr double small_matrix = 1 << 16;
constexpr double least_density = 1.0 / 32;

bool is_hidden(const Group& group) { return group.role == model::Role::hidden; }

Layer layer_of(const model::Network& network, bool hidden, std::vector<std::uint32_t>& slot_of_row) {
  Layer layer;
  const auto pad = [&](std::size_t multiple) {
    layer.rows.resize((layer.width() + multiple - 1) / multiple * multiple, no_row);
    layer.scales.resize(layer.width());
  };
  const auto append = [&](std::initializer_list<Domain> domains) {
    for (const Group& group : network.groups) {
      if (is_hidden(group) != hidden || std::ranges::find(domains, group.domain) == domains.end()) continue;
      for (Row row = group.rows.begin; row < group.rows.end; ++row) {
        slot_of_row[row] = layer.width();
        layer.rows.push_back(row);
        layer.scales.push_back(group.domain == Domain::spin ? 2 : 1);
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
  if (hidden && layer.width() > tile_lanes) pad(2 * tile_lanes);  // training updates two tiles at a time
  return layer;
}

}  // namespace

bool has_dense_layers(const model::Network& network) {
  const std::vector<bool> hidden = hidden_rows(network);
  bool restricted = true;
  double connections = 0;
  model::for_each_connection(network, [&](Row from, Row to, double) {
    restricted = restricted && hidden[from] != hidden[to];
    ++connections;
  });
  const auto hidden_count = static_cast<double>(std::count(hidden.begin(), hidden.end(), true));
  const double cells = hidden_count * (network.row_count() - hidden_count);
  return restricted && connections > 0 && (cells <= small_matrix || connections >= least_density * cells);
}

Layers layers_of(const model::Network& network) {
  Layers layers;
  layers.is_hidden = hidden_rows(network);
  layers.slot_of_row.resize(network.row_count());
  layers.visible = layer_of(network, false, layers.slot_of_row);
  layers.hidden = layer_of(network, true, layers.slot_of_row);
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
  const Layer& visible = layers.visible;
  const Layer& hidden = layers.hidden;
  LayerWeights weights;
  weights.up.resize(hidden.width() / tile_lanes * visible.tile_size());
  weights.down.resize(visible.width() / tile_lanes * hidden.tile_size());
  std::vector<double> biases = network.biases;
  layers.for_each_connection(network, [&](std::size_t v, std::size_t h, double weight) {
    const auto scaled = static_cast<float>(weight * visible.scales[v] * hidden.scales[h]);
    weights.up[visible.cell(v, h)] = scaled;
    weights.down[hidden.cell(h, v)] = scaled;
    if (visible.is_spin(v)) biases[hidden.rows[h]] -= weight;
    if (hidden.is_spin(h)) biases[visible.rows[v]] -= weight;
  });
  weights.visible_biases = slot_biases(visible, biases);
  weights.hidden_biases = slot_biases(hidden, biases);
  return weights;
}

std::vector<double> layer_parameters(const model::Network& network, const Layers& layers, const LayerWeights& weights) {
  const Layer& visible = layers.visible;
  const Layer& hidden = layers.hidden;
  std::vector<double> parameters(network.row_count());
  for (Row row = 0; row < network.row_count(); ++row) {
    const std::size_t slot = layers.slot_of_row[row];
    parameters[row] = layers.is_hidden[row] ? weights.hidden_biases[slot] / hidden.scales[slot]
                                            : weights.visible_biases[slot] / visible.scales[slot];
  }
  layers.for_each_connection(network, [&](std::size_t v, std::size_t h, double) {
    const double weight = weights.up[visible.cell(v, h)] / (visible.scales[v] * hidden.scales[h]);
    parameters.push_back(weight);
    if (visible.is_spin(v)) parameters[hidden.rows[h]] += weight;
    if (hidden.is_spin(h)) parameters[visible.rows[v]] += weight;
  });
  return parameters;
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
