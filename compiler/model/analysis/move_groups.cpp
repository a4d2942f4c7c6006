#include "compiler/model/analysis/move_groups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "compiler/model/analysis/analysis.h"
#include "compiler/model/analysis/partial_state.h"

namespace nnp::model {
namespace {

using Indices = std::vector<std::uint32_t>;
using Square = std::vector<std::vector<Row>>;  // [line][column]

constexpr std::uint32_t none = no_index;
constexpr std::size_t shortest_tour = 4;
// Past this share of cells that must stay off, trading places seldom works and choices do better.
constexpr double most_forbidden_cells = 0.25;

// The held rows and those that they and the requirements force; or the held alone, if that leads to a contradiction.
Features forced_rows(const Forms& forms, const Features& held) {
  PartialState state(forms);
  for (Row row = 0; row < held.size(); ++row) {
    if (held[row] != undecided) state.decide(row, held[row]);
  }
  Features forced = state.propagate() ? state.features() : held;
  // A step of an integer may change any of its digits, so they are fixed only all together.
  for (const IntegerRows& integer : forms.integers) {
    const std::span digits = std::span(forced).subspan(integer.first, integer.digits.count());
    if (std::ranges::count(digits, undecided) > 0) std::ranges::fill(digits, undecided);
  }
  return forced;
}

Square transposed(const Square& square) {
  Square result = square;
  for (std::size_t line = 0; line < square.size(); ++line) {
    for (std::size_t column = 0; column < square.size(); ++column) result[column][line] = square[line][column];
  }
  return result;
}

// The tables of a square whose lines make a tour, or none.
Permutation tour_of(const Adjacency& adjacency, const Square& square) {
  const std::size_t size = square.size();
  if (size < shortest_tour || adjacency.neighbours.empty()) return {};
  struct Cell {
    std::uint32_t line = none;
    std::uint32_t column = 0;
  };
  std::vector<Cell> cells(adjacency.starts.size() - 1);
  for (std::uint32_t line = 0; line < size; ++line) {
    for (std::uint32_t column = 0; column < size; ++column) cells[square[line][column]] = {line, column};
  }

  Permutation tour;
  bool coupled = false;
  for (std::size_t line = 0; line < size; ++line) {
    std::vector<double> table(size * size);
    for (std::size_t column = 0; column < size; ++column) {
      const Row row = square[line][column];
      for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry) {
        const Cell other = cells[adjacency.neighbours[entry]];
        if (other.line == none || (other.line + 1) % size == line) continue;
        if (other.line != (line + 1) % size) return {};
        table[column * size + other.column] = adjacency.weights[entry];
        coupled = true;
      }
    }
    if (tour.tables.empty() || tour.tables.back() != table) tour.tables.push_back(std::move(table));
    tour.table_of.push_back(tour.tables.size() - 1);
  }
  return coupled ? tour : Permutation{};
}

class GroupFinder {
 public:
  GroupFinder(const Analysis& analysis, const Freedom& freedom)
      : analysis_(analysis), forms_(analysis.forms()), freedom_(freedom), forced_(forced_rows(forms_, freedom.held)) {
    groups_.group_of.resize(forms_.row_count(), none);
    groups_.is_live.resize(forms_.size(), true);
  }

  MoveGroups find() && {
    const Indices choice_of = pack_one_hots();
    const Indices column_of = pack_one_hots();
    std::map<Row, Square> squares;  // by their first row
    if (freedom_.permutations) squares = find_squares(choice_of, column_of);

    for (Row row = 0; row < forms_.row_count(); ++row) {
      if (const auto square = squares.find(row); square != squares.end()) add_permutation(square->second);
      if (groups_.group_of[row] != none) continue;
      if (analysis_.network.group_of_row(row).domain == Domain::gaussian) {
        add_group(MoveGroup::Kind::gaussian, {&row, 1});
      } else if (forced_[row] != undecided) {
        add_group(MoveGroup::Kind::fixed, {&row, 1});
      } else if (choice_of[row] != none) {
        add_choice(choice_of[row]);
      } else {
        add_group(MoveGroup::Kind::flip, {&row, 1});
      }
    }
    drop_settled_requirements();
    return std::move(groups_);
  }

 private:
  void drop_settled_requirements() {
    PartialState state(forms_);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (groups_.list[group].kind == MoveGroup::Kind::fixed)
        state.decide(groups_.rows[group][0], groups_.list[group].feature);
    }
    for (std::uint32_t form = forms_.size(); form-- > 0;) {
      const bool is_settled = forms_[form].is_hard() && forms_[form].is_safe(state.range(form));
      if (is_settled || !groups_.is_live[forms_[form].root]) groups_.is_live[form] = false;
    }
  }

  std::vector<Row> rows_of(std::uint32_t form) const {
    std::vector<Row> rows;
    for (const Term& term : forms_.terms[form]) rows.push_back(forms_.factors[term.first]);
    return rows;
  }

  std::uint32_t zone_of(Row row) const { return freedom_.zones.empty() ? 0 : freedom_.zones[row]; }

  bool can_keep(const std::vector<Row>& rows) const {
    std::size_t open = 0;
    std::size_t forced_on = 0;

    for (const Row row : rows) {
      if (zone_of(row) != zone_of(rows.front())) return false;
      open += forced_[row] == undecided;
      forced_on += forced_[row] == 1;
    }
    return forced_on == (open == 0 ? 1 : 0);
  }

  // Takes one-hot forms that share no row and were not taken before, in order, and gives each row's.
  Indices pack_one_hots() {
    Indices form_of(forms_.row_count(), none);
    taken_.resize(forms_.size());
    for (std::uint32_t form = 0; form < forms_.size(); ++form) {
      if (!forms_[form].is_one_hot || taken_[form]) continue;
      const std::vector<Row> rows = rows_of(form);
      if (rows.size() == 1 && forms_[form].use != Form::Use::domain) continue;
      if (!can_keep(rows) || std::ranges::any_of(rows, [&](Row row) { return form_of[row] != none; })) continue;
      for (const Row row : rows) form_of[row] = form;
      taken_[form] = true;
    }
    return form_of;
  }

  // A permutation is n columns that each cross the same n choices, which have n rows each.
  std::map<Row, Square> find_squares(const Indices& choice_of, const Indices& column_of) {
    std::map<Indices, Indices> columns_crossing;
    for (std::uint32_t form = 0; form < forms_.size(); ++form) {
      if (!taken_[form]) continue;
      Indices lines = rows_of(form);
      if (column_of[lines.front()] != form) continue;
      for (std::uint32_t& line : lines) line = choice_of[line];
      std::ranges::sort(lines);
      if (lines.back() != none && std::ranges::adjacent_find(lines) == lines.end()) {
        columns_crossing[lines].push_back(form);
      }
    }
    std::map<Row, Square> squares;
    for (const auto& [lines, columns] : columns_crossing) {
      const auto fits = [&](std::uint32_t line) { return forms_.terms[line].size() == columns.size(); };
      if (columns.size() != lines.size() || !std::ranges::all_of(lines, fits)) continue;
      Square square = open_square(lines, column_of);
      if (!is_worth_keeping(square)) continue;
      for (const std::uint32_t form : lines) groups_.is_live[form] = false;
      for (const std::uint32_t form : columns) groups_.is_live[form] = false;
      Row first = none;
      for (const std::vector<Row>& line : square) first = std::min(first, std::ranges::min(line));
      squares[first] = std::move(square);
    }
    return squares;
  }

  // Without the lines and columns in which a row is forced on.
  Square open_square(const Indices& lines, const Indices& column_of) const {
    const auto is_settled = [&](std::uint32_t form) {
      return std::ranges::any_of(forms_.terms[form],
                                 [&](const Term& term) { return forced_[forms_.factors[term.first]] == 1; });
    };
    Square square;
    for (const std::uint32_t line : lines) {
      if (is_settled(line)) continue;
      std::vector<Row>& rows = square.emplace_back(rows_of(line));
      std::erase_if(rows, [&](Row row) { return forced_[row] != undecided && is_settled(column_of[row]); });
      std::ranges::sort(rows, {}, [&](Row row) { return column_of[row]; });
    }
    return square;
  }

  // A cell that only the requirements force off can be left to their penalties. One that is held cannot.
  bool is_worth_keeping(const Square& square) const {
    double forbidden = 0;
    for (const std::vector<Row>& line : square) {
      for (const Row row : line) {
        if (freedom_.held[row] != undecided) return false;
        forbidden += forced_[row] != undecided;
      }
    }
    return square.size() > 1 && forbidden <= most_forbidden_cells * static_cast<double>(square.size() * square.size());
  }

  void add_group(MoveGroup::Kind kind, std::span<const Row> rows) {
    for (const Row row : rows) groups_.group_of[row] = groups_.size();
    groups_.list.push_back(
        {kind, forced_[rows.front()], zone_of(rows.front()), static_cast<std::uint32_t>(groups_.permutations.size())});
    groups_.rows.push_back(rows);
  }

  void add_choice(std::uint32_t form) {
    std::vector<Row> rows = rows_of(form);
    std::erase_if(rows, [&](Row row) { return forced_[row] != undecided; });
    add_group(MoveGroup::Kind::choice, rows);
    groups_.is_live[form] = false;
  }

  void add_permutation(Square square) {
    analysis_.poll();
    Permutation permutation = freedom_.tours ? tour_of(analysis_.adjacency(), square) : Permutation{};
    if (freedom_.tours && !permutation.is_tour()) {
      permutation = tour_of(analysis_.adjacency(), transposed(square));
      if (permutation.is_tour()) square = transposed(square);
    }
    permutation.first_group = groups_.size();
    permutation.size = square.size();
    for (const std::vector<Row>& line : square) add_group(MoveGroup::Kind::line, line);
    groups_.permutations.push_back(std::move(permutation));
  }

  const Analysis& analysis_;
  const Forms& forms_;
  const Freedom& freedom_;
  Features forced_;
  std::vector<bool> taken_;
  MoveGroups groups_;
};

}  // namespace

MoveGroups find_move_groups(const Analysis& analysis, Freedom freedom) {
  freedom.held.resize(analysis.network.row_count(), undecided);
  return GroupFinder(analysis, freedom).find();
}

double MoveGroups::log_state_count(const Features& held) const {
  const auto count_held_at = [&](std::size_t group, std::int8_t feature) {
    return std::ranges::count_if(rows[group],
                                 [&](Row row) { return (held.empty() ? undecided : held[row]) == feature; });
  };
  double total = 0;
  for (std::size_t group = 0; group < size(); ++group) {
    const auto free = static_cast<double>(count_held_at(group, undecided));
    switch (list[group].kind) {
      case MoveGroup::Kind::flip:
        total += std::log(1 + free);
        break;
      case MoveGroup::Kind::choice:
        total += count_held_at(group, 1) > 0 ? 0 : std::log(std::max(free, 1.0));
        break;
      case MoveGroup::Kind::line:
        total += std::log(free - static_cast<double>(group - permutations[list[group].permutation].first_group));
        break;
      case MoveGroup::Kind::gaussian:
      case MoveGroup::Kind::fixed:
        break;
    }
  }
  return total;
}

}  // namespace nnp::model
