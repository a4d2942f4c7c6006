#include "runtime/methods/optimise/linear/linear_program.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "compiler/model/analysis/partial_state.h"
#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/unlimited.h"

namespace nnp::optimise {
namespace {

using ColumnEntry = LinearProgram::Entry;
using model::Interval;
using model::Operator;

// A product of spins has a term for each subset of them.
constexpr std::size_t most_spins_in_product = 6;

// A constant and a sum over columns.
struct Affine {
  double constant = 0;
  std::vector<ColumnEntry> entries;

  friend Affine operator+(Affine a, const Affine& b) {
    a.constant += b.constant;
    a.entries.insert(a.entries.end(), b.entries.begin(), b.entries.end());
    return a;
  }
  friend Affine operator*(Affine a, double factor) {
    a.constant *= factor;
    for (ColumnEntry& entry : a.entries) entry.coefficient *= factor;
    return a;
  }
  friend Affine operator-(Affine a, const Affine& b) { return std::move(a) + b * -1; }
};

// The ways in which a solver would gain by misstating a value. Only those need to be closed.
struct Pressure {
  bool down = false;
  bool up = false;

  Pressure times(double factor) const { return factor < 0 ? Pressure{up, down} : *this; }
};
constexpr Pressure from_objective{.down = true};
constexpr Pressure both_ways{true, true};

class ProgramWriter {
 public:
  explicit ProgramWriter(const QuantisedEnergy& energy) : energy_(energy), forms_(energy.forms) {
    model::PartialState forced(forms_);
    const bool holds = forced.propagate();
    for (const std::int8_t feature : forced.features()) {
      const bool is_free = !holds || feature == model::undecided;
      program_.effects.push_back({static_cast<std::uint32_t>(program_.columns.size()), is_free ? 1.0 : 0.0});
      add_column({!is_free && feature == 1 ? 1.0 : 0.0, is_free || feature == 1 ? 1.0 : 0.0}, true);
    }
  }

  LinearProgram write() && {
    for (Row row = 0; row < energy_.row_count(); ++row) {
      const auto in_energy = [&](Amount amount) { return static_cast<double>(amount) * energy_.quantum; };
      pay(product_of(std::array{row}) * in_energy(energy_.linear[row]));
      energy_.for_each_coupling(row, [&](Row other, Amount coupling) {
        if (row < other) pay(product_of(std::array{row, other}) * in_energy(coupling));
      });
    }
    for (std::uint32_t index = 0; index < forms_.size(); ++index) {
      check_interrupt();
      if (forms_[index].use == Form::Use::summand) add_summand(index);
      if (forms_[index].is_constraint()) add_constraint(index);
    }
    return std::move(program_);
  }

 private:
  Affine add_column(Interval range, bool is_whole) {
    program_.columns.push_back({0, range, is_whole});
    return {0, {{static_cast<std::uint32_t>(program_.columns.size() - 1), 1}}};
  }
  Affine add_switch() { return add_column({0, 1}, true); }
  Affine anything_in(Interval range) {
    program_.is_exact = false;
    return add_column(range, false);
  }

  Interval range_of(const Affine& sum) const {
    Interval range{sum.constant, sum.constant};
    for (const auto [column, coefficient] : sum.entries) range = range + program_.columns[column].range * coefficient;
    return range;
  }

  void pay(const Affine& cost) {
    program_.constant += cost.constant;
    for (const auto [column, coefficient] : cost.entries) program_.columns[column].cost += coefficient;
  }

  void require(Affine sum, Interval limits) {
    std::ranges::stable_sort(sum.entries, {}, &ColumnEntry::column);
    std::vector<ColumnEntry> gathered;
    for (const ColumnEntry entry : sum.entries) {
      if (gathered.empty() || gathered.back().column != entry.column) gathered.push_back({entry.column});
      gathered.back().coefficient += entry.coefficient;
      if (gathered.back().coefficient == 0) gathered.pop_back();
    }
    program_.sums.push_back(gathered);
    program_.limits.push_back({limits.low - sum.constant, limits.high - sum.constant});
  }

  // Unless `excuse` is 1 or more.
  void require_at_most(const Affine& sum, double limit, const Affine& excuse = {}) {
    const double excess = range_of(sum).high - limit;
    if (excess > 0) require(sum - excuse * excess, {-unlimited, limit});
  }

  // 1 where all these rows are on.
  Affine all_on(const std::vector<Row>& rows) {
    if (rows.size() <= 1) return rows.empty() ? Affine{1} : Affine{0, {{rows[0], 1}}};
    const auto [place, is_new] = products_.try_emplace(rows);
    if (!is_new) return place->second;
    const Affine& product = place->second = add_column({0, 1}, false);
    Affine count;
    for (const Row row : rows) {
      require(product - all_on({row}), {-unlimited, 0});
      count.entries.push_back({row, 1});
    }
    require(count - product, {-unlimited, static_cast<double>(rows.size() - 1)});
    return product;
  }

  // A spin is twice its column, less 1.
  Affine product_of(std::span<const Row> rows) {
    std::vector<Row> spins;
    std::vector<Row> others;
    for (const Row row : rows) (forms_.off[row] == 0 ? others : spins).push_back(row);
    if (spins.size() > most_spins_in_product) return anything_in({-1, 1});
    Affine product;
    for (unsigned subset = 0; subset < 1U << spins.size(); ++subset) {
      std::vector<Row> on = others;
      double coefficient = 1;
      for (std::size_t spin = 0; spin < spins.size(); ++spin) {
        if ((subset >> spin & 1) != 0) on.push_back(spins[spin]);
        coefficient *= (subset >> spin & 1) != 0 ? 2 : -1;
      }
      std::ranges::sort(on);
      product = std::move(product) + all_on(on) * coefficient;
    }
    return product;
  }

  Affine maximum(const Affine& a, const Affine& b, Pressure pressure) {
    const Interval lead = range_of(a - b);
    if (lead.low >= 0 || lead.high <= 0) return lead.low >= 0 ? a : b;
    Affine larger = add_column(max(range_of(a), range_of(b)), false);
    if (pressure.down) require_at_most(a - larger, 0);
    if (pressure.down) require_at_most(b - larger, 0);
    if (!pressure.up) return larger;
    const Affine takes_b = add_switch();
    require_at_most(larger - a, 0, takes_b);
    require_at_most(larger - b, 0, Affine{1} - takes_b);
    return larger;
  }
  Affine minimum(const Affine& a, const Affine& b, Pressure pressure) {
    return maximum(a * -1, b * -1, pressure.times(-1)) * -1;
  }

  // With a switch, which a condition comes to, a product is linear.
  Affine product(const Affine& a, const Affine& b) {
    for (const auto& [first, second] : {std::tie(a, b), std::tie(b, a)}) {
      if (first.entries.size() != 1) continue;
      const auto [column, coefficient] = first.entries.front();
      if (!program_.columns[column].is_whole) continue;
      const Affine is_on{0, {{column, 1}}};
      const Interval range = range_of(second);
      const Affine gated = add_column(range * Interval{0, 1}, false);
      for (const double sign : {1, -1}) {
        const Interval signed_range = range * sign;
        require(gated * sign - is_on * signed_range.high, {-unlimited, 0});
        require((gated - second) * sign + (Affine{1} - is_on) * signed_range.low, {-unlimited, 0});
      }
      return gated * coefficient + second * first.constant;
    }
    return anything_in(range_of(a) * range_of(b));
  }

  Affine power(const Affine& base, int exponent) {
    return exponent == 1 ? base : anything_in(raised(range_of(base), exponent));
  }

  Affine value_of(std::uint32_t index, Pressure pressure) {
    const Form& form = forms_[index];
    if (form.combination == model::no_index) {
      Affine sum{form.constant};
      for (const model::Term& term : forms_.terms[index]) {
        const Row row = forms_.factors[term.first];
        if (term.degree == 1 && forms_.off[row] == 0) {
          sum.entries.push_back({row, term.coefficient});
        } else {
          sum = std::move(sum) + product_of(forms_.factors_of(term)) * term.coefficient;
        }
      }
      return sum;
    }
    const model::Combination& parts = forms_.combinations[form.combination];
    const auto operand = [&](std::size_t which, Pressure on_it) {
      const double scale = parts.scales[which];
      return scale == 0 ? Affine() : value_of(parts.operands[which], on_it.times(scale)) * scale;
    };
    const bool is_monotone = !parts.op || parts.op == Operator::min || parts.op == Operator::max;
    const Affine a = operand(0, is_monotone ? pressure : both_ways);
    if (!parts.op) return a + operand(1, pressure);
    switch (*parts.op) {
      case Operator::power:
        return power(a, parts.exponent);
      case Operator::abs:
        return maximum(a, a * -1, pressure);
      case Operator::product:
        return product(a, operand(1, both_ways));
      case Operator::min:
        return minimum(a, operand(1, pressure), pressure);
      case Operator::max:
        return maximum(a, operand(1, pressure), pressure);
    }
    throw std::logic_error("no such operator");
  }

  void add_summand(std::uint32_t index) {
    const Form& form = forms_[index];
    const Pressure outer = form.exponent == 1 ? from_objective.times(form.coefficient) : both_ways;
    const Pressure inner = form.takes_size ? both_ways : outer;
    Affine value = value_of(index, inner);
    if (std::isfinite(form.bounds.low)) value = maximum(value, {form.bounds.low}, inner);
    if (std::isfinite(form.bounds.high)) value = minimum(value, {form.bounds.high}, inner);
    if (form.takes_size) value = maximum(value, value * -1, outer);
    pay(power(value, form.exponent) * form.coefficient);
  }

  void add_constraint(std::uint32_t index) {
    const Form& form = forms_[index];
    const auto [low, high] = form.bounds;
    if (form.excludes && low > high) return;
    const Affine value = value_of(index, form.excludes ? both_ways : Pressure{std::isfinite(high), std::isfinite(low)});
    if (form.is_hard() && !form.excludes) return require(value, form.bounds);
    const Affine is_broken = form.is_hard() ? Affine() : add_switch();
    pay(is_broken * form.coefficient);
    if (!form.excludes) {
      require_at_most(value, high, is_broken);
      require_at_most(value * -1, -low, is_broken);
    } else if (is_whole(forms_, index)) {
      const Affine is_above = add_switch();
      require_at_most(value, std::ceil(low) - 1, is_above + is_broken);
      require_at_most(value * -1, -std::floor(high) - 1, Affine{1} - is_above + is_broken);
    } else {
      program_.is_exact = false;
    }
  }

  const QuantisedEnergy& energy_;
  const model::Forms& forms_;
  LinearProgram program_;
  std::map<std::vector<Row>, Affine> products_;
};

// The multiple of an integer's value that a sum over its digits comes to, and the most by which the two can differ.
struct Multiple {
  Multiple(const model::IntegerRows& integer, std::span<const ColumnEntry> entries) {
    const auto worth = [&](const ColumnEntry& entry) { return integer.digits.worth(entry.column - integer.first); };
    const ColumnEntry widest = std::ranges::max(entries, {}, worth);
    factor = widest.coefficient / worth(widest);
    for (const ColumnEntry& entry : entries) error += std::abs(entry.coefficient - factor * worth(entry));
    is_close = entries.size() == integer.digits.count() && error <= 1e-9 * std::abs(widest.coefficient);
  }

  double factor = 0;
  double error = 0;
  bool is_close = false;
};

// Visits the entries of each integer together, and each other entry by itself and with a null integer.
template <typename Visit>
void for_each_variable(const model::Forms& forms, std::span<const ColumnEntry> entries, const Visit& visit) {
  while (!entries.empty()) {
    const std::uint32_t column = entries.front().column;
    const model::IntegerRows* const integer = column < forms.row_count() ? forms.integer_at(column) : nullptr;
    const std::uint32_t end = integer ? integer->first + integer->digits.count() : column + 1;
    const std::size_t count = std::ranges::lower_bound(entries, end, {}, &ColumnEntry::column) - entries.begin();
    visit(integer, entries.first(count));
    entries = entries.subspan(count);
  }
}

// What the coefficients lost in rounding is given back, so that every state is still a solution.
void merge_digits(LinearProgram& program, const model::Forms& forms) {
  std::vector<bool> needs_digits(forms.row_count());  // by its first row
  for (std::size_t sum = 0; sum < program.limits.size(); ++sum) {
    for_each_variable(forms, program.sums[sum],
                      [&](const model::IntegerRows* integer, std::span<const ColumnEntry> entries) {
                        if (integer && !Multiple(*integer, entries).is_close) needs_digits[integer->first] = true;
                      });
  }
  for (const model::IntegerRows& integer : forms.integers) {
    std::vector<ColumnEntry> costs(integer.digits.count());
    for (Row place = 0; place < costs.size(); ++place)
      costs[place] = {integer.first + place, program.columns[integer.first + place].cost};
    const Multiple cost(integer, costs);
    if (!cost.is_close) needs_digits[integer.first] = true;
    if (needs_digits[integer.first]) continue;
    Interval range;
    for (const auto [row, coefficient] : costs) {
      const double worth = integer.digits.worth(row - integer.first);
      range = range + std::exchange(program.columns[row], {}).range * worth;
      program.effects[row] = {integer.first, program.effects[row].coefficient * worth};
    }
    program.columns[integer.first] = {cost.factor, range, true};
    program.constant -= cost.error;
  }
  model::Lists<ColumnEntry> sums;
  for (std::size_t sum = 0; sum < program.limits.size(); ++sum) {
    std::vector<ColumnEntry> merged;
    for_each_variable(forms, program.sums[sum],
                      [&](const model::IntegerRows* integer, std::span<const ColumnEntry> entries) {
                        if (integer && !needs_digits[integer->first]) {
                          const Multiple multiple(*integer, entries);
                          merged.push_back({integer->first, multiple.factor});
                          program.limits[sum] = program.limits[sum] + Interval{-multiple.error, multiple.error};
                        } else {
                          merged.insert(merged.end(), entries.begin(), entries.end());
                        }
                      });
    sums.push_back(merged);
  }
  program.sums = std::move(sums);
}

}  // namespace

Features LinearProgram::features_of(std::span<const double> solution, const model::Forms& forms) const {
  Features features = forms.off;
  for (Row row = 0; row < features.size(); ++row) features[row] = solution[row] > 0.5 ? std::int8_t{1} : features[row];
  for (const model::IntegerRows& integer : forms.integers) {
    const model::Digits& digits = integer.digits;
    if (effects[integer.first + digits.count() - 1].column != integer.first) continue;
    integer.set(features,
                std::clamp(digits.lowest + std::rint(solution[integer.first]), digits.lowest, digits.highest()));
  }
  return features;
}

std::optional<LinearProgram> linear_program_of(const QuantisedEnergy& energy) {
  if (!is_mostly_linear(energy)) return {};
  LinearProgram program = ProgramWriter(energy).write();
  if (!energy.forms.integers.empty()) merge_digits(program, energy.forms);
  return program;
}

}  // namespace nnp::optimise
