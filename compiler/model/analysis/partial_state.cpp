#include "compiler/model/analysis/partial_state.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace nnp::model {
namespace {

constexpr Row no_row = std::numeric_limits<Row>::max();

}  // namespace

// The values that a product of features can still take, with a coefficient.
struct PartialState::Product {
  double size = 0;  // with every undecided factor at 1
  bool may_vanish = false;
  bool may_turn = false;

  Product times(std::int8_t feature, std::int8_t off) const {
    const bool open = feature == undecided;
    return {size * (open ? 1 : feature), may_vanish || open, may_turn || (open && off != 0)};
  }

  Interval range() const {
    const double other = may_turn ? -size : may_vanish ? 0 : size;
    return {std::min(size, other), std::max(size, other)};
  }
};

inline PartialState::Product PartialState::product_without(const Term& term, Row left_out) const {
  Product product{term.coefficient};
  for (const Row row : forms_.factors_of(term)) {
    product = product.times(row == left_out ? std::int8_t{1} : features_[row], forms_.off[row]);
  }
  return product;
}

PartialState::PartialState(const Forms& forms, double quantum)
    : forms_(forms),
      quantum_(quantum),
      features_(forms.row_count(), undecided),
      least_energies_(forms.size()),
      is_unchecked_(forms.size()) {
  for (std::uint32_t index = 0; index < forms.size(); ++index) {
    const Form& form = forms[index];
    Interval range{form.constant, form.constant};
    if (form.combination != no_index) range = forms.combinations[form.combination].of(ranges_);
    for (const Term& term : forms.terms[index]) range = range + product_without(term, no_row).range();
    ranges_.push_back(range);
    bound_energy_of(index);
    is_unchecked_[index] = form.is_hard();
    if (form.is_hard()) unchecked_.push_back(index);
  }
}

inline void PartialState::bound_energy_of(std::uint32_t form) {
  if (forms_[form].coefficient == 0 || quantum_ == 0) return;
  const auto least = static_cast<std::int64_t>(forms_[form].least_energy(ranges_[form]) / quantum_);
  lower_bound_ += least - std::exchange(least_energies_[form], least);
}

void PartialState::shift_forms(Row row, std::int8_t before, std::int8_t after) {
  for (const std::uint32_t mention : forms_.mentions[row]) {
    const Term& term = forms_.term(mention);
    const Product rest = product_without(term, row);
    work_ += 2 + term.degree;
    if (rest.size == 0) continue;
    const Interval old_part = rest.times(before, forms_.off[row]).range();
    const Interval new_part = rest.times(after, forms_.off[row]).range();
    std::uint32_t form = term.form;
    ranges_[form] = ranges_[form] + Interval{new_part.low - old_part.low, new_part.high - old_part.high};
    for (; forms_[form].parent != no_index; work_ += 4) {
      form = forms_[form].parent;
      ranges_[form] = forms_.combinations[forms_[form].combination].of(ranges_);
    }
    bound_energy_of(form);
    if (after != undecided && forms_[form].is_hard() && !std::exchange(is_unchecked_[form], 1)) {
      unchecked_.push_back(form);
    }
  }
}

void PartialState::decide(Row row, std::int8_t feature) {
  shift_forms(row, undecided, feature);
  features_[row] = feature;
  trail_.push_back(row);
}

void PartialState::undo_to(std::size_t count) {
  for (const std::uint32_t form : unchecked_) is_unchecked_[form] = 0;
  unchecked_.clear();
  for (; trail_.size() > count; trail_.pop_back()) {
    const Row row = trail_.back();

    shift_forms(row, features_[row], undecided);
    features_[row] = undecided;
  }
}

// A row is forced when one of its values would take a term, and with it the whole form, out of bounds.
void PartialState::force_rows_of(std::uint32_t form) {
  for (const Term& term : forms_.terms[form]) {
    for (const Row row : forms_.factors_of(term)) {
      ++work_;
      if (features_[row] != undecided) continue;
      const Product rest = product_without(term, row);
      const Interval now = rest.times(undecided, forms_.off[row]).range();
      work_ += 2 + term.degree;
      for (const std::int8_t feature : {std::int8_t{1}, forms_.off[row]}) {
        const Interval part = rest.times(feature, forms_.off[row]).range();
        const Interval range{ranges_[form].low + part.low - now.low, ranges_[form].high + part.high - now.high};
        if (!forms_[form].is_lost(range)) continue;
        decide(row, forms_.flipped(row, feature));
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
    const Form& rule = forms_[form];
    const Interval range = ranges_[form];
    if (rule.is_lost(range)) return false;
    const bool tight = rule.excludes
                           ? range.high - range.low <= rule.widest_term
                           : std::min(rule.bounds.high - range.low, range.high - rule.bounds.low) < rule.widest_term;
    if (tight && range.low != range.high) force_rows_of(form);
  }
  return true;
}

bool PartialState::misspells(Row row) const {
  const IntegerRows* integer = forms_.integer_at(row);
  if (integer == nullptr) return false;
  const std::uint32_t last = integer->digits.count() - 1;
  if (features_[integer->first + last] != 1) return false;
  double most = 0;
  for (std::uint32_t place = 0; place <= last; ++place)
    most += features_[integer->first + place] != 0 ? integer->digits.worth(place) : 0;
  return most < static_cast<double>(std::uint64_t{1} << last);
}

std::size_t PartialState::undecided_count(std::uint32_t form) const {
  return static_cast<std::size_t>((ranges_[form].high - ranges_[form].low) / forms_[form].widest_term);
}

}  // namespace nnp::model
