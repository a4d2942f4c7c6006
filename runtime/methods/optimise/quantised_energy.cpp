#include "runtime/methods/optimise/quantised_energy.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/diagnostics/error.h"

namespace nnp::optimise {
namespace {

constexpr int amount_bits = 60;

std::vector<Amount> negated_amounts(const std::vector<double>& values, double quantum) {
  std::vector<Amount> amounts(values.size());
  std::ranges::transform(values, amounts.begin(), [&](double value) { return std::llrint(-value / quantum); });
  return amounts;
}

bool is_whole_number(double number) { return number == std::rint(number); }

// The greatest common divisor, if each is a whole number of these parts of 1.
std::optional<double> common_step(std::span<const double> numbers, double parts) {
  std::int64_t divisor = 0;
  for (const double number : numbers) {
    const double count = std::abs(number * parts);
    const double rounding = parts == 1 ? 0 : 0x1p-52 * count;
    if (count > 0x1p53 / parts || std::abs(count - std::rint(count)) > rounding) return {};
    if (divisor != 1) divisor = std::gcd(divisor, std::llrint(count));
  }
  return static_cast<double>(divisor) / parts;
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

bool is_mostly_linear(const QuantisedEnergy& energy) {
  constexpr std::size_t products_always_allowed = 2000;
  const std::span<const model::Term> terms = energy.forms.terms.items();
  std::size_t products = energy.analysis.adjacency().neighbours.size() / 2;
  for (const model::Term& term : terms) products += term.degree > 1 ? 1 : 0;
  return energy.forms.size() > 0 && products <= products_always_allowed + terms.size() / 8;
}

double energy_step(const QuantisedEnergy& energy) {
  constexpr double finest = QuantisedEnergy::tolerance;
  // Only the bounds of a linear program have a use for it.
  if (!is_mostly_linear(energy)) return finest;
  std::vector<double> numbers = energy.analysis.network.biases;
  for (const double weight : energy.analysis.adjacency().weights) numbers.push_back(weight);
  for (std::uint32_t index = 0; index < energy.forms.size(); ++index) {
    const Form& form = energy.forms[index];
    numbers.push_back(form.coefficient);
    const bool has_whole_bounds = is_whole_number(form.bounds.low) && is_whole_number(form.bounds.high);
    if (form.use == Form::Use::summand && !(has_whole_bounds && is_whole(energy.forms, index))) return finest;
  }
  // Prices are often in cents.
  for (const double parts : {1.0, 1e2, 1e4, 1e6}) {
    if (const std::optional<double> step = common_step(numbers, parts)) return std::max(*step / energy.quantum, finest);
  }
  return finest;
}

bool is_linear(const model::Forms& forms, std::uint32_t form) {
  return forms[form].combination == model::no_index &&
         std::ranges::all_of(forms.terms[form], [](const model::Term& term) { return term.degree == 1; });
}

bool is_whole(const model::Forms& forms, std::uint32_t form) {
  if (forms[form].combination == model::no_index) {
    return is_whole_number(forms[form].constant) &&
           std::ranges::all_of(forms.terms[form], is_whole_number, &model::Term::coefficient);
  }
  const model::Combination& parts = forms.combinations[forms[form].combination];
  return std::ranges::all_of(parts.scales, is_whole_number) && is_whole(forms, parts.operands[0]) &&
         (parts.operands[1] == parts.operands[0] || is_whole(forms, parts.operands[1]));
}

}  // namespace nnp::optimise
