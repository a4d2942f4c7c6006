#include "runtime/methods/optimise/relaxation.h"

#include <algorithm>
#include <cmath>

namespace nnp::optimise {
namespace {

constexpr double most_terms_visited = 2e7;
constexpr int most_steps = 1000;
constexpr int patience = 16;
constexpr double rounding = 1e-12;

// Subgradient ascent on the multipliers. A positive one prices a form's highest value, and a negative one its lowest.
class Ascent {
 public:
  Ascent(const Problem& problem, std::vector<std::uint32_t> forms)
      : problem_(problem), forms_(std::move(forms)), multipliers_(forms_.size()), slopes_(forms_.size()) {}

  // Each step aims a gap above the best lower bound, and the gap is halved whenever the lower bound stops rising.
  Relaxation run() {
    Relaxation best = evaluate();
    Relaxation latest = best;
    double gap = 0x1p57;
    const double steps =
        std::min<double>(most_steps, most_terms_visited / static_cast<double>(problem_.factors.size()));
    for (int step = 0, stalled = 0; step < steps && climb(latest, best.lower_bound + gap); ++step) {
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
    std::vector<double> reduced(problem_.linear.begin(), problem_.linear.end());
    double lower_bound = 0;
    double gross = 0x1p60;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = problem_.forms[forms_[index]];
      const double multiplier = multipliers_[index] / form.mean_term;
      const double fixed =
          multiplier * static_cast<double>(form.constant - (multiplier > 0 ? form.highest : form.lowest));
      const std::span<const Term> terms = problem_.terms[forms_[index]];
      for (const Term& term : terms)
        reduced[problem_.factors[term.first]] += multiplier * static_cast<double>(term.coefficient);
      lower_bound += fixed;
      gross += std::abs(fixed) + std::abs(multipliers_[index]) * static_cast<double>(terms.size());
    }
    for (Row row = 0; row < reduced.size(); ++row) {
      lower_bound += std::min(reduced[row], reduced[row] * problem_.off[row]);
      reduced[row] *= 1 - problem_.off[row];
    }
    return {lower_bound - rounding * gross, std::move(reduced)};
  }

  // False when no multiplier can do better.
  bool climb(const Relaxation& from, double aim) {
    double square = 0;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = problem_.forms[forms_[index]];
      Amount value = form.constant;
      for (const Term& term : problem_.terms[forms_[index]]) {
        const Row row = problem_.factors[term.first];
        value += term.coefficient * (from.prices[row] < 0 ? 1 : problem_.off[row]);
      }
      Amount bound = std::clamp(value, form.lowest, form.highest);
      if (multipliers_[index] != 0) bound = multipliers_[index] > 0 ? form.highest : form.lowest;
      slopes_[index] = static_cast<double>(value - bound) / form.mean_term;
      square += slopes_[index] * slopes_[index];
    }
    if (square == 0) return false;
    for (std::size_t index = 0; index < forms_.size(); ++index) {
      const Form& form = problem_.forms[forms_[index]];
      double& multiplier = multipliers_[index];
      multiplier += (aim - from.lower_bound) / square * slopes_[index];
      if (form.highest == Form::unbounded) multiplier = std::min(multiplier, 0.0);
      if (form.lowest == -Form::unbounded) multiplier = std::max(multiplier, 0.0);
    }
    return true;
  }

  const Problem& problem_;
  std::vector<std::uint32_t> forms_;
  std::vector<double> multipliers_;  // in quanta for each mean term
  std::vector<double> slopes_;
};

}  // namespace

std::optional<Relaxation> relax(const Problem& problem) {
  if (!problem.couplings.items().empty()) return {};
  if (std::ranges::all_of(problem.linear, [](Amount amount) { return amount == 0; })) return {};
  std::vector<std::uint32_t> forms;
  for (std::uint32_t index = 0; index < problem.forms.size(); ++index) {
    const Form& form = problem.forms[index];
    if (form.kind == Form::Kind::summand) return {};
    const bool linear = std::ranges::all_of(problem.terms[index], [](const Term& term) { return term.degree == 1; });
    if (form.is_hard() && !form.excludes && linear) forms.push_back(index);
  }
  if (forms.empty()) return {};
  return Ascent(problem, std::move(forms)).run();
}

}  // namespace nnp::optimise
