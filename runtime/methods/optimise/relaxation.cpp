#include "runtime/methods/optimise/relaxation.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace nnp::optimise {
namespace {

using model::Term;

constexpr double most_terms_visited = 2e7;
constexpr int most_steps = 1000;
constexpr int patience = 16;
constexpr double rounding = 1e-12;

std::vector<std::uint32_t> linear_requirements(const model::Forms& forms) {
  std::vector<std::uint32_t> found;
  for (std::uint32_t index = 0; index < forms.size(); ++index) {
    const Form& form = forms[index];
    const bool linear = std::ranges::all_of(forms.terms[index], [](const Term& term) { return term.degree == 1; });
    if (form.is_hard() && !form.excludes && linear && form.combination == model::no_index) found.push_back(index);
  }
  return found;
}

// Subgradient ascent on the multipliers. A positive one prices a form's highest value, and a negative one its lowest.
class Ascent {
 public:
  Ascent(const model::Forms& forms, std::vector<double> costs)
      : costs_(std::move(costs)),
        all_(forms),
        forms_(linear_requirements(forms)),
        multipliers_(forms_.size()),
        slopes_(forms_.size()) {}

  // Each step aims a gap above the best lower bound, and the gap is halved whenever the lower bound stops rising.
  Relaxation run(double enough = std::numeric_limits<double>::infinity()) {
    Relaxation best = evaluate();
    Relaxation latest = best;
    double gap = 0x1p57;
    const double steps = std::min<double>(most_steps, most_terms_visited / static_cast<double>(all_.factors.size()));
    for (int step = 0, stalled = 0; step < steps && best.lower_bound <= enough && climb(latest, best.lower_bound + gap);
         ++step) {
      latest = evaluate();
      if (latest.lower_bound > best.lower_bound) {
        best = latest;
        stalled = 0;
      } else if (++stalled == patience) {
        gap /= 2;
        stalled = 0;
      }
    }
    return best;
  }

 private:
  Relaxation evaluate() const {
    std::vector<double> reduced = costs_;
    double lower_bound = 0;
    double gross = 0x1p60;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = all_[forms_[index]];
      const double multiplier = multipliers_[index] / form.mean_term;
      const double fixed =
          multiplier == 0 ? 0 : multiplier * (form.constant - (multiplier > 0 ? form.bounds.high : form.bounds.low));
      const std::span<const Term> terms = all_.terms[forms_[index]];
      for (const Term& term : terms) reduced[all_.factors[term.first]] += multiplier * term.coefficient;
      lower_bound += fixed;
      gross += std::abs(fixed) + std::abs(multipliers_[index]) * static_cast<double>(terms.size());
    }
    for (Row row = 0; row < reduced.size(); ++row) {
      lower_bound += std::min(reduced[row], reduced[row] * all_.off[row]);
      reduced[row] *= 1 - all_.off[row];
    }
    return {lower_bound - rounding * gross, std::move(reduced)};
  }

  // False when no multiplier can do better.
  bool climb(const Relaxation& from, double aim) {
    double square = 0;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = all_[forms_[index]];
      double value = form.constant;
      for (const Term& term : all_.terms[forms_[index]]) {
        const Row row = all_.factors[term.first];
        value += term.coefficient * (from.prices[row] < 0 ? 1 : all_.off[row]);
      }
      double bound = std::min(std::max(value, form.bounds.low), form.bounds.high);
      if (multipliers_[index] != 0) bound = multipliers_[index] > 0 ? form.bounds.high : form.bounds.low;
      slopes_[index] = (value - bound) / form.mean_term;
      square += slopes_[index] * slopes_[index];
    }
    if (square == 0) return false;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = all_[forms_[index]];
      double& multiplier = multipliers_[index];
      multiplier += (aim - from.lower_bound) / square * slopes_[index];
      if (std::isinf(form.bounds.high)) multiplier = std::min(multiplier, 0.0);
      if (std::isinf(form.bounds.low)) multiplier = std::max(multiplier, 0.0);
    }
    return true;
  }

  std::vector<double> costs_;
  const model::Forms& all_;
  std::vector<std::uint32_t> forms_;
  std::vector<double> multipliers_;  // in quanta for each mean term
  std::vector<double> slopes_;
};

}  // namespace

std::optional<Relaxation> relax(const QuantisedEnergy& energy) {
  if (energy.has_couplings()) return {};
  if (std::ranges::all_of(energy.linear, [](Amount amount) { return amount == 0; })) return {};
  if (std::ranges::find(energy.forms.list, Form::Use::summand, &Form::use) != energy.forms.list.end()) return {};
  if (linear_requirements(energy.forms).empty()) return {};
  return Ascent(energy.forms, {energy.linear.begin(), energy.linear.end()}).run();
}

// Without an objective, any bound above zero is a contradiction.
bool is_refuted_by_relaxation(const model::Forms& forms) {
  return Ascent(forms, std::vector<double>(forms.row_count())).run(0).lower_bound > 0;
}

}  // namespace nnp::optimise
