#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/diagnostics/span.h"
#include "compiler/model/digits.h"
#include "compiler/model/expression.h"

namespace nnp::model {

enum class Role { input, output, visible, hidden };
enum class Domain { binary, spin, categorical, gaussian, integer };

// How a domain's units are held and updated. Code that treats them differently switches on this.
enum class UnitKind { two_valued, categorical, gaussian, integer };

inline UnitKind unit_kind(Domain domain) {
  switch (domain) {
    case Domain::binary:
    case Domain::spin:
      return UnitKind::two_valued;
    case Domain::categorical:
      return UnitKind::categorical;
    case Domain::gaussian:
      return UnitKind::gaussian;
    case Domain::integer:
      return UnitKind::integer;
  }
  throw std::logic_error("no such domain");
}

// The units or rows [begin, end).
struct Range {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  std::uint32_t size() const { return end - begin; }
  bool contains(std::uint32_t index) const { return begin <= index && index < end; }
  auto operator<=>(const Range&) const = default;
};

using Label = std::variant<double, std::string>;

struct Dimension {
  std::uint32_t size = 0;
  std::vector<Label> labels;  // none when the dimension is indexed from 0
};

// Units declared together, in row-major order. The rows of one unit are adjacent.
struct Group {
  std::string name;
  Role role = Role::visible;
  Domain domain = Domain::binary;
  std::vector<Dimension> dimensions;  // none for a lone unit
  std::vector<double> values;         // what a categorical unit can be
  Range units;
  Range rows;
  Span declared_at;
  Digits digits;  // of an integer

  std::uint32_t rows_per_unit() const { return domain == Domain::categorical ? values.size() : digits.count(); }
  Row first_row(Unit unit) const { return rows.begin + (unit - units.begin) * rows_per_unit(); }
  Unit unit_of(Row row) const { return units.begin + (row - rows.begin) / rows_per_unit(); }
};

// A connection. Its weight is zero while it waits to be learned.
struct Edge {
  Row from = 0;
  Row to = 0;
  double weight = 0;
};

// Symmetric connections between two ranges of rows, which are either the same or have `rows` wholly before
// `columns`. When they are the same, both triangles are stored and the rows of one unit are not connected.
struct DenseBlock {
  Range rows;
  Range columns;
  std::vector<double> weights;  // row-major; zero where there is no connection
  std::vector<bool> connected;  // for each weight; may be empty when rows != columns and all are connected
};

enum class Relation { equal, not_equal, at_most, at_least };

// `difference` RELATION 0, from a `require`, or from a `prefer` when it has a penalty.
struct Constraint {
  std::string name;  // with its indices, as cover["Mon", 2]
  Expression difference;
  Relation relation = Relation::equal;
  std::optional<double> penalty;
};

// coefficient * the sum of table[i, j] * left[i] * right[j], as in D[p, q]. No unit is on both sides, or gaussian.
struct TableTerm {
  double coefficient = 1;
  std::vector<Row> left;
  std::vector<Row> right;
  std::shared_ptr<const std::vector<double>> table;  // row-major
};

// Two categorical units with the same values, which a constraint requires to differ.
struct Unequal {
  std::uint32_t constraint = 0;  // whose own difference is left empty
  Unit first = 0;
  Unit second = 0;
};

// What a script said briefly, and would take far more room as weights and terms. Only `written_out`, the assessment of
// states and the searches of arrangements read it. Everything else is given a network that has none.
struct Shorthand {
  std::vector<TableTerm> tables;  // they add to the energy
  std::vector<Unequal> unequal;   // by rising constraint

  bool empty() const { return tables.empty() && unequal.empty(); }
};

class Analysis;
struct Network;

// Where what is worked out from a network is kept. A copy of a network may be changed, so it starts without any.
struct AnalysisSlot {
  AnalysisSlot() = default;
  AnalysisSlot(const AnalysisSlot& /*other*/) noexcept {}
  AnalysisSlot& operator=(const AnalysisSlot& other) noexcept {
    if (this == &other) return *this;
    analysis = nullptr;
    written_out = with_categories = nullptr;
    return *this;
  }

  mutable std::shared_ptr<const Analysis> analysis;
  mutable std::shared_ptr<const Network> written_out;
  mutable std::shared_ptr<const Network> with_categories;
};

// Where a network's weights come from. Training on ratings fits another model than the energy below.
enum class Training { none, awaited, on_rows, on_ratings };

// With x the features of a state,
//   E = offset - sum b_r x_r - sum w_rq x_r x_q + higher_terms + sum of x^2 / 2 over gaussian units
// plus the penalty of each broken `prefer`. Each symmetric connection counts once, and is stored once:
// in `edges` or in one block. A network has symmetric connections or directed ones, never both.
struct Network {
  std::string name;
  std::vector<Group> groups;
  std::vector<double> biases;  // for each row
  double offset = 0;

  std::vector<Edge> edges;  // from < to, sorted
  std::vector<DenseBlock> blocks;

  std::vector<Edge> arcs;         // directed; sorted by target, then source
  std::vector<Edge> inhibitions;  // the same, without weights

  bool maximizes = false;   // the objective as written is -E
  Expression higher_terms;  // terms of degree three or more and functions of sums, with no constant
  std::vector<Constraint> constraints;
  Training training = Training::none;
  Shorthand shorthand;
  AnalysisSlot slot;

  std::uint32_t unit_count() const { return groups.empty() ? 0 : groups.back().units.end; }
  std::uint32_t row_count() const { return groups.empty() ? 0 : groups.back().rows.end; }
  bool is_directed() const { return !arcs.empty() || !inhibitions.empty(); }
  bool has_domain(Domain domain) const;
  // Every unit is binary or a spin, so rows and units are the same thing.
  bool is_two_valued() const;
  // There is no more to it than its biases and weights, and no unit is an integer.
  bool is_pairwise() const;

  const Group* find_group(std::string_view group_name) const;
  const Group& group_of_unit(Unit unit) const;
  const Group& group_of_row(Row row) const;
  // As a script would write it: work["Ana", 3].
  std::string unit_name(Unit unit) const;
  // The same, but a categorical unit has a row for each value, (colour[3] == 2), and an integer for each digit.
  std::string row_name(Row row) const;

  // Numbers the group's units and rows after those already here, with biases of zero.
  const Group& add_group(Group group);
};

// Calls visit(from, to, weight) once for each symmetric connection, with from < to, in a fixed order.
template <typename Visit>
void for_each_connection(const Network& network, const Visit& visit) {
  for (const Edge& edge : network.edges) visit(edge.from, edge.to, edge.weight);
  for (const DenseBlock& block : network.blocks) {
    for (Row from = block.rows.begin; from < block.rows.end; ++from) {
      const Row first = block.rows == block.columns ? from + 1 : block.columns.begin;
      std::size_t cell = std::size_t{from - block.rows.begin} * block.columns.size() + (first - block.columns.begin);
      for (Row to = first; to < block.columns.end; ++to, ++cell) {
        if (block.connected.empty() || block.connected[cell]) visit(from, to, block.weights[cell]);
      }
    }
  }
}

}  // namespace nnp::model
