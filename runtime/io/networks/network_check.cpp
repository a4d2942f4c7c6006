#include "runtime/io/networks/network_check.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "runtime/base/interrupt.h"
#include "runtime/io/lines.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using namespace model;

void check_finite(double value, std::string_view what) {
  if (!std::isfinite(value)) fail("{} is {}", what, value);
}

template <typename T>
bool all_differ(const std::vector<T>& items) {
  return std::set<T>(items.begin(), items.end()).size() == items.size();
}

void check_groups(const std::vector<Group>& groups) {
  std::set<std::string_view> names;
  for (const Group& group : groups) {
    if (group.name.empty()) fail("a group has no name");
    if (!names.insert(group.name).second) fail("two groups are named {}", excerpt(group.name));
    for (const double value : group.values) check_finite(value, "a value of a categorical unit");
    if (!all_differ(group.values)) fail("{} has a value twice", excerpt(group.name));
    for (const Dimension& dimension : group.dimensions) {
      if (!all_differ(dimension.labels)) fail("{} has a label twice", excerpt(group.name));
    }
  }
}

void check_symmetric_connections(const Network& network) {
  std::vector<Unit> units;
  std::vector<bool> gaussian;
  for (const Group& group : network.groups) {
    for (Row row = group.rows.begin; row < group.rows.end; ++row) units.push_back(group.unit_of(row));
    gaussian.resize(group.rows.end, group.domain == Domain::gaussian);
  }
  const bool may_overlap = network.blocks.size() + !network.edges.empty() > 1;
  std::vector<std::uint64_t> pairs;
  for_each_connection(network, [&](Row from, Row to, double weight) {
    check_interrupt();
    check_finite(weight, "a weight");
    if (from > to) fail("the connection of rows {} and {} is the wrong way round", from, to);
    if (units[from] == units[to]) fail("{} is connected to itself", excerpt(network.unit_name(units[from])));
    if (gaussian[from] && gaussian[to]) fail("two gaussian units are connected");
    if (network.is_directed()) fail("it has both symmetric and directed connections");
    if (may_overlap) pairs.push_back(std::uint64_t{from} << 32 | to);
  });
  std::ranges::stable_sort(pairs, InterruptibleLess());  // a merge, as they come in sorted runs
  if (std::ranges::adjacent_find(pairs) != pairs.end()) fail("a connection is stored twice");
}

void check_order(const std::vector<Edge>& edges, Row Edge::* major, Row Edge::* minor, std::string_view name) {
  const auto out_of_order = [&](const Edge& a, const Edge& b) {
    return std::pair(a.*major, a.*minor) >= std::pair(b.*major, b.*minor);
  };
  if (std::ranges::adjacent_find(edges, out_of_order) != edges.end()) fail("`{}` is out of order, or repeats", name);
}

void check_directed(const Network& network) {
  if (!network.is_two_valued()) fail("a directed network has units of more than two values");
  if (!network.is_pairwise()) {
    fail("a directed network has constraints or higher terms");
  }
  for (const auto& [name, arcs] : {std::pair("arcs", &network.arcs), {"inhibitions", &network.inhibitions}}) {
    check_order(*arcs, &Edge::to, &Edge::from, name);
    for (const Edge& arc : *arcs) {
      check_finite(arc.weight, "a weight");
      if (network.group_of_row(arc.to).role == Role::input) fail("`{}` leads into an input", name);
    }
  }
}

void check_block(const DenseBlock& block) {
  const bool square = block.rows == block.columns;
  if (!square && block.rows.end > block.columns.begin) fail("a block's rows do not come before its columns");
  if (square && block.connected.size() != block.weights.size()) fail("a square block does not say what is connected");
  const std::size_t width = block.columns.size();
  for (std::size_t cell = 0; cell < block.connected.size(); ++cell) {
    check_interrupt();
    if (!block.connected[cell] && block.weights[cell] != 0) fail("a block has a weight where it has no connection");
    if (!square) continue;
    const std::size_t mirror = cell % width * width + cell / width;
    if (cell == mirror && block.connected[cell]) fail("a block connects a unit to itself");
    if (block.weights[cell] != block.weights[mirror] || block.connected[cell] != block.connected[mirror]) {
      fail("a square block is not symmetric");
    }
  }
}

void check_factors(const Network& network, std::span<const Row> factors) {
  for (std::size_t at = 1; at < factors.size(); ++at) {
    const Group& group = network.group_of_row(factors[at]);
    const bool repeats =
        group.rows.contains(factors[at - 1]) && group.unit_of(factors[at - 1]) == group.unit_of(factors[at]);
    if (factors[at - 1] > factors[at] || (repeats && group.domain != Domain::gaussian)) {
      fail("the factors of a term are out of order, or repeat a unit");
    }
  }
}

void check_expression(const Network& network, const Expression& expression, std::size_t least_degree) {
  for (const auto& [coefficient, function] : expression.functions) {
    check_finite(coefficient, "a coefficient");
    for (const Expression& operand : function->operands) check_expression(network, operand, 1);
  }
  if (!expression.functions.empty()) check_finite(magnitude_of(expression).largest, "the largest value of a function");
  const Polynomial& polynomial = expression.polynomial;
  check_finite(polynomial.constant, "a constant");
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    check_finite(polynomial.coefficient(term), "a coefficient");
    if (polynomial.factors(term).size() < least_degree) fail("a term has too few factors");
    check_factors(network, polynomial.factors(term));
  }
}

}  // namespace

void check_network(const Network& network) {
  check_groups(network.groups);
  check_finite(network.offset, "the offset");
  for (const double bias : network.biases) check_finite(bias, "a bias");

  check_order(network.edges, &Edge::from, &Edge::to, "edges");
  for (const DenseBlock& block : network.blocks) check_block(block);
  check_symmetric_connections(network);

  if (network.is_directed()) check_directed(network);

  check_expression(network, network.higher_terms, 3);
  if (network.higher_terms.polynomial.constant != 0) fail("the higher terms have a constant");
  for (const Constraint& constraint : network.constraints) {
    check_expression(network, constraint.difference, 1);
    check_finite(constraint.penalty.value_or(0), "a penalty");
    if (constraint.penalty.value_or(0) < 0) fail("a penalty is negative");
  }
}

}  // namespace nnp::io
