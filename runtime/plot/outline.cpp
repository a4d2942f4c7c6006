#include "runtime/plot/outline.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/plot/scene.h"

namespace nnp::plot {
namespace {

using model::Role;
using Kind = Outline::Kind;
using Columns = std::vector<std::vector<std::size_t>>;

constexpr std::size_t max_nodes = 200;

std::string unit_label(const model::Network& network, const model::Group& group, model::Unit unit) {
  const std::string name = network.unit_name(unit);
  const double bias = network.biases[group.first_row(unit)];
  if (network.is_directed()) return group.role == Role::input ? name : text("{} ≥ {}", name, short_number(-bias));
  return bias == 0 || group.rows_per_unit() > 1 ? name
                                                : text("{} ({}{})", name, bias > 0 ? "+" : "", short_number(bias));
}

std::string group_label(const model::Group& group) {
  std::vector<std::size_t> sizes;
  sizes.reserve(group.dimensions.size());
  for (const model::Dimension& dimension : group.dimensions) sizes.push_back(dimension.size);
  return sizes.empty() ? group.name : text("{}[{}]", group.name, fmt::join(sizes, ", "));
}

// Adds the nodes, and gives the node of each row.
std::vector<std::size_t> add_nodes(Outline& outline, const model::Network& network) {
  std::vector<std::size_t> node_of_row;
  for (const model::Group& group : network.groups) {
    if (outline.by_group) outline.nodes.push_back({group_label(group), group.role});
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      if (!outline.by_group) outline.nodes.push_back({unit_label(network, group, unit), group.role});
      node_of_row.insert(node_of_row.end(), group.rows_per_unit(), outline.nodes.size() - 1);
    }
  }
  return node_of_row;
}

// A node comes after all that feed it. In a loop, the node declared first breaks the tie.
std::vector<std::size_t> circuit_depths(const Outline& outline) {
  const std::size_t count = outline.nodes.size();
  std::vector<std::size_t> depths(count);
  std::vector<std::size_t> waiting(count);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::vector<std::size_t> feeders(count);
  for (const Outline::Link& link : outline.links) feeders[link.to] += link.from != link.to ? 1 : 0;
  for (std::size_t node = 0; node < count; ++node) depths[node] = outline.nodes[node].role == Role::input ? 0 : 1;
  while (!waiting.empty()) {
    auto next = std::ranges::find(waiting, 0U, [&](std::size_t node) { return feeders[node]; });
    if (next == waiting.end()) next = waiting.begin();
    const std::size_t node = *next;
    waiting.erase(next);
    for (const Outline::Link& link : outline.links) {
      if (link.from != node || std::ranges::count(waiting, link.to) == 0) continue;
      depths[link.to] = std::max(depths[link.to], depths[node] + 1);
      --feeders[link.to];
    }
  }
  return depths;
}

// How many links lie between each node and the visible ones.
std::vector<std::size_t> layer_depths(const Outline& outline) {
  const std::size_t count = outline.nodes.size();
  std::vector<std::size_t> depths(count);
  for (std::size_t node = 0; node < count; ++node) depths[node] = outline.nodes[node].role == Role::hidden ? count : 0;
  for (std::size_t round = 0; round < count; ++round) {
    for (const Outline::Link& link : outline.links) {
      depths[link.to] = std::min(depths[link.to], depths[link.from] + 1);
      depths[link.from] = std::min(depths[link.from], depths[link.to] + 1);
    }
  }
  return depths;
}

}  // namespace

Outline outline_of(const model::Network& network, std::size_t max_units) {
  Outline outline{.by_group = network.unit_count() > max_units};
  if (outline.by_group && network.groups.size() > max_nodes)
    fail("a diagram can show {} groups, and `{}` has {}", max_nodes, network.name, network.groups.size());
  const std::vector<std::size_t> node_of_row = add_nodes(outline, network);

  std::map<std::tuple<std::size_t, std::size_t, Kind>, std::pair<std::size_t, double>> bundles;
  const auto add = [&](model::Row from, model::Row to, Kind kind, double weight) {
    check_interrupt();
    auto& bundle = bundles[{node_of_row[from], node_of_row[to], kind}];
    bundle = {bundle.first + 1, weight};
  };
  model::for_each_connection(network,
                             [&](auto from, auto to, double weight) { add(from, to, Kind::symmetric, weight); });
  for (const model::Edge& arc : network.arcs) add(arc.from, arc.to, Kind::directed, arc.weight);
  for (const model::Edge& arc : network.inhibitions) add(arc.from, arc.to, Kind::inhibitory, 0);

  for (const auto& [key, bundle] : bundles) {
    const auto [from, to, kind] = key;
    const auto [count, weight] = bundle;
    Outline::Link link{from, to, kind, count == 1 ? weight : 0};
    if (kind != Kind::inhibitory) link.label = count == 1 ? short_number(weight) : counted(count, "weight");
    outline.links.push_back(std::move(link));
  }
  return outline;
}

Columns columns_of(const Outline& outline) {
  const bool symmetric = outline.links.empty() || outline.links.front().kind == Kind::symmetric;
  const std::vector<std::size_t> depths = symmetric ? layer_depths(outline) : circuit_depths(outline);
  const auto within_a_column = [&](const Outline::Link& link) {
    return link.from != link.to && depths[link.from] == depths[link.to];
  };
  if (symmetric && std::ranges::any_of(outline.links, within_a_column)) return {};
  Columns columns(outline.nodes.size() + 1);
  for (std::size_t node = 0; node < depths.size(); ++node) columns[depths[node]].push_back(node);
  std::erase_if(columns, [](const auto& column) { return column.empty(); });
  return columns;
}

}  // namespace nnp::plot
