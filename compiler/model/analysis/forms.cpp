#include "compiler/model/analysis/forms.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/diagnostics/error.h"
#include "compiler/model/rows.h"

namespace nnp::model {
namespace {

using Use = Form::Use;

constexpr double infinity = std::numeric_limits<double>::infinity();

// The finest power of two of which every multiple up to that magnitude is a double.
double quantum_for(const Magnitude& magnitude) {
  if (!std::isfinite(magnitude.largest)) fail("the coefficients are too large to add up; scale them down");
  if (magnitude.is_whole && magnitude.largest <= 0x1p53) return 1;
  constexpr double room_to_round_up = 1 + 0x1p-20;
  const int exponent = std::min(std::ilogb(magnitude.largest * room_to_round_up), 1023);
  return std::max(std::ldexp(1, exponent - 52), std::numeric_limits<double>::denorm_min());
}

// A categorical unit's own rows count as one term, as only one of them is on.
Interval range_of(const Network& network, const Polynomial& polynomial) {
  Interval total{polynomial.constant, polynomial.constant};
  std::map<Row, std::vector<double>> by_value;  // for each categorical unit, by its first row
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    const std::span<const Row> rows = polynomial.factors(term);
    if (const Group& group = network.group_of_row(rows[0]); rows.size() == 1 && !group.values.empty()) {
      const Row first = group.first_row(group.unit_of(rows[0]));
      by_value.try_emplace(first, group.values.size()).first->second[rows[0] - first] += polynomial.coefficient(term);
      continue;
    }
    const bool has_spin = std::ranges::any_of(rows, [&](Row row) { return off_value(network.group_of_row(row)) < 0; });
    total = total + Interval{has_spin ? -1.0 : 0.0, 1} * polynomial.coefficient(term);
  }
  for (const auto& [first, coefficients] : by_value) {
    total = total + Interval{std::ranges::min(coefficients), std::ranges::max(coefficients)};
  }
  return total;
}

const Function* sole_function(const Expression& expression) {
  const bool is_sole = expression.functions.size() == 1 && expression.functions[0].coefficient == 1 &&
                       expression.polynomial.term_count() == 0 && expression.polynomial.constant == 0;
  return is_sole ? expression.functions[0].function.get() : nullptr;
}

class FormWriter {
 public:
  FormWriter(const Network& network, Poll poll) : network_(network), poll_(poll) {
    forms_.off = off_values_of<std::int8_t>(network);
  }

  Forms write() && {
    const auto& [terms, functions] = network_.higher_terms;
    if (terms.term_count() > 0) describe(add(terms), {.use = Use::summand, .coefficient = 1});
    for (const auto& [coefficient, function] : functions) add_summand(coefficient, *function);
    for (const Group& group : network_.groups) add_domains(group);
    for (std::uint32_t index = 0; index < network_.constraints.size(); ++index) add_constraint(index);

    for (std::uint32_t index = forms_.size(); index-- > 0;) {
      Form& form = forms_.list[index];
      form.root = form.parent == no_index ? index : forms_[form.parent].root;
    }
    forms_.mentions = Lists<std::uint32_t>::gathered(network_.row_count(), [&](const auto& mention) {
      for (std::uint32_t term = 0; term < forms_.terms.items().size(); ++term) {
        for (const Row row : forms_.factors_of(forms_.term(term))) mention(row, term);
      }
    });
    return std::move(forms_);
  }

 private:
  struct Scaled {
    std::uint32_t form;
    double scale;
  };

  // Says what a form is for, and keeps what it is made of.
  void describe(std::uint32_t index, Form purpose) {
    Form& form = forms_.list[index];
    purpose.combination = form.combination;
    purpose.constant = form.constant;
    purpose.widest_term = form.widest_term;
    purpose.mean_term = form.mean_term;
    form = purpose;
  }

  std::uint32_t add(const Polynomial& polynomial) {
    poll_();
    const std::uint32_t index = forms_.size();
    const double quantum = quantum_for(magnitude_of(polynomial));
    const auto rounded = [&](double number) { return std::rint(number / quantum) * quantum; };
    Form form{.constant = rounded(polynomial.constant)};
    std::vector<Term> listed;
    double total = 0;
    for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
      const std::span<const Row> rows = polynomial.factors(term);
      const double coefficient = rounded(polynomial.coefficient(term));
      if (coefficient == 0) continue;
      listed.push_back({coefficient, index, static_cast<std::uint32_t>(forms_.factors.size()),
                        static_cast<std::uint32_t>(rows.size())});
      forms_.factors.insert(forms_.factors.end(), rows.begin(), rows.end());
      const bool has_spin = std::ranges::any_of(rows, [&](Row row) { return forms_.off[row] != 0; });
      total += std::abs(coefficient);
      form.widest_term = std::max(form.widest_term, std::abs(coefficient) * (has_spin ? 2 : 1));
    }
    if (!listed.empty()) form.mean_term = total / static_cast<double>(listed.size());
    forms_.list.push_back(form);
    forms_.terms.push_back(listed);
    return index;
  }

  std::uint32_t add(std::optional<Operator> op, Scaled a, Scaled b, int exponent = 1) {
    const std::uint32_t index = forms_.size();
    forms_.list[a.form].parent = forms_.list[b.form].parent = index;
    const auto mean_of = [&](Scaled operand) {
      const bool is_constant = forms_.terms[operand.form].empty() && forms_[operand.form].combination == no_index;
      return is_constant ? 0 : std::abs(operand.scale) * forms_[operand.form].mean_term;
    };
    const double mean_term = std::max(mean_of(a), mean_of(b));
    forms_.list.push_back({.combination = static_cast<std::uint32_t>(forms_.combinations.size()),
                           .mean_term = mean_term > 0 ? mean_term : 1});
    forms_.combinations.push_back({op, {a.form, b.form}, {a.scale, b.scale}, exponent});
    forms_.terms.push_back({});
    return index;
  }

  std::uint32_t add(const Function& function) {
    const Scaled a = add(function.operands.front());
    const Scaled b = function.operands.size() == 1 ? a : add(function.operands.back());
    return add(std::get<Operator>(function.op), a, b, function.exponent);
  }

  // A long sum is added up in halves, so that a change in one part reaches the total in a few steps.
  Scaled add(std::span<const FunctionTerm> terms) {
    if (terms.size() == 1) return {add(*terms[0].function), terms[0].coefficient};
    const Scaled first = add(terms.first(terms.size() / 2));
    return {add(std::nullopt, first, add(terms.subspan(terms.size() / 2))), 1};
  }

  Scaled add(const Expression& expression) {
    if (expression.functions.empty()) return {add(expression.polynomial), 1};
    const Scaled functions = add(expression.functions);
    if (expression.polynomial == Polynomial()) return functions;
    return {add(std::nullopt, {add(expression.polynomial), 1}, functions), 1};
  }

  std::uint32_t unscaled(Scaled sum) { return sum.scale == 1 ? sum.form : add(std::nullopt, sum, {sum.form, 0}); }

  // A power, an `abs` and a hinge, in that order from the outside, need no combination.
  void add_summand(double coefficient, const Function& outermost) {
    Form summand{.use = Use::summand, .coefficient = coefficient};
    const Function* function = &outermost;
    const Expression* inside = nullptr;
    const auto is = [&](Operator op) { return function != nullptr && std::get<Operator>(function->op) == op; };
    const auto enter = [&](const Expression& operand) { function = sole_function(*(inside = &operand)); };
    if (is(Operator::power)) {
      summand.exponent = function->exponent;
      enter(function->operands[0]);
    }
    if (is(Operator::abs)) {
      summand.takes_size = true;
      enter(function->operands[0]);
    }
    if (is(Operator::min) || is(Operator::max)) {
      const auto& operands = function->operands;
      if (const std::size_t bound = operands[0].is_constant() ? 0 : 1; operands[bound].is_constant()) {
        (is(Operator::max) ? summand.bounds.low : summand.bounds.high) = operands[bound].polynomial.constant;
        enter(operands[1 - bound]);
      }
    }
    describe(inside != nullptr ? unscaled(add(*inside)) : add(outermost), summand);
  }

  void add_domains(const Group& group) {
    for (Row first = group.rows.begin; group.domain == Domain::integer && first < group.rows.end;
         first += group.rows_per_unit()) {
      forms_.integer_of.resize(network_.row_count(), no_index);
      std::fill_n(forms_.integer_of.begin() + first, group.rows_per_unit(), forms_.integers.size());
      forms_.integers.push_back({first, group.digits});
    }
    if (group.domain != Domain::categorical) return;
    for (Row first = group.rows.begin; first < group.rows.end; first += group.rows_per_unit()) {
      Polynomial count;
      for (Row row = first; row < first + group.rows_per_unit(); ++row) count.add_term(1, {&row, 1});
      describe(add(count), {.use = Use::domain, .is_one_hot = true, .bounds = {1, 1}});
    }
  }

  void add_constraint(std::uint32_t place) {
    const Constraint& constraint = network_.constraints[place];
    if (!may_break(network_, constraint)) return;
    const std::uint32_t index = unscaled(add(constraint.difference));
    describe(index, {.use = constraint.penalty ? Use::preference : Use::requirement,
                     .excludes = constraint.relation == Relation::not_equal,
                     .constraint = place,
                     .coefficient = constraint.penalty.value_or(0),
                     .bounds = bounds_of(constraint)});
    Form& form = forms_.list[index];
    const std::span<const Term> terms = forms_.terms[index];
    if (terms.empty()) return;
    const auto counts_a_row = [&](const Term& term) {
      const Row row = forms_.factors[term.first];
      return term.degree == 1 && forms_.off[row] == 0 && !forms_.integer_at(row) && term.coefficient == -form.constant;
    };
    form.is_one_hot =
        !constraint.penalty && constraint.relation == Relation::equal && std::ranges::all_of(terms, counts_a_row);
    // A sum of whole numbers stays whole, whatever it is compared with.
    if (std::ranges::all_of(terms, [](const Term& term) { return term.coefficient == std::rint(term.coefficient); })) {
      const double constant = std::exchange(form.constant, 0);
      form.bounds = {std::ceil(form.bounds.low - constant), std::floor(form.bounds.high - constant)};
    }
  }

  const Network& network_;
  Poll poll_;
  Forms forms_;
};

}  // namespace

double Form::least_energy(Interval range) const {
  switch (use) {
    case Use::summand: {
      const Interval held = min(max(range, {bounds.low, bounds.low}), {bounds.high, bounds.high});
      const Interval power = raised(takes_size ? abs(held) : held, exponent);
      return coefficient * (coefficient > 0 ? power.low : power.high);
    }
    case Use::preference:
      return is_lost(range) ? coefficient : 0;
    case Use::operand:
    case Use::requirement:
    case Use::domain:
      break;
  }
  return 0;
}

std::vector<double> Forms::values_at(const Features& features) const {
  std::vector<double> values;
  values.reserve(size());
  for (const Form& form : list) {
    double value = form.combination == no_index ? form.constant : combinations[form.combination].of(values);
    for (const Term& term : terms[values.size()]) {
      double product = term.coefficient;
      for (const Row row : factors_of(term)) product *= features[row];
      value += product;
    }
    values.push_back(value);
  }
  return values;
}

double IntegerRows::value_at(std::span<const std::int8_t> features) const {
  double value = digits.lowest;
  for (std::uint32_t place = 0; place < digits.count(); ++place) value += digits.worth(place) * features[first + place];
  return value;
}

void IntegerRows::set(std::span<std::int8_t> features, double value) const {
  for (std::uint32_t place = 0; place < digits.count(); ++place)
    features[first + place] = digits.is_on(place, value) ? 1 : 0;
}

Features Forms::respelled(Features features) const {
  for (const IntegerRows& integer : integers) integer.set(features, integer.value_at(features));
  return features;
}

Forms forms_of(const Network& network, Poll poll) { return FormWriter(network, poll).write(); }

Interval bounds_of(const Constraint& constraint) {
  const double tolerance = rounding_tolerance(constraint.difference);
  switch (constraint.relation) {
    case Relation::at_most:
      return {-infinity, tolerance};
    case Relation::at_least:
      return {-tolerance, infinity};
    case Relation::equal:
    case Relation::not_equal:
      break;
  }
  return {-tolerance, tolerance};
}

bool may_break(const Network& network, const Constraint& constraint) {
  const Form form{.excludes = constraint.relation == Relation::not_equal, .bounds = bounds_of(constraint)};
  return !form.is_safe(evaluate(constraint.difference, [&](const Polynomial& sum) { return range_of(network, sum); }));
}

Features features_from(const Network& network, std::span<const double> state) {
  Features features;
  features.reserve(network.row_count());
  for_each_feature(network, state, [&](double feature) {
    features.push_back(std::isnan(feature) ? undecided
                                           : static_cast<std::int8_t>(std::abs(feature) == 1 ? feature : 0));
  });
  return features;
}

std::vector<double> state_from(const Network& network, std::span<const std::int8_t> features) {
  std::vector<double> state;
  state.reserve(network.unit_count());
  for (const Group& group : network.groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      if (group.domain == Domain::integer) {
        if ((row - group.rows.begin) % group.rows_per_unit() == 0)
          state.push_back(IntegerRows{row, group.digits}.value_at(features));
      } else if (group.domain != Domain::categorical) {
        state.push_back(features[row]);
      } else if (features[row] == 1) {
        state.push_back(group.values[(row - group.rows.begin) % group.values.size()]);
      }
    }
  }
  return state;
}

}  // namespace nnp::model
