#include "runtime/methods/optimise/sites.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "runtime/methods/optimise/partial_state.h"

namespace nnp::optimise {
namespace {

using Indices = std::vector<std::uint32_t>;
using Square = std::vector<std::vector<Row>>;  // [line][column]

constexpr std::uint32_t none = Place::nowhere;
constexpr std::size_t shortest_tour = 4;
// Past this share of cells that must stay off, trading places seldom works and choices do better.
constexpr double most_forbidden_cells = 0.25;

// The held rows and those that they and the requirements force; or the held alone, if that leads to a
// contradiction or away from the start.
Features forced_rows(const Problem& problem, const Freedom& freedom) {
  if (problem.forms.empty()) return freedom.held;
  PartialState state(problem);
  for (Row row = 0; row < problem.row_count(); ++row) {
    if (freedom.held[row] != undecided) state.decide(row, freedom.held[row]);
  }
  if (!state.propagate()) return freedom.held;
  for (Row row = 0; row < freedom.start.size(); ++row) {
    if (state.features()[row] != undecided && state.features()[row] != freedom.start[row]) return freedom.held;
  }
  return state.features();
}

Square transposed(const Square& square) {
  Square result = square;
  for (std::size_t line = 0; line < square.size(); ++line) {
    for (std::size_t column = 0; column < square.size(); ++column) result[column][line] = square[line][column];
  }
  return result;
}

// The tables of a square whose lines make a tour, or none.
Permutation tour_of(const Problem& problem, const Square& square) {
  const std::size_t size = square.size();
  if (size < shortest_tour || problem.couplings.items().empty()) return {};
  std::vector<Place> places(problem.row_count());
  for (std::uint32_t line = 0; line < size; ++line) {
    for (std::uint32_t column = 0; column < size; ++column) places[square[line][column]] = {line, column};
  }
  Permutation tour;
  bool coupled = false;
  for (std::size_t line = 0; line < size; ++line) {
    std::vector<Amount> table(size * size);
    for (std::size_t column = 0; column < size; ++column) {
      for (const Coupling& to : problem.couplings[square[line][column]]) {
        const Place place = places[to.row];
        if (place.site == none || (place.site + 1) % size == line) continue;
        if (place.site != (line + 1) % size) return {};
        table[column * size + place.index] = to.amount;
        coupled = true;
      }
    }
    if (tour.tables.empty() || tour.tables.back() != table) tour.tables.push_back(std::move(table));
    tour.table_of.push_back(tour.tables.size() - 1);
  }
  return coupled ? tour : Permutation{};
}

class SiteFinder {
 public:
  SiteFinder(const Problem& problem, const Freedom& freedom, Sites& sites)
      : problem_(problem), freedom_(freedom), sites_(sites), forced_(forced_rows(problem, freedom)) {}

  void find() {
    const Indices choice_of = pack_one_hots();
    const Indices column_of = pack_one_hots();
    std::map<Row, Square> squares;  // by their first row
    if (freedom_.permutations) squares = find_squares(choice_of, column_of);

    for (Row row = 0; row < problem_.row_count(); ++row) {
      if (const auto square = squares.find(row); square != squares.end()) add_permutation(square->second);
      if (sites_.places[row].site != none) continue;
      if (forced_[row] != undecided) {
        sites_.resting[row] = forced_[row];
      } else if (choice_of[row] != none) {
        add_choice(choice_of[row]);
      } else {
        add_site(MoveGroup::Kind::flip, {&row, 1});
      }
    }
  }

 private:
  std::vector<Row> rows_of(std::uint32_t form) const {
    std::vector<Row> rows;
    for (const Term& term : problem_.terms[form]) rows.push_back(problem_.factors[term.first]);
    return rows;
  }

  std::uint32_t zone_of(Row row) const { return freedom_.zones.empty() ? 0 : freedom_.zones[row]; }

  bool can_keep(const std::vector<Row>& rows) const {
    std::size_t open = 0;
    std::size_t forced_on = 0;
    std::size_t on_at_start = 0;
    for (const Row row : rows) {
      if (zone_of(row) != zone_of(rows.front())) return false;
      open += forced_[row] == undecided;
      forced_on += forced_[row] == 1;
      on_at_start += !freedom_.start.empty() && freedom_.start[row] == 1;
    }
    return forced_on == (open == 0 ? 1 : 0) && (freedom_.start.empty() || on_at_start == 1);
  }

  // Takes one-hot forms that share no row and were not taken before, in order, and gives each row's.
  Indices pack_one_hots() {
    Indices form_of(problem_.row_count(), none);
    taken_.resize(problem_.forms.size());
    for (std::uint32_t form = 0; form < problem_.forms.size(); ++form) {
      if (!problem_.forms[form].one_hot || taken_[form]) continue;
      const std::vector<Row> rows = rows_of(form);
      if (rows.size() == 1 && problem_.forms[form].kind != Form::Kind::domain) continue;
      if (!can_keep(rows) || std::ranges::any_of(rows, [&](Row row) { return form_of[row] != none; })) continue;
      for (const Row row : rows) form_of[row] = form;
      taken_[form] = true;
    }
    return form_of;
  }

  // A permutation is n columns that each cross the same n choices, which have n rows each.
  std::map<Row, Square> find_squares(const Indices& choice_of, const Indices& column_of) {
    std::map<Indices, Indices> columns_crossing;
    for (std::uint32_t form = 0; form < problem_.forms.size(); ++form) {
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
      const auto fits = [&](std::uint32_t line) { return problem_.terms[line].size() == columns.size(); };
      if (columns.size() != lines.size() || !std::ranges::all_of(lines, fits)) continue;
      Square square = open_square(lines, column_of);
      if (!is_worth_keeping(square)) continue;
      for (const std::uint32_t form : lines) sites_.kept[form] = 1;
      for (const std::uint32_t form : columns) sites_.kept[form] = 1;
      Row first = none;
      for (const std::vector<Row>& line : square) first = std::min(first, std::ranges::min(line));
      squares[first] = std::move(square);
    }
    return squares;
  }

  // Without the lines and columns in which a row is forced on.
  Square open_square(const Indices& lines, const Indices& column_of) const {
    const auto is_settled = [&](std::uint32_t form) {
      return std::ranges::any_of(problem_.terms[form],
                                 [&](const Term& term) { return forced_[problem_.factors[term.first]] == 1; });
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

  void add_site(MoveGroup::Kind kind, std::span<const Row> rows) {
    for (std::uint32_t index = 0; index < rows.size(); ++index) {
      sites_.places[rows[index]] = {static_cast<std::uint32_t>(sites_.size()), index};
    }
    sites_.list.push_back({kind, zone_of(rows.front()), static_cast<std::uint32_t>(sites_.permutations.size())});
    sites_.rows.push_back(rows);
  }

  void add_choice(std::uint32_t form) {
    std::vector<Row> rows = rows_of(form);
    std::erase_if(rows, [&](Row row) { return forced_[row] != undecided; });
    add_site(MoveGroup::Kind::choice, rows);
    sites_.kept[form] = 1;
  }

  void add_permutation(Square square) {
    Permutation permutation = tour_of(problem_, square);
    if (!permutation.is_tour()) {
      permutation = tour_of(problem_, transposed(square));
      if (permutation.is_tour()) square = transposed(square);
    }
    permutation.first_site = sites_.size();
    permutation.size = square.size();
    for (const std::vector<Row>& line : square) add_site(MoveGroup::Kind::line, line);
    sites_.permutations.push_back(std::move(permutation));
  }

  const Problem& problem_;
  const Freedom& freedom_;
  Sites& sites_;
  Features forced_;
  std::vector<bool> taken_;
};

}  // namespace

Sites::Sites(const Problem& problem, const Freedom& freedom)
    : places(problem.row_count()), kept(problem.forms.size()), resting(problem.off) {
  Freedom whole = freedom;
  whole.held.resize(problem.row_count(), undecided);
  SiteFinder(problem, whole, *this).find();
  any_form_changes = std::ranges::count(kept, 0) > 0;
}

Features Sites::random_state(Random& random) const {
  Features features = resting;
  for (std::size_t site = 0; site < size(); ++site) {
    if (list[site].kind == MoveGroup::Kind::choice) features[rows[site][random.below(rows[site].size())]] = 1;
    if (list[site].kind == MoveGroup::Kind::flip && random.bits() % 2 == 1) features[rows[site].front()] = 1;
  }
  for (const Permutation& permutation : permutations) {
    Indices columns(permutation.size);
    std::iota(columns.begin(), columns.end(), 0);
    random.shuffle(std::span(columns));
    for (std::uint32_t line = 0; line < permutation.size; ++line) {
      features[rows[permutation.first_site + line][columns[line]]] = 1;
    }
  }
  return features;
}

double Sites::bits() const {
  double total = 0;
  for (std::size_t site = 0; site < size(); ++site) {
    std::size_t options = list[site].kind == MoveGroup::Kind::flip ? 2 : rows[site].size();
    if (list[site].kind == MoveGroup::Kind::line) options -= site - permutations[list[site].permutation].first_site;
    total += std::log2(static_cast<double>(options));
  }
  return total;
}

}  // namespace nnp::optimise
