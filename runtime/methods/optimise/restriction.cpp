#include "runtime/methods/optimise/restriction.h"

#include <algorithm>
#include <ranges>

#include "compiler/model/algebra.h"
#include "runtime/base/interrupt.h"

namespace nnp::optimise {

Restriction::Restriction(const model::Network& whole, Features held)
    : held_(std::move(held)), rest_{.name = whole.name, .offset = whole.offset, .maximizes = whole.maximizes} {
  Row next = 0;
  for (const std::int8_t feature : held_) renumbered_.push_back(feature == model::undecided ? next++ : model::no_index);
  add_groups(whole);
  add_energy(whole);
  for (const auto& [name, difference, relation, penalty] : whole.constraints) {
    check_interrupt();
    rest_.constraints.push_back({name, restricted(difference), relation, penalty});
  }
}

void Restriction::add_groups(const model::Network& whole) {
  const auto holds_whole_units = [&](const model::Group& group) {
    return std::ranges::all_of(std::views::iota(group.rows.begin, group.rows.end), [&](Row row) {
      return (held_[row] == model::undecided) == (held_[group.first_row(group.unit_of(row))] == model::undecided);
    });
  };
  for (const model::Group& group : whole.groups) {
    const auto free = std::count(held_.begin() + group.rows.begin, held_.begin() + group.rows.end, model::undecided);
    const bool is_categorical = group.domain == model::Domain::categorical;
    if (free == 0) continue;
    if (group.domain == model::Domain::integer && holds_whole_units(group)) {
      rest_.add_group({.name = group.name,
                       .domain = group.domain,
                       .dimensions = {{static_cast<std::uint32_t>(free) / group.rows_per_unit()}},
                       .digits = group.digits});
      continue;
    }
    rest_.add_group({.name = group.name,
                     .domain = group.domain == model::Domain::spin ? group.domain : model::Domain::binary,
                     .dimensions = {{static_cast<std::uint32_t>(free)}}});
    for (Row first = group.rows.begin; is_categorical && first < group.rows.end; first += group.rows_per_unit()) {
      model::Expression count;
      count.polynomial.constant = -1;
      for (Row row = first; row < first + group.rows_per_unit(); ++row) count.polynomial.add_term(1, std::array{row});
      rest_.constraints.push_back({group.name, restricted(count), model::Relation::equal});
    }
  }
}

void Restriction::add_energy(const model::Network& whole) {
  model::Expression energy = whole.higher_terms;
  for (Row row = 0; row < whole.row_count(); ++row) energy.polynomial.add_term(-whole.biases[row], std::array{row});
  for_each_connection(whole, [&](Row from, Row to, double weight) {
    if (weight != 0) energy.polynomial.add_term(-weight, std::array{from, to});
  });
  energy = restricted(energy);

  const model::Polynomial& terms = energy.polynomial;
  rest_.offset += terms.constant;
  rest_.higher_terms.functions = std::move(energy.functions);
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const std::span<const Row> rows = terms.factors(term);
    if (rows.size() == 1) rest_.biases[rows[0]] = -terms.coefficient(term);
    if (rows.size() == 2) rest_.edges.push_back({rows[0], rows[1], -terms.coefficient(term)});
    if (rows.size() > 2) rest_.higher_terms.polynomial.add_term(terms.coefficient(term), rows);
  }
  std::ranges::sort(rest_.edges, {}, [](const model::Edge& edge) { return std::pair(edge.from, edge.to); });
}

model::Expression Restriction::restricted(const model::Expression& expression) const {
  const model::Polynomial& terms = expression.polynomial;
  model::Polynomial left;
  left.constant = terms.constant;
  std::vector<Row> free;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    double coefficient = terms.coefficient(term);
    free.clear();
    for (const Row row : terms.factors(term)) {
      if (held_[row] == model::undecided) free.push_back(renumbered_[row]);
      if (held_[row] != model::undecided) coefficient *= held_[row];
    }
    if (free.empty()) left.constant += coefficient;
    if (!free.empty() && coefficient != 0) left.add_term(coefficient, free);
  }
  model::Expression rest{gathered(left, check_interrupt)};
  for (const auto& [coefficient, function] : expression.functions) {
    std::vector<model::Expression> operands;
    for (const model::Expression& operand : function->operands) operands.push_back(restricted(operand));
    if (std::ranges::all_of(operands, &model::Expression::is_constant)) {
      rest.polynomial.constant +=
          coefficient * model::apply(std::get<model::Operator>(function->op), operands.front().polynomial.constant,
                                     operands.back().polynomial.constant, function->exponent);
    } else {
      rest.functions.push_back({coefficient, std::make_shared<const model::Function>(function->op, std::move(operands),
                                                                                     function->exponent)});
    }
  }
  return rest;
}

Features Restriction::whole_of(const Features& rest) const {
  Features whole = held_;
  for (Row row = 0; row < whole.size(); ++row) {
    if (held_[row] == model::undecided) whole[row] = rest[renumbered_[row]];
  }
  return whole;
}

Features Restriction::rest_of(const Features& whole) const {
  Features rest;
  for (Row row = 0; row < whole.size(); ++row) {
    if (held_[row] == model::undecided) rest.push_back(whole[row]);
  }
  return rest;
}

}  // namespace nnp::optimise
