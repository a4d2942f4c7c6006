#include "runtime/methods/inference/modes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/array/writer.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {
namespace {

constexpr std::uint64_t settling_sweeps = 8;
constexpr double gate_in_mean_terms = 4;

}  // namespace

void disperse(GibbsChains& chains, double feasible_share) {
  const model::Network& network = chains.target().network;
  tune_penalties(chains, feasible_share);
  chains.advance(settling_sweeps);
  const std::vector<UnitInfo> infos = unit_infos(network);
  const Array settled = chains.states();
  ArrayWriter starts(settled.shape(), !network.has_domain(Domain::gaussian));
  std::vector<double> state(infos.size());
  for (std::size_t chain = 0; chain < chains.count(); ++chain) {
    const bool alike = chain % 4 == 2;
    const bool opposite = chain % 4 == 3;
    settled.copy_to((opposite ? chain - 3 : chain) * state.size(), state);
    for (Unit unit = 0; (alike || opposite) && unit < infos.size(); ++unit) {
      const std::span<const double> values = infos[unit].values;
      const std::size_t choice = alike ? chain / 4 : std::ranges::find(values, state[unit]) - values.begin() + 1;
      state[unit] = infos[unit].is_gaussian() ? -state[unit] : values[choice % values.size()];
    }
    starts.append(state);
  }
  chains.restart(std::move(starts).finish());
  if (!has_requirements(chains.target().analysis)) return;
  chains.advance(settling_sweeps);
  tune_penalties(chains, feasible_share);
}

std::vector<Unit> gates_of(const TargetDistribution& target) {
  const model::Network& network = target.network;
  std::set<Unit> gates;
  for (const model::Constraint& constraint : network.constraints) {
    if (constraint.penalty || !may_break(network, constraint)) continue;
    for_each_polynomial(constraint.difference, [&](const model::Polynomial& terms) {
      double total = 0;
      for (std::size_t term = 0; term < terms.term_count(); ++term) total += std::abs(terms.coefficient(term));
      for (std::size_t term = 0; term < terms.term_count(); ++term) {
        if (std::abs(terms.coefficient(term)) * static_cast<double>(terms.term_count()) < gate_in_mean_terms * total)
          continue;
        for (const Row row : terms.factors(term)) gates.insert(network.group_of_row(row).unit_of(row));
      }
    });
  }
  if (target.clamp) std::erase_if(gates, [&](Unit unit) { return !std::isnan((*target.clamp)[unit]); });
  return {gates.begin(), gates.end()};
}

}  // namespace nnp::inference
