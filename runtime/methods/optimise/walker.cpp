#include "runtime/methods/optimise/walker.h"

#include <cmath>
#include <utility>

namespace nnp::optimise {
namespace {

// Penalties that cancel to within this share are a tie.
constexpr double penalty_rounding = 1e-12;

Score score_of(const Form& form, Amount value) {
  if (form.kind == Form::Kind::summand) return {0, value};
  const bool broken = form.is_broken(value);
  return {broken && form.is_hard(), broken * form.penalty};
}

}  // namespace

Walker::Walker(const Problem& problem, const Sites& sites, Features start)
    : problem_(problem),
      sites_(sites),
      features_(std::move(start)),
      chosen_(sites.size()),
      fields_(problem.linear),
      touched_(problem.mentions.items().size() + 1),
      best_features_(features_) {
  Amount twice_pairwise = 0;
  for (Row row = 0; row < problem.row_count(); ++row) {
    for (const Coupling& to : problem.couplings[row]) fields_[row] += to.amount * features_[to.row];
    twice_pairwise += (problem.linear[row] + fields_[row]) * features_[row];
    const Place place = sites.places[row];
    if (place.site != Place::nowhere && features_[row] == 1) chosen_[place.site] = place.index;
  }
  score_.energy = twice_pairwise / 2;
  for (std::size_t index = 0; index < problem.forms.size(); ++index) {
    const Form& form = problem.forms[index];
    Amount value = form.constant;
    for (const Term& term : problem.terms[index]) value += product_of(term);
    activities_.push_back({.value = value, .weight = form.is_hard() ? 1.0 : 0.0});
    const Score part = score_of(form, value);
    score_ = {score_.broken + part.broken, score_.energy + part.energy};
  }
  best_score_ = score_;
}

inline Amount Walker::product_of(const Term& term) const {
  const Row* factors = problem_.factors.data() + term.first;
  Amount product = term.coefficient * features_[factors[0]];
  if (term.degree == 2) return product * features_[factors[1]];
  for (std::uint32_t factor = 1; factor < term.degree; ++factor) product *= features_[factors[factor]];
  return product;
}

// Whether a term changes is as good as random, so this does not branch on it.
inline std::span<const std::uint32_t> Walker::flip_in_forms(std::span<const Row> rows) {
  std::uint32_t* next = touched_.data();
  for (const Row row : rows) {
    const std::int8_t after = problem_.flipped(row, features_[row]);
    // With the step in the feature's place, each product is the change in its term.
    const Amount difference = step(row);
    features_[row] = static_cast<std::int8_t>(difference);
    for (const Term& term : problem_.mentions[row]) {
      if (sites_.kept[term.form]) continue;
      const Amount change = term.degree == 1 ? term.coefficient * difference : product_of(term);
      Amount& pending = activities_[term.form].pending;
      *next = term.form;
      next += static_cast<int>(pending == 0) & static_cast<int>(change != 0);
      pending += change;
    }
    features_[row] = after;
  }
  return {touched_.data(), next};
}

Change Walker::change(const Move& move) {
  Change change{.energy = move.interaction};
  for (const Row row : move.rows) change.energy += fields_[row] * step(row);
  if (!sites_.any_form_changes) return change;

  double gross = 0;
  for (const std::uint32_t index : flip_in_forms(move.rows)) {
    const Form& form = problem_.forms[index];
    Activity& activity = activities_[index];
    const Amount after = activity.value + std::exchange(activity.pending, 0);
    if (form.kind == Form::Kind::summand) {
      change.energy += after - activity.value;
      continue;
    }
    const Amount old_excess = form.excess(activity.value);
    const Amount new_excess = form.excess(after);
    if (new_excess == old_excess) continue;
    const int breaks = static_cast<int>(new_excess > 0) - static_cast<int>(old_excess > 0);
    const double part = activity.weight * (breaks + static_cast<double>(new_excess - old_excess) / form.mean_term) / 2;
    change.energy += breaks * form.penalty;
    change.penalty += part;
    gross += std::abs(part);
  }
  for (const Row row : move.rows) features_[row] = problem_.flipped(row, features_[row]);
  if (std::abs(change.penalty) < penalty_rounding * gross) change.penalty = 0;
  return change;
}

void Walker::apply(const Move& move) {
  for (const Row row : move.rows) {
    const Amount difference = step(row);
    score_.energy += fields_[row] * difference;
    for (const Coupling& to : problem_.couplings[row]) fields_[to.row] += to.amount * difference;
    if (difference > 0) chosen_[sites_.places[row].site] = sites_.places[row].index;
  }
  for (const std::uint32_t index : flip_in_forms(move.rows)) {
    Activity& activity = activities_[index];
    const Score lost = score_of(problem_.forms[index], activity.value);
    activity.value += std::exchange(activity.pending, 0);
    const Score gained = score_of(problem_.forms[index], activity.value);
    score_ = {score_.broken + gained.broken - lost.broken, score_.energy + gained.energy - lost.energy};
  }
  remember_if_best(move.rows);
}

void Walker::remember_if_best(std::span<const Row> flipped) {
  const bool listed = flipped_since_best_.size() <= features_.size() / 16;
  if (listed) flipped_since_best_.insert(flipped_since_best_.end(), flipped.begin(), flipped.end());
  if (score_ >= best_score_) return;
  if (!listed) best_features_ = features_;
  for (const Row row : flipped_since_best_) best_features_[row] = features_[row];
  flipped_since_best_.clear();
  best_score_ = score_;
}

}  // namespace nnp::optimise
