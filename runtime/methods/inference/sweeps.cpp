#include "runtime/methods/inference/sweeps.h"

#include <algorithm>
#include <cmath>

#include "runtime/array/selection.h"
#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {
namespace {

constexpr double row_cost = 8;
constexpr double edge_cost = 2;
constexpr double factor_cost = 6;
constexpr double block_cell_cost = 0.3;

// For each row, the most that a neighbour's change of `swing` can move its field, over all its neighbours.
// A categorical neighbour has only one of its rows on.
std::vector<double> field_swings(const ScaledNetwork& scaled, std::span<const double> swings) {
  std::vector<double> totals(scaled.biases.size());
  for (Row row = 0; row < totals.size(); ++row) {
    const std::uint32_t end = scaled.links.starts[row + 1];
    for (std::uint32_t entry = scaled.links.starts[row]; entry < end;) {
      const Unit other = scaled.unit_across(entry);
      double largest = 0;
      for (; entry < end && scaled.unit_across(entry) == other; ++entry) {
        largest = std::max(largest, std::abs(scaled.links.weights[entry]));
      }
      totals[row] += largest * swings[other];
    }
  }
  return totals;
}

// Adds to each row about as much as the terms beyond pairs can move its field. A function's range is shared out among
// the terms inside it, each of which has the greater say the higher the power.
void add_higher_swings(const model::Network& network, std::span<const double> penalties, std::vector<double>& totals) {
  const auto add_to_rows = [&](const model::Expression& expression, double swing) {
    for_each_polynomial(expression, [&](const model::Polynomial& terms) {
      for (const Row row : terms.all_factors()) totals[row] += swing;
    });
  };
  const auto& [terms, functions] = network.higher_terms;
  for (std::size_t term = 0; term < terms.term_count(); ++term) {
    const std::span<const Row> rows = terms.factors(term);
    for (const Row row : rows) totals[row] += std::abs(terms.coefficient(term)) * static_cast<double>(rows.size() - 1);
  }
  for (const model::FunctionTerm& term : functions) {
    const model::Expression alone{.functions = {term}};
    add_to_rows(alone, magnitude_of(alone).largest * std::max(term.function->exponent, 2) / term.function->size);
  }
  for (std::size_t index = 0; index < network.constraints.size(); ++index) {
    const model::Constraint& constraint = network.constraints[index];
    add_to_rows(constraint.difference, constraint.penalty.value_or(penalties.empty() ? 0 : penalties[index]));
  }
}

}  // namespace

model::Schedule gibbs_sweeps(const model::Network& network, double temperature, std::uint64_t count) {
  const model::Update sweep{.who = {{0, network.unit_count()}}, .temperature = temperature};
  return count == 1 ? sweep : repeated(count, sweep);
}

double sweep_cost(const model::Network& network) {
  double cost = row_cost * (network.row_count() + 1) + edge_cost * network.edges.size();
  for (const model::DenseBlock& block : network.blocks) cost += block_cell_cost * block.weights.size();
  const auto add_factors = [&](const model::Polynomial& terms) { cost += factor_cost * terms.all_factors().size(); };
  for_each_polynomial(network.higher_terms, add_factors);
  for (const model::Constraint& constraint : network.constraints)
    for_each_polynomial(constraint.difference, add_factors);
  return cost;
}

// Dobrushin's condition, with each unit taken as a spin of half its range.
double melting_temperature(const model::Analysis& analysis, std::span<const double> penalties,
                           std::span<const double> clamp) {
  const ScaledNetwork scaled(analysis, 1);
  std::vector<double> swings;
  swings.reserve(scaled.infos.size());
  for (const UnitInfo& info : scaled.infos) {
    const bool is_held = !clamp.empty() && !std::isnan(clamp[swings.size()]);
    swings.push_back(is_held ? 0 : info.domain == Domain::binary ? 0.5 : 1);
  }
  // A gaussian unit moves as far as its field does.
  const std::vector<double> direct = field_swings(scaled, swings);
  for (Unit unit = 0; unit < swings.size(); ++unit) {
    if (scaled.infos[unit].is_gaussian()) swings[unit] *= direct[scaled.infos[unit].first_row];
  }
  std::vector<double> totals = field_swings(scaled, swings);
  add_higher_swings(analysis.network, penalties, totals);
  double hottest = 0;
  for (Row row = 0; row < totals.size(); ++row) {
    const Unit unit = scaled.unit_of_row[row];
    if (!scaled.infos[unit].is_gaussian()) hottest = std::max(hottest, swings[unit] * totals[row]);
  }
  return hottest;
}

Array take_rows(const Array& array, std::span<const std::size_t> rows) {
  return gather(array, taking(array.shape(), 0, {rows.begin(), rows.end()}));
}

Array cycle_rows(const Array& array, std::size_t count) {
  if (array.shape().front() == count) return array;
  std::vector<std::size_t> rows(count);
  for (std::size_t row = 0; row < count; ++row) rows[row] = row % array.shape().front();
  return take_rows(array, rows);
}

}  // namespace nnp::inference
