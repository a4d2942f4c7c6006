#include "compiler/model/analysis/kind.h"

#include <algorithm>
#include <array>

#include "compiler/model/rows.h"

namespace nnp::model {
namespace {

bool has_role(const Network& network, Role role) {
  return std::ranges::any_of(network.groups, [&](const Group& group) { return group.role == role; });
}

bool joins_only_layers(const Network& network) {
  const std::vector<bool> hidden = hidden_rows(network);
  bool across = network.higher_terms.is_constant();
  for_each_connection(network, [&](Row from, Row to, double) { across = across && hidden[from] != hidden[to]; });
  return across;
}

}  // namespace

bool is_circuit(const Network& network) {
  if (network.is_directed()) return true;
  const bool has_energy = !network.edges.empty() || !network.blocks.empty() || !network.is_pairwise();
  return !has_energy && network.is_two_valued() && (has_role(network, Role::input) || has_role(network, Role::output));
}

std::optional<std::vector<Unit>> feedforward_order(const Network& network) {
  std::vector<std::vector<Unit>> targets(network.unit_count());
  std::vector<std::uint32_t> waiting(network.unit_count());
  for (const auto* connections : {&network.arcs, &network.inhibitions}) {
    for (const Edge& arc : *connections) {
      targets[arc.from].push_back(arc.to);
      ++waiting[arc.to];
    }
  }
  std::vector<Unit> order;
  for (Unit unit = 0; unit < waiting.size(); ++unit) {
    if (waiting[unit] == 0) order.push_back(unit);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for (const Unit target : targets[order[next]]) {
      if (--waiting[target] == 0) order.push_back(target);
    }
  }
  return order.size() == waiting.size() ? std::optional(std::move(order)) : std::nullopt;
}

Kind kind_of(const Network& network) {
  if (is_circuit(network)) return feedforward_order(network) ? Kind::feedforward : Kind::recurrent;
  if (!has_role(network, Role::hidden)) return Kind::hopfield;
  return joins_only_layers(network) ? Kind::restricted : Kind::boltzmann;
}

std::string_view name_of(Kind kind) {
  constexpr std::array names{"feedforward", "recurrent", "hopfield", "restricted", "boltzmann"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace nnp::model
