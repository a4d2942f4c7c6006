#include "runtime/methods/learning/start.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/parameters.h"

namespace nnp::learning {
namespace {

using model::Domain;
using model::Group;
using model::Network;
using model::Row;

// The deviation of a random weight is this over the root of its two ends' connections, so fields start small.
constexpr double random_field = 0.5;

struct RowFacts {
  double mean = 0;
  std::uint32_t connections = 0;
  bool hidden = false;
  bool spin = false;
  bool has_weight = false;
  std::uint64_t signature = 0;  // the same for hidden rows that nothing tells apart
  bool symmetric = false;
};

double even_mean(const Group& group) {
  if (group.domain == Domain::categorical) return 1.0 / group.rows_per_unit();
  return group.domain == Domain::binary ? 0.5 : 0;
}

// Over the known values and one evenly spread value more, which keeps the bias of a constant column finite.
void find_visible_means(const Network& network, const Array& data, const RowWeights& weights,
                        std::span<RowFacts> rows) {
  const std::vector<DataGroup> groups = data_groups(network);
  std::vector<double> values(data.shape()[1]);
  std::vector<double> counts(values.size(), 1);
  std::vector<double> sums(rows.size());
  for (std::size_t first = 0; first < data.size(); first += values.size()) {
    check_interrupt();
    data.copy_to(first, values);
    const double weight = weights[first / values.size()];
    for (const auto& [group, column] : groups) {
      double* sum = &sums[group.rows.begin];
      const std::span<const double> own = std::span(values).subspan(column, group.units.size());
      for (std::size_t unit = 0; unit < own.size(); ++unit) counts[column + unit] += std::isnan(own[unit]) ? 0 : weight;
      if (group.domain != Domain::categorical) {
        for (const double held : own) *sum++ += std::isnan(held) ? 0 : weight * held;
        continue;
      }
      for (const double held : own) {
        for (const double value : group.values) *sum++ += held == value ? weight : 0;
      }
    }
  }
  for (const auto& [group, column] : groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      rows[row].mean = (sums[row] + even_mean(group)) / counts[column + group.unit_of(row) - group.units.begin];
    }
  }
}

std::vector<RowFacts> study(const Network& network) {
  std::vector<RowFacts> rows;
  for (const Group& group : network.groups) {
    rows.resize(
        group.rows.end,
        {.mean = even_mean(group), .hidden = group.role == model::Role::hidden, .spin = group.domain == Domain::spin});
  }
  model::for_each_connection(network, [&](Row from, Row to, double weight) {
    for (const auto& [row, other] : {std::pair{from, to}, {to, from}}) {
      ++rows[row].connections;
      if (weight == 0) continue;
      rows[row].has_weight = true;
      rows[row].signature += derive_seed(std::bit_cast<std::uint64_t>(weight), rows[other].hidden ? 0 : other + 1);
    }
  });
  std::unordered_map<std::uint64_t, int> alike;
  for (const RowFacts& row : rows) alike[row.signature] += row.hidden ? 1 : 0;
  for (RowFacts& row : rows) row.symmetric = row.hidden && (!row.has_weight || alike[row.signature] > 1);
  return rows;
}

double bias_for(Domain domain, double mean) {
  if (domain == Domain::binary) return std::log(mean / (1 - mean));
  if (domain == Domain::spin) return std::atanh(mean);
  return domain == Domain::categorical ? std::log(mean) : mean;
}

void fit_visible_biases(Network& network, std::span<const RowFacts> rows) {
  for (const DataGroup& covered : data_groups(network)) {
    const Group& group = covered.group;
    for (Row first = group.rows.begin; first < group.rows.end; first += group.rows_per_unit()) {
      const Row end = first + group.rows_per_unit();
      bool blank = true;
      for (Row row = first; row < end; ++row) blank = blank && !rows[row].has_weight && network.biases[row] == 0;
      for (Row row = first; blank && row < end; ++row) network.biases[row] = bias_for(group.domain, rows[row].mean);
    }
  }
}

void break_symmetry(Network& network, std::span<const RowFacts> rows, std::uint64_t seed) {
  Random random(seed);
  std::vector<double> parameters = parameters_of(network);
  std::size_t index = network.row_count();
  model::for_each_connection(network, [&](Row from, Row to, double) {
    double& weight = parameters[index++];
    if (!rows[from].symmetric && !rows[to].symmetric) return;
    const double scale = (rows[from].spin ? 2 : 1) * (rows[to].spin ? 2 : 1);
    const double change =
        random.normal() * random_field / scale / std::sqrt(rows[from].connections + rows[to].connections);
    weight += change;
    // The mean fields stay as they were.
    parameters[from] -= change * rows[to].mean;
    parameters[to] -= change * rows[from].mean;
  });
  set_parameters(network, parameters);
}

}  // namespace

Network starting_network(Network network, const Array& data, const RowWeights& weights, std::uint64_t seed) {
  std::vector<RowFacts> rows = study(network);
  find_visible_means(network, data, weights, rows);
  fit_visible_biases(network, rows);
  break_symmetry(network, rows, seed);
  return network;
}

bool starts_at_random(const Network& network) {
  return std::ranges::any_of(study(network), [](const RowFacts& row) { return row.symmetric && row.connections > 0; });
}

}  // namespace nnp::learning
