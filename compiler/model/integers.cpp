#include "compiler/model/integers.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/model/builder.h"

namespace nnp::model {
namespace {

constexpr std::uint64_t most_categories = 1024;

}  // namespace

Recoding::Recoding(const Network& network, Domain domain, Poll poll)
    : network_(network),
      units_{.name = network.name, .maximizes = network.maximizes, .training = network.training},
      poll_(poll) {
  for (Group group : network.groups) {
    if (group.domain == Domain::integer) {
      group.domain = domain;
      if (domain == Domain::categorical) group.values.resize(group.digits.span + 1);
      std::iota(group.values.begin(), group.values.end(), group.digits.lowest);
      group.digits = {};
    }
    units_.add_group(std::move(group));
  }
}

// The terms of an integer's digits are in proportion to their worths, so the first digit can stand for them all.
Sum Recoding::feature_of(Row row) const {
  const Group& old = network_.group_of_row(row);
  const Unit unit = old.unit_of(row);
  const Group& group = units_.group_of_unit(unit);
  const Row place = row - old.first_row(unit);
  if (old.domain != Domain::integer) return Sum::feature(group.first_row(unit) + place);
  if (place > 0) return 0;
  if (group.domain == Domain::gaussian) return Sum::value_of(group, unit) + -old.digits.lowest;
  Sum height;
  for (Row step = 1; step < group.rows_per_unit(); ++step)
    height = height + Sum::feature(group.first_row(unit) + step, step);
  return height;
}

Sum Recoding::recoded(const Expression& expression) const {
  const Polynomial& terms = expression.polynomial;
  Sum total = terms.constant;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    poll_();
    Sum whole = terms.coefficient(term);
    for (const Row row : terms.factors(term)) whole = product(whole, feature_of(row), units_, poll_);
    total = total + whole;
  }
  for (const auto& [coefficient, function] : expression.functions) {
    std::vector<Expression> operands;
    for (const Expression& operand : function->operands) operands.push_back(recoded(operand).expression(poll_));
    total = total + Sum(expression_of({function->op, std::move(operands), function->exponent})) * coefficient;
  }
  return total;
}

Sum Recoding::energy() const {
  Expression energy = network_.higher_terms;
  energy.polynomial.constant = network_.offset;
  for (Row row = 0; row < network_.row_count(); ++row) {
    if (network_.biases[row] != 0) energy.polynomial.add_term(-network_.biases[row], std::array{row});
  }
  for_each_connection(network_, [&](Row from, Row to, double weight) {
    if (weight != 0) energy.polynomial.add_term(-weight, std::array{from, to});
  });
  return recoded(energy);
}

const Group* wide_integers_of(const Network& network) {
  const auto found =
      std::ranges::find_if(network.groups, [](const Group& group) { return group.digits.span >= most_categories; });
  return found == network.groups.end() ? nullptr : &*found;
}

std::shared_ptr<const Network> with_categories(const std::shared_ptr<const Network>& network, Poll poll) {
  if (!network->has_domain(Domain::integer)) return network;
  if (const Group* group = wide_integers_of(*network)) {
    throw Error(text("`{}` has {} values, and this takes integers of up to {}, as it goes through each value",
                     group->name, group->digits.span + 1, most_categories))
        .with_note("`run`, `anneal` and `solve` take any range, and `run` samples with `update all by gibbs`");
  }
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (network->slot.with_categories) return network->slot.with_categories;
  const Recoding recoding(*network, Domain::categorical, poll);
  NetworkBuilder builder(recoding.units(), poll);
  builder.add_objective(recoding.energy(), false);
  for (const auto& [name, difference, relation, penalty] : network->constraints)
    builder.add_constraint({name, recoding.recoded(difference).expression(poll), relation, penalty});
  return network->slot.with_categories = builder.finish();
}

}  // namespace nnp::model
