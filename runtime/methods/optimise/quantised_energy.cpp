#include "runtime/methods/optimise/quantised_energy.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/diagnostics/error.h"

namespace nnp::optimise {
namespace {

constexpr int amount_bits = 60;

std::vector<Amount> negated_amounts(const std::vector<double>& values, double quantum) {
  std::vector<Amount> amounts(values.size());
  std::ranges::transform(values, amounts.begin(), [&](double value) { return std::llrint(-value / quantum); });
  return amounts;
}

}  // namespace

double quantum_for(double magnitude) {
  if (!std::isfinite(magnitude)) fail("the coefficients are too large to add up; scale them down");
  const double quantum = std::ldexp(1, (magnitude == 0 ? 0 : std::ilogb(magnitude)) + 1 - amount_bits);
  return std::max(quantum, std::numeric_limits<double>::denorm_min());
}

QuantisedEnergy::QuantisedEnergy(const model::Analysis& given, double magnitude)
    : analysis(given),
      forms(given.forms()),
      quantum(quantum_for(magnitude)),
      linear(negated_amounts(given.network.biases, quantum)),
      adjacency_(given.adjacency()),
      couplings_(negated_amounts(adjacency_.weights, quantum)) {}

Amount QuantisedEnergy::amount_of(double energy) const {
  constexpr double beyond_all = 0x1p62;
  return static_cast<Amount>(std::clamp((energy - analysis.network.offset) / quantum, -beyond_all, beyond_all));
}

Score QuantisedEnergy::score_of(const Features& features) const {
  Amount twice = 0;
  for (Row row = 0; row < row_count(); ++row) {
    if (features[row] == 0) continue;
    Amount field = 2 * linear[row];
    for_each_coupling(row, [&](Row other, Amount coupling) { field += coupling * features[other]; });
    twice += field * features[row];
  }
  Score score{.energy = twice / 2};
  const std::vector<double> values = forms.values_at(features);
  for (std::size_t index = 0; index < values.size(); ++index) {
    score.energy += static_cast<Amount>(forms[index].least_energy({values[index], values[index]}) / quantum);
    score.broken += forms[index].is_hard() && forms[index].is_broken(values[index]) ? 1 : 0;
  }
  return score;
}

}  // namespace nnp::optimise
