#include "runtime/methods/optimise/qubo.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/diagnostics/error.h"
#include "compiler/model/analysis/weight_step.h"
#include "runtime/base/interrupt.h"

namespace nnp::optimise {
namespace {

using model::Domain;
using model::Relation;
using model::Row;
using Rows = std::vector<Row>;  // rising

constexpr double most_terms = 1e7;

// A polynomial in binary units. The constant is the term without rows.
class Terms {
 public:
  void add(const Rows& rows, double coefficient) {
    const double sum = terms_[rows] += coefficient;
    if (sum == 0) terms_.erase(rows);
  }
  Terms plus(const Rows& rows, double coefficient) const {
    Terms sum = *this;
    sum.add(rows, coefficient);
    return sum;
  }
  Terms negated() const {
    Terms result = *this;
    for (auto& term : result.terms_) term.second = -term.second;
    return result;
  }

  double lowest() const {
    double sum = 0;
    for (const auto& [rows, coefficient] : terms_) sum += rows.empty() ? coefficient : std::min(coefficient, 0.0);
    return sum;
  }
  double highest() const { return -negated().lowest(); }
  double magnitude() const {
    double sum = 0;
    for (const auto& term : terms_) sum += std::abs(term.second);
    return sum;
  }

  auto begin() const { return terms_.begin(); }
  auto end() const { return terms_.end(); }
  double size() const { return static_cast<double>(terms_.size()); }

 private:
  std::map<Rows, double> terms_;
};

void check_size(double terms) {
  if (terms > most_terms) fail("the QUBO would have {:.0f} terms or more, and the limit is {:.0f}", terms, most_terms);
}

// A constraint's terms in whole multiples of their common step, and the bound that they are compared with.
struct Whole {
  Terms sum;
  double bound = 0;  // a whole number, if rounding is all that kept it from being one
};

Whole in_whole_steps(const Terms& difference, const model::Constraint& constraint) {
  model::Network coefficients;
  coefficients.add_group({.dimensions = {{.size = static_cast<std::uint32_t>(difference.size())}}});
  double constant = 0;
  auto bias = coefficients.biases.begin();
  for (const auto& [rows, coefficient] : difference) (rows.empty() ? constant : *bias++) = coefficient;
  const std::optional<model::WeightStep> step = model::find_weight_step(coefficients);
  if (!step) fail("a QUBO needs the coefficients of `{}` to share a step, such as 0.01; round them", constraint.name);

  Whole whole{.bound = -constant / step->step};
  for (const auto& [rows, coefficient] : difference)
    whole.sum.add(rows, rows.empty() ? 0 : step->in_steps(coefficient));
  const double tolerance = rounding_tolerance(constraint.difference) / step->step;
  if (std::abs(whole.bound - std::rint(whole.bound)) <= tolerance) whole.bound = std::rint(whole.bound);
  return whole;
}

class Reducer {
 public:
  Reducer(const model::Network& network, std::optional<double> penalty)
      : network_(network), rows_(network.row_count()) {
    Terms objective = binary(network.higher_terms);
    for (Row row = 0; row < rows_; ++row) add_binary(objective, {row}, -network.biases[row]);
    model::for_each_connection(network,
                               [&](Row from, Row to, double weight) { add_binary(objective, {from, to}, -weight); });
    double range = objective.highest() - objective.lowest();
    double preferences = 0;
    for (const model::Constraint& constraint : network.constraints) {
      range += constraint.penalty.value_or(0);
      preferences += constraint.penalty ? 1 : 0;
    }
    penalty_ = penalty.value_or(range == 0 ? 1 : 2 * range);

    add(objective, 1);
    for (const model::Group& group : network.groups) add_domains(group);
    for (const model::Constraint& constraint : network.constraints) add_constraint(constraint);
    const double mean_term = range == 0 ? penalty_ : range / (objective.size() + preferences);
    if (!(0x1p-53 * energy_.magnitude() <= mean_term)) {
      fail(
          "the QUBO's penalties are so large that its objective is lost in rounding; give a smaller `penalty`, or "
          "round the constraints' coefficients to fewer digits");
    }
  }

  model::Network finish() const {
    model::Network qubo{.name = network_.name, .offset = network_.offset, .maximizes = network_.maximizes};
    for (model::Group group : network_.groups) {
      if (group.domain == Domain::categorical) {
        group.dimensions.push_back({group.rows_per_unit(), {group.values.begin(), group.values.end()}});
      }
      group.domain = Domain::binary;
      group.values.clear();
      qubo.add_group(std::move(group));
    }
    model::Group helpers{
        .name = "helper", .role = model::Role::hidden, .dimensions = {{.size = rows_ - qubo.row_count()}}};
    while (qubo.find_group(helpers.name)) helpers.name += '_';
    if (rows_ > qubo.row_count()) qubo.add_group(std::move(helpers));

    for (const auto& [rows, coefficient] : energy_) {
      if (rows.empty()) qubo.offset += coefficient;
      if (rows.size() == 1) qubo.biases[rows[0]] = -coefficient;
      if (rows.size() == 2) qubo.edges.push_back({rows[0], rows[1], -coefficient});
    }
    return qubo;
  }

 private:
  // A spin is 2x - 1. The rows before `first` are binary already.
  void add_binary(Terms& terms, Rows rows, double coefficient, std::size_t first = 0) const {
    const auto is_spin = [&](Row row) { return network_.group_of_row(row).domain == Domain::spin; };
    const auto spin = std::find_if(rows.begin() + static_cast<std::ptrdiff_t>(first), rows.end(), is_spin);
    if (spin == rows.end()) return terms.add(rows, coefficient);
    check_interrupt();
    check_size(terms.size() + std::exp2(static_cast<double>(std::count_if(spin, rows.end(), is_spin))));
    const std::size_t place = spin - rows.begin();
    add_binary(terms, rows, 2 * coefficient, place + 1);
    rows.erase(spin);
    add_binary(terms, std::move(rows), -coefficient, place);
  }

  Terms binary(const model::Expression& expression) const {
    if (!expression.functions.empty()) {
      throw Error(text("`{}` has an `abs`, a `minimum` or a `maximum`, which a QUBO cannot hold", network_.name))
          .with_note("`solve` and `anneal` take the network as it is");
    }
    const model::Polynomial& polynomial = expression.polynomial;
    Terms terms;
    terms.add({}, polynomial.constant);
    for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
      const std::span<const Row> rows = polynomial.factors(term);
      add_binary(terms, {rows.begin(), rows.end()}, polynomial.coefficient(term));
    }
    return terms;
  }

  // Rosenberg's substitution: xy - 2xh - 2yh + 3h is 0 when h = xy, and else at least 1.
  Rows shortened(Rows rows, std::size_t degree) {
    while (rows.size() > degree) {
      const auto [product, is_new] = products_.try_emplace({rows[0], rows[1]}, rows_);
      const Row helper = product->second;
      if (is_new) {
        ++rows_;
        energy_.add({rows[0], rows[1]}, penalty_);
        energy_.add({rows[0], helper}, -2 * penalty_);
        energy_.add({rows[1], helper}, -2 * penalty_);
        energy_.add({helper}, 3 * penalty_);
      }
      rows.erase(rows.begin(), rows.begin() + 2);
      rows.insert(std::ranges::upper_bound(rows, helper), helper);
    }
    return rows;
  }

  void add(const Terms& terms, double factor) {
    for (const auto& [rows, coefficient] : terms) energy_.add(shortened(rows, 2), factor * coefficient);
  }

  void add_square(const Terms& terms, double factor) {
    check_size(energy_.size() + terms.size() * terms.size() / 2);
    Terms linear;
    for (const auto& [rows, coefficient] : terms) linear.add(shortened(rows, 1), coefficient);
    for (const auto& [left, left_coefficient] : linear) {
      check_interrupt();
      for (const auto& [right, right_coefficient] : linear) {
        Rows both;
        std::ranges::set_union(left, right, std::back_inserter(both));
        energy_.add(both, factor * left_coefficient * right_coefficient);
      }
    }
  }

  // Of whole numbers. Slack, counted in binary, fills the gap to zero.
  void require_at_most_zero(Terms terms) {
    double gap = -terms.lowest();
    if (terms.highest() <= 0) return;
    if (gap <= 0) return add(terms, penalty_);
    if (gap == 1) {
      // d (d + 1) / 2 is zero at just the two values that are allowed.
      add_square(terms.plus({}, 0.5), penalty_ / 2);
      return energy_.add({}, -penalty_ / 8);
    }
    for (int place = 0; gap > 0; ++place) {
      const double bit = std::min(std::ldexp(1, place), gap);
      terms.add({rows_++}, bit);
      gap -= bit;
    }
    add_square(terms, penalty_);
  }

  // The same, unless one of the excuses is on.
  void require_unless(Terms terms, const Rows& excuses) {
    const double excess = terms.highest();
    if (excess <= 0) return;
    for (const Row excuse : excuses) terms.add({excuse}, -excess);
    require_at_most_zero(std::move(terms));
  }

  void add_domains(const model::Group& group) {
    if (group.domain != Domain::categorical) return;
    for (Row first = group.rows.begin; first < group.rows.end; first += group.rows_per_unit()) {
      Terms count;
      for (Row row = first; row < first + group.rows_per_unit(); ++row) count.add({row}, 1);
      add_square(count.plus({}, -1), penalty_);
    }
  }

  void add_constraint(const model::Constraint& constraint) {
    const auto [sum, bound] = in_whole_steps(binary(constraint.difference), constraint);
    const bool reachable = bound == std::floor(bound);
    if (constraint.relation == Relation::not_equal && !reachable) return;
    Rows excuses;
    if (constraint.penalty) {
      excuses.push_back(rows_++);
      energy_.add(excuses, *constraint.penalty);
    }
    const Terms above = sum.plus({}, -std::floor(bound));
    const Terms below = sum.plus({}, -std::ceil(bound)).negated();
    if (constraint.relation == Relation::not_equal) {
      const Row is_above = rows_++;
      const double excess = std::max(below.highest() + 1, 0.0);
      require_unless(below.plus({}, 1 - excess).plus({is_above}, excess), excuses);
      excuses.push_back(is_above);
      return require_unless(above.plus({}, 1), excuses);
    }
    const bool two_sided = above.highest() > 0 && below.highest() > 0;
    if (constraint.relation == Relation::equal && two_sided && reachable && excuses.empty())
      return add_square(above, penalty_);
    if (constraint.relation != Relation::at_least) require_unless(above, excuses);
    if (constraint.relation != Relation::at_most) require_unless(below, excuses);
  }

  const model::Network& network_;
  Row rows_;  // with the helpers so far
  double penalty_ = 1;
  Terms energy_;
  std::map<std::pair<Row, Row>, Row> products_;
};

}  // namespace

model::Network to_qubo(const model::Network& network, std::optional<double> penalty) {
  if (network.has_domain(Domain::gaussian)) fail("`{}` has gaussian units, which a QUBO cannot hold", network.name);
  return Reducer(network, penalty).finish();
}

}  // namespace nnp::optimise
