#include "runtime/io/networks/quadratic.h"

#include <algorithm>
#include <cmath>

namespace nnp::io {

Quadratic Quadratic::of_entries(std::size_t size, std::vector<Entry> entries, double pair_factor) {
  Quadratic quadratic{.linear = std::vector<double>(size)};
  sort_as_pairs(entries);
  for (const Entry& entry : entries) {
    if (entry.i == entry.j) {
      quadratic.linear[entry.i] += entry.value;
      continue;
    }
    if (quadratic.pairs.empty() || !same_pair(quadratic.pairs.back(), entry))
      quadratic.pairs.push_back({entry.i, entry.j});
    quadratic.pairs.back().value += pair_factor * entry.value;
  }
  std::erase_if(quadratic.pairs, [](const Entry& pair) { return pair.value == 0; });
  return quadratic;
}

Quadratic Quadratic::energy_of(const model::Network& network) {
  std::vector<Entry> entries;
  entries.reserve(network.row_count() + network.edges.size());
  for (model::Row row = 0; row < network.row_count(); ++row) entries.push_back({row, row, -network.biases[row]});
  for_each_connection(network,
                      [&](model::Row from, model::Row to, double weight) { entries.push_back({from, to, -weight}); });
  Quadratic quadratic = of_entries(network.row_count(), std::move(entries));
  quadratic.offset = network.offset;
  return quadratic;
}

void Quadratic::scale(double factor) {
  offset *= factor;
  for (double& value : linear) value *= factor;
  for (Entry& pair : pairs) pair.value *= factor;
}

void Quadratic::substitute_spins(const model::Network& network, double factor, double shift) {
  const auto is_spin = [&](model::Row row) { return network.group_of_row(row).domain == model::Domain::spin; };
  const auto substitute = [&](double& coefficient, double& remainder) {
    remainder += shift * coefficient;
    coefficient *= factor;
  };
  // First each pair's i, then its j, so that every term is rewritten in each of its variables once.
  std::vector<double> in_new_variables(linear.size());
  for (Entry& pair : pairs) {
    if (is_spin(pair.i)) substitute(pair.value, linear[pair.j]);
    if (is_spin(pair.j)) substitute(pair.value, in_new_variables[pair.i]);
  }
  for (model::Row row = 0; row < linear.size(); ++row) {
    if (is_spin(row)) substitute(linear[row], offset);
    linear[row] += in_new_variables[row];
  }
}

void Quadratic::set_as_energy(model::Network& network) const {
  network.offset = offset + 0.0;  // so that no zero has a sign
  for (std::size_t row = 0; row < linear.size(); ++row) network.biases[row] = 0.0 - linear[row];
  network.edges.reserve(pairs.size());
  for (const Entry& pair : pairs) network.edges.push_back({pair.i, pair.j, -pair.value});
}

bool Quadratic::is_finite() const {
  return std::isfinite(offset) && std::ranges::all_of(linear, [](double value) { return std::isfinite(value); }) &&
         std::ranges::all_of(pairs, [](const Entry& pair) { return std::isfinite(pair.value); });
}

}  // namespace nnp::io
