#include "runtime/methods/optimise/problem.h"

#include <cmath>
#include <limits>

#include "compiler/diagnostics/error.h"
#include "compiler/model/analysis/adjacency.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {
namespace {

using model::Domain;
using model::Polynomial;
using model::Relation;

constexpr int amount_bits = 60;
constexpr std::size_t most_rows_in_table = 1024;

double magnitude_of(const Polynomial& polynomial) {
  double magnitude = std::abs(polynomial.constant);
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    magnitude += std::abs(polynomial.coefficient(term));
  }
  return magnitude;
}

Amount amount_of(double value, double quantum) { return std::llrint(value / quantum); }

}  // namespace

double quantum_for(double magnitude) {
  if (!std::isfinite(magnitude)) fail("the coefficients are too large to add up; scale them down");
  const double quantum = std::ldexp(1, (magnitude == 0 ? 0 : std::ilogb(magnitude)) + 1 - amount_bits);
  return std::max(quantum, std::numeric_limits<double>::denorm_min());
}

Problem::Problem(const model::Network& network)
    : offset(network.offset), quantum(quantum_for(Coefficients(network).total)) {
  for (const model::Group& group : network.groups) {
    off.resize(group.rows.end, group.domain == Domain::spin || group.domain == Domain::gaussian ? -1 : 0);
  }
  linear.reserve(row_count());
  for (const double bias : network.biases) linear.push_back(amount_of(-bias, quantum));

  const model::Adjacency adjacency = model::adjacency_of(network);
  couplings = Lists<Coupling>::gathered(row_count(), [&](const auto& add) {
    for (Row row = 0; row < row_count(); ++row) {
      for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry) {
        add(row, {amount_of(-adjacency.weights[entry], quantum), adjacency.neighbours[entry]});
      }
    }
  });

  if (network.higher_terms.term_count() > 0) add_form({}, network.higher_terms, quantum);
  for (const model::Group& group : network.groups) add_domains(group);
  for (const model::Constraint& constraint : network.constraints) add_constraint(constraint);
  mentions = Lists<Term>::gathered(row_count(), [&](const auto& add) {
    for (const Term& term : terms.items()) {
      for (const Row row : factors_of(term)) add(row, term);
    }
  });

  if (forms.empty() || couplings.items().empty() || row_count() > most_rows_in_table) return;
  coupling_table_.resize(row_count() * row_count());
  for (Row row = 0; row < row_count(); ++row) {
    for (const Coupling& to : couplings[row]) coupling_table_[row * row_count() + to.row] = to.amount;
  }
}

void Problem::add_form(Form form, const Polynomial& polynomial, double form_quantum) {
  form.constant = amount_of(polynomial.constant, form_quantum);
  std::vector<Term> listed;
  Amount total = 0;
  for (std::size_t index = 0; index < polynomial.term_count(); ++index) {
    const std::span<const Row> rows = polynomial.factors(index);
    const Amount coefficient = amount_of(polynomial.coefficient(index), form_quantum);
    if (coefficient == 0) continue;
    listed.push_back({coefficient, static_cast<std::uint32_t>(forms.size()), static_cast<std::uint32_t>(factors.size()),
                      static_cast<std::uint32_t>(rows.size())});
    factors.insert(factors.end(), rows.begin(), rows.end());
    const bool signs = std::ranges::any_of(rows, [&](Row row) { return off[row] != 0; });
    total += std::abs(coefficient);
    form.widest_term = std::max(form.widest_term, std::abs(coefficient) * (signs ? 2 : 1));
    form.one_hot = form.one_hot && rows.size() == 1 && !signs && coefficient == -form.constant;
  }
  form.one_hot = form.one_hot && !listed.empty();
  if (!listed.empty()) form.mean_term = static_cast<double>(total) / static_cast<double>(listed.size());
  forms.push_back(form);
  terms.push_back(listed);
}

void Problem::add_constraint(const model::Constraint& constraint) {
  const double form_quantum = quantum_for(magnitude_of(constraint.difference));
  const Amount slack = amount_of(engine::rounding_tolerance(constraint.difference), form_quantum);
  add_form({.kind = constraint.penalty ? Form::Kind::preference : Form::Kind::requirement,
            .one_hot = !constraint.penalty && constraint.relation == Relation::equal,
            .excludes = constraint.relation == Relation::not_equal,
            .lowest = constraint.relation == Relation::at_most ? -Form::unbounded : -slack,
            .highest = constraint.relation == Relation::at_least ? Form::unbounded : slack,
            .penalty = amount_of(constraint.penalty.value_or(0), quantum)},
           constraint.difference, form_quantum);
}

void Problem::add_domains(const model::Group& group) {
  if (group.domain != Domain::categorical) return;
  for (Row first = group.rows.begin; first < group.rows.end; first += group.rows_per_unit()) {
    Polynomial count;
    count.constant = -1;
    for (Row row = first; row < first + group.rows_per_unit(); ++row) count.add_term(1, {&row, 1});
    add_form({.kind = Form::Kind::domain, .one_hot = true}, count, 1);
  }
}

Amount Problem::coupling(Row a, Row b) const {
  if (!coupling_table_.empty()) return coupling_table_[a * row_count() + b];
  const std::span<const Coupling> list = couplings[a];
  const auto found = std::ranges::lower_bound(list, b, {}, &Coupling::row);
  return found != list.end() && found->row == b ? found->amount : 0;
}

Amount Problem::pairwise_energy(const Features& features) const {
  Amount twice = 0;
  for (Row row = 0; row < row_count(); ++row) {
    Amount field = 2 * linear[row];
    for (const Coupling& to : couplings[row]) field += to.amount * features[to.row];
    twice += field * features[row];
  }
  return twice / 2;
}

Features features_from(const model::Network& network, std::span<const double> state) {
  const std::vector<double> exact = engine::features_of(network, state);
  Features features(exact.size());
  for (Row row = 0; row < features.size(); ++row) {
    const bool known = !std::isnan(state[network.group_of_row(row).unit_of(row)]);
    features[row] = known ? static_cast<std::int8_t>(exact[row]) : undecided;
  }
  return features;
}

std::vector<double> state_from(const model::Network& network, const Features& features) {
  std::vector<double> state;
  state.reserve(network.unit_count());
  for (const model::Group& group : network.groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) {
      if (group.domain != Domain::categorical) {
        state.push_back(features[row]);
      } else if (features[row] == 1) {
        state.push_back(group.values[(row - group.rows.begin) % group.values.size()]);
      }
    }
  }
  return state;
}

}  // namespace nnp::optimise
