#include "runtime/methods/optimise/inequalities.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/base/interrupt.h"

namespace nnp::optimise {
namespace {

using Entry = Inequalities::Entry;

// A requirement on so few rows is tried in all their states.
constexpr std::size_t most_tabled_rows = 5;

class InequalityWriter {
 public:
  InequalityWriter(const model::Forms& forms, const model::MoveGroups& groups) : forms_(forms), groups_(groups) {}

  bool add(std::uint32_t index) {
    const Form& form = forms_[index];
    const std::span<const model::Term> terms = forms_.terms[index];
    form_ = index;
    if (form.combination != model::no_index) return false;
    if (is_linear(forms_, index) && !form.excludes) return add_sum(form, terms), true;
    return add_forbidden_products(form, terms) || add_forbidden_states(form, terms);
  }

  Inequalities finish() && {
    all_.mentions = model::Lists<Entry>::gathered(forms_.row_count(), [&](const auto& add) {
      for (std::uint32_t index = 0; index < all_.size(); ++index) {
        for (const auto [row, coefficient] : all_.terms[index]) add(row, {index, coefficient});
      }
    });
    return std::move(all_);
  }

 private:
  void add_inequality(std::vector<Entry> entries, double limit) {
    std::erase_if(entries, [&](const Entry& entry) {
      const model::MoveGroup& group = groups_.list[groups_.group_of[entry.index]];
      const bool is_fixed = group.kind == model::MoveGroup::Kind::fixed;
      if (is_fixed && group.feature == 1) limit -= entry.coefficient;
      return is_fixed;
    });
    double most = 0;
    for (const Entry& entry : entries) most += std::max(entry.coefficient, 0.0);
    if (most <= limit) return;
    all_.terms.push_back(entries);
    all_.limits.push_back(limit);
    all_.forms.push_back(form_);
  }

  void add_sum(const Form& form, std::span<const model::Term> terms) {
    std::vector<Entry> entries;
    double constant = form.constant;
    for (const model::Term& term : terms) {
      const Row row = forms_.factors[term.first];
      constant += term.coefficient * forms_.off[row];
      entries.push_back({row, term.coefficient * (1 - forms_.off[row])});
    }
    add_inequality(entries, form.bounds.high - constant);
    for (Entry& entry : entries) entry.coefficient = -entry.coefficient;
    add_inequality(entries, constant - form.bounds.low);
  }

  // Where it holds with no product on, and any one breaks it.
  bool add_forbidden_products(const Form& form, std::span<const model::Term> terms) {
    const auto is_forbidden = [&](const model::Term& term) {
      return form.constant + term.coefficient > form.bounds.high &&
             std::ranges::all_of(forms_.factors_of(term), [&](Row row) { return forms_.off[row] == 0; });
    };
    if (form.excludes || form.is_broken(form.constant) || !std::ranges::all_of(terms, is_forbidden)) return false;
    for (const model::Term& term : terms) {
      std::vector<Entry> entries;
      for (const Row row : forms_.factors_of(term)) entries.push_back({row, 1});
      add_inequality(std::move(entries), term.degree - 1);
    }
    return true;
  }

  bool add_forbidden_states(const Form& form, std::span<const model::Term> terms) {
    std::vector<Row> rows;
    for (const model::Term& term : terms) {
      for (const Row row : forms_.factors_of(term)) {
        if (std::ranges::find(rows, row) == rows.end()) rows.push_back(row);
        if (rows.size() > most_tabled_rows) return false;
      }
    }
    for (std::uint32_t state = 0; state < 1U << rows.size(); ++state) {
      const auto is_on = [&](Row row) { return (state >> (std::ranges::find(rows, row) - rows.begin()) & 1) != 0; };
      double value = form.constant;
      for (const model::Term& term : terms) {
        double product = term.coefficient;
        for (const Row row : forms_.factors_of(term)) product *= is_on(row) ? 1 : forms_.off[row];
        value += product;
      }
      if (!form.is_broken(value)) continue;
      std::vector<Entry> entries;
      entries.reserve(rows.size());
      for (const Row row : rows) entries.push_back({row, is_on(row) ? 1.0 : -1.0});
      add_inequality(std::move(entries), std::popcount(state) - 1);
    }
    return true;
  }

  const model::Forms& forms_;
  const model::MoveGroups& groups_;
  std::uint32_t form_ = 0;  // that is being added
  Inequalities all_;
};

}  // namespace

std::optional<Inequalities> inequalities_of(const model::Forms& forms, const model::MoveGroups& groups) {
  InequalityWriter writer(forms, groups);
  for (std::uint32_t index = 0; index < forms.size(); ++index) {
    check_interrupt();
    if (groups.is_live[index] && forms[index].is_hard() && !writer.add(index)) return std::nullopt;
  }
  return std::move(writer).finish();
}

}  // namespace nnp::optimise
