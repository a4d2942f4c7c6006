#include "runtime/methods/optimise/partial_state.h"

#include <algorithm>
#include <limits>

namespace nnp::optimise {
namespace {

constexpr Row no_row = std::numeric_limits<Row>::max();

}  // namespace

// The values that a product of features can still take, with a coefficient.
struct PartialState::Product {
  Amount size = 0;  // with every undecided factor at 1
  bool may_vanish = false;
  bool may_turn = false;

  Product times(std::int8_t feature, std::int8_t off) const {
    const bool open = feature == undecided;
    return {size * (open ? 1 : feature), may_vanish || open, may_turn || (open && off != 0)};
  }

  Interval range() const {
    const Amount other = may_turn ? -size : may_vanish ? 0 : size;
    return {std::min(size, other), std::max(size, other)};
  }
};

inline PartialState::Product PartialState::product_without(const Term& term, Row left_out) const {
  Product product{term.coefficient};
  for (const Row row : problem_.factors_of(term)) {
    product = product.times(row == left_out ? std::int8_t{1} : features_[row], problem_.off[row]);
  }
  return product;
}

PartialState::PartialState(const Problem& problem)
    : problem_(problem),
      features_(problem.row_count(), undecided),
      fields_(problem.linear),
      is_unchecked_(problem.forms.size()) {
  for (Row row = 0; row < problem.row_count(); ++row) {
    lower_bound_ += lower_bound_of_row(row);
    for (const Coupling& to : problem.couplings[row]) lower_bound_ += to.row > row ? lower_bound_of_pair(row, to) : 0;
  }
  for (std::uint32_t form = 0; form < problem.forms.size(); ++form) {
    Interval range{problem.forms[form].constant, problem.forms[form].constant};
    for (const Term& term : problem.terms[form]) {
      const Interval part = product_without(term, no_row).range();
      range = {range.low + part.low, range.high + part.high};
    }
    ranges_.push_back(range);
    lower_bound_ += lower_bound_of(form);
    is_unchecked_[form] = problem.forms[form].is_hard();
    if (is_unchecked_[form]) unchecked_.push_back(form);
  }
}

bool PartialState::is_lost(const Form& form, Interval range) const {
  if (form.excludes) return form.lowest <= range.low && range.high <= form.highest;
  return range.high < form.lowest || range.low > form.highest;
}

inline Amount PartialState::lower_bound_of(std::uint32_t form) const {
  const Form& rule = problem_.forms[form];
  if (rule.kind == Form::Kind::summand) return ranges_[form].low;
  return rule.penalty != 0 && is_lost(rule, ranges_[form]) ? rule.penalty : 0;
}

Amount PartialState::lower_bound_of_row(Row row) const {
  return std::min(fields_[row], fields_[row] * problem_.off[row]);
}

Amount PartialState::lower_bound_of_pair(Row row, const Coupling& to) const {
  return problem_.off[row] == 0 && problem_.off[to.row] == 0 ? std::min(to.amount, Amount{0}) : -std::abs(to.amount);
}

// Moves a row's couplings into the fields of its undecided neighbours, or with a direction of -1 back again.
void PartialState::shift_pairs(Row row, int direction) {
  const std::int8_t feature = features_[row];
  lower_bound_ += direction * (fields_[row] * feature - lower_bound_of_row(row));
  for (const Coupling& to : problem_.couplings[row]) {
    if (features_[to.row] != undecided) continue;
    lower_bound_ -= lower_bound_of_row(to.row) + direction * lower_bound_of_pair(row, to);
    fields_[to.row] += direction * to.amount * feature;
    lower_bound_ += lower_bound_of_row(to.row);
  }
  work_ += 1 + problem_.couplings[row].size();
}

void PartialState::shift_forms(Row row, std::int8_t before, std::int8_t after) {
  for (const Term& term : problem_.mentions[row]) {
    const Product rest = product_without(term, row);
    work_ += 2 + term.degree;
    if (rest.size == 0) continue;
    const Interval old_part = rest.times(before, problem_.off[row]).range();
    const Interval new_part = rest.times(after, problem_.off[row]).range();
    lower_bound_ -= lower_bound_of(term.form);
    ranges_[term.form].low += new_part.low - old_part.low;
    ranges_[term.form].high += new_part.high - old_part.high;
    lower_bound_ += lower_bound_of(term.form);
  }
}

void PartialState::decide(Row row, std::int8_t feature) {
  shift_forms(row, undecided, feature);
  features_[row] = feature;
  shift_pairs(row, 1);
  trail_.push_back(row);
  for (const Term& term : problem_.mentions[row]) {
    if (is_unchecked_[term.form] || !problem_.forms[term.form].is_hard()) continue;
    is_unchecked_[term.form] = 1;
    unchecked_.push_back(term.form);
  }
}

void PartialState::undo_to(std::size_t count) {
  for (const std::uint32_t form : unchecked_) is_unchecked_[form] = 0;
  unchecked_.clear();
  for (; trail_.size() > count; trail_.pop_back()) {
    const Row row = trail_.back();
    shift_pairs(row, -1);
    shift_forms(row, features_[row], undecided);
    features_[row] = undecided;
  }
}

// A row is forced when one of its values would take a term, and with it the whole form, out of bounds.
void PartialState::force_rows_of(std::uint32_t form) {
  for (const Term& term : problem_.terms[form]) {
    for (const Row row : problem_.factors_of(term)) {
      ++work_;
      if (features_[row] != undecided) continue;
      const Product rest = product_without(term, row);
      const Interval now = rest.times(undecided, problem_.off[row]).range();
      work_ += 2 + term.degree;
      for (const std::int8_t feature : {std::int8_t{1}, problem_.off[row]}) {
        const Interval part = rest.times(feature, problem_.off[row]).range();
        const Interval range{ranges_[form].low + part.low - now.low, ranges_[form].high + part.high - now.high};
        if (!is_lost(problem_.forms[form], range)) continue;
        decide(row, problem_.flipped(row, feature));
        break;
      }
    }
  }
}

bool PartialState::propagate() {
  while (!unchecked_.empty()) {
    const std::uint32_t form = unchecked_.back();
    unchecked_.pop_back();
    is_unchecked_[form] = 0;
    const Form& rule = problem_.forms[form];
    const Interval range = ranges_[form];
    if (is_lost(rule, range)) return false;
    const bool tight = rule.excludes ? range.high - range.low <= rule.widest_term
                                     : std::min(rule.highest - range.low, range.high - rule.lowest) < rule.widest_term;
    if (tight && range.low != range.high) force_rows_of(form);
  }
  return true;
}

std::size_t PartialState::undecided_count(std::uint32_t form) const {
  return (ranges_[form].high - ranges_[form].low) / problem_.forms[form].widest_term;
}

}  // namespace nnp::optimise
