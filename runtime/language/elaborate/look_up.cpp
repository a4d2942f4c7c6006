#include "runtime/language/elaborate/look_up.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/model/shorthand.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/operators.h"

namespace nnp::language {
namespace {

using model::Domain;
using model::Row;

// A table with no more cells is multiplied out.
constexpr std::size_t few_cells = 64;

const Value* value_in(const Subscript& subscript) { return std::get_if<Value>(&subscript.choice); }
bool is_picked(const Subscript& subscript) { return value_in(subscript) && holds_units(*value_in(subscript)); }

// An index that one unit decides, such as `p` or `p - 1`.
struct Pick {
  Space space;
  const model::Group* group = nullptr;
  model::Unit unit = 0;
  model::Polynomial index;

  std::size_t value_count() const {
    if (group->domain == Domain::integer) return group->digits.span + 1;
    return group->domain == Domain::categorical ? group->values.size() : 2;
  }

  double value(std::size_t place) const {
    if (group->domain == Domain::categorical) return group->values[place];
    return group->domain == Domain::spin && place == 0 ? -1 : group->digits.lowest + static_cast<double>(place);
  }

  Value has_value(std::size_t place) const {
    if (group->domain != Domain::categorical)
      return apply(Operation::equal, std::make_shared<Units>(space, unit), value(place));
    return std::make_shared<Formula>(space, model::Sum::feature(group->first_row(unit) + place));
  }

  double index_at(std::size_t place) const {
    const Row first = group->first_row(unit);
    double sum = index.constant;
    for (std::size_t term = 0; term < index.term_count(); ++term) {
      const Row own = index.factors(term)[0] - first;
      const double feature = group->domain == Domain::categorical ? own == place
                             : group->domain == Domain::integer   ? group->digits.is_on(own, value(place))
                                                                  : value(place);
      sum += index.coefficient(term) * feature;
    }
    return sum;
  }

  // These two are for a categorical unit, and have an entry for each value.
  std::vector<double> indices() const {
    std::vector<double> all(group->rows_per_unit(), index.constant);
    for (std::size_t term = 0; term < index.term_count(); ++term)
      all[index.factors(term)[0] - group->first_row(unit)] += index.coefficient(term);
    return all;
  }

  std::vector<Row> rows() const {
    std::vector<Row> all(group->rows_per_unit());
    std::iota(all.begin(), all.end(), group->first_row(unit));
    return all;
  }
};

Pick pick_of(const Value& given) {
  const Formula formula = formula_of(given);
  model::Expression index = formula.sum.expression(check_interrupt);
  const std::span<const Row> rows = index.polynomial.all_factors();
  const model::Network& network = *formula.space.network;
  const auto unit_of = [&](Row row) { return network.group_of_row(row).unit_of(row); };
  const Units* units = given.as<Units>();
  if (!units && (!index.functions.empty() || rows.empty() || unit_of(rows.front()) != unit_of(rows.back()) ||
                 rows.size() != index.polynomial.term_count())) {
    fail("an index can depend on only one unit, as `p` and `p - 1` do");
  }
  const model::Unit unit = units ? units->unit() : unit_of(rows.front());
  const model::Group& group = network.group_of_unit(unit);
  if (group.domain == Domain::gaussian) fail("`{}` is gaussian, so it cannot be an index", network.unit_name(unit));
  return {formula.space, &group, unit, std::move(index.polynomial)};
}

std::optional<Value> table_term(const Space& space, model::TableTerm term, std::span<const double> cells) {
  term.table = model::shared_table(cells);
  const bool is_new = term.table.use_count() == 1;
  if (is_new && !std::ranges::all_of(cells, [](double cell) { return std::isfinite(cell); })) return std::nullopt;
  return std::make_shared<Formula>(space, model::Sum(std::move(term)));
}

// Where two categorical units pick one number.
std::optional<Value> look_up_pair(const Value& target, Subscripts subscripts, std::array<std::size_t, 2> axes) {
  const std::array picks{pick_of(*value_in(subscripts[axes[0]])), pick_of(*value_in(subscripts[axes[1]]))};
  check_same_network(picks[0].space, picks[1].space);
  if (!target.is(Value::Kind::array) || picks[0].space.is_schedule || picks[0].unit == picks[1].unit ||
      picks[0].group->values.size() * picks[1].group->values.size() <= few_cells) {
    return std::nullopt;
  }
  const Shape shape = shape_of(target);
  for (const int side : {0, 1}) subscripts[axes[side]].choice = picks[side].index_at(0);
  const std::optional<std::size_t> corner = single_position(target, shape, subscripts);
  if (!corner) return std::nullopt;
  std::array<std::vector<std::size_t>, 2> positions;
  for (const int side : {0, 1}) {
    for (const double index : picks[side].indices()) {
      subscripts[axes[side]].choice = index;
      positions[side].push_back(*single_position(target, shape, subscripts));
    }
    subscripts[axes[side]].choice = picks[side].index_at(0);
  }
  const Array& elements = target.elements();
  std::vector<double> cells(element_count(std::array{positions[0].size(), positions[1].size()}));
  auto cell = cells.begin();
  for (const std::size_t line : positions[0]) {
    for (const std::size_t column : positions[1]) *cell++ = elements[line + column - *corner];
  }
  return table_term(picks[0].space, {1, picks[0].rows(), picks[1].rows()}, cells);
}

// The sum, over the unit's values, of what is picked times whether it has that value.
Value look_up_each_value(const Value& target, Subscripts subscripts, std::span<const std::size_t> axes) {
  const Pick pick = pick_of(*value_in(subscripts[axes.front()]));
  std::vector<std::pair<std::size_t, Pick>> decided;  // the axes that this unit picks along
  for (const std::size_t axis : axes) {
    Pick own = pick_of(*value_in(subscripts[axis]));
    check_same_network(own.space, pick.space);
    if (own.unit == pick.unit) decided.emplace_back(axis, std::move(own));
  }
  Value total = 0;
  // From the last, so that an integer with too wide a range is refused at once.
  for (std::size_t place = pick.value_count(); place-- > 0;) {
    check_interrupt();
    for (const auto& [axis, own] : decided) subscripts[axis].choice = own.index_at(place);
    total = apply(Operation::add, total, apply(Operation::multiply, pick.has_value(place), index(target, subscripts)));
  }
  return total;
}

// Arrays of indices go together element by element, as they do for numbers.
Value look_up_each_item(const Value& target, const Subscripts& subscripts, const Shape& shape) {
  for (bool follows_slice = false; const Subscript& subscript : subscripts) {
    const Value* given = value_in(subscript);
    follows_slice = follows_slice || !given;
    if (!given || shape_of(*given).empty()) continue;
    if (follows_slice) fail("an array of units cannot be an index after a slice; take the units one at a time");
    if (shape_of(*given) != shape)
      fail("these indices have the shapes {} and {}, but beside units they need the same", shape_text(shape),
           shape_text(shape_of(*given)));
  }
  std::vector<Value> items;
  for (std::size_t item = 0; item < shape.front(); ++item) {
    Subscripts own = subscripts;
    for (Subscript& subscript : own) {
      const Value* given = value_in(subscript);
      if (given && !shape_of(*given).empty()) subscript.choice = item_of(*given, item);
    }
    items.push_back(index(target, own));
  }
  return stack_values(std::move(items));
}

// The rows of a vector whose elements are each one row, times a number that they share.
struct ScaledRows {
  Space space;
  std::vector<Row> rows;
  double scale = 1;
};

std::optional<ScaledRows> scaled_rows_of(const Value& vector) {
  ScaledRows found;
  for (std::size_t index = 0, length = length_of(vector); index < length; ++index) {
    const Formula formula = formula_of(item_of(vector, index));
    if (formula.sum.term_count() != 1 || formula.sum.constant() != 0 || formula.space.is_schedule) return std::nullopt;
    const model::Polynomial terms = formula.sum.without_tables(check_interrupt).polynomial;
    if (terms.all_factors().size() != 1 || (index > 0 && terms.coefficient(0) != found.scale)) return std::nullopt;
    check_same_network(found.space, formula.space);
    const Row row = terms.all_factors()[0];
    if (formula.space.network->group_of_row(row).domain == Domain::gaussian) return std::nullopt;
    found.space = formula.space;
    found.scale = terms.coefficient(0);
    found.rows.push_back(row);
  }
  return found;
}

std::vector<model::Unit> sorted_units_of(const ScaledRows& side) {
  std::vector<model::Unit> units;
  units.reserve(side.rows.size());
  for (const Row row : side.rows) units.push_back(side.space.network->group_of_row(row).unit_of(row));
  std::ranges::sort(units);
  return units;
}

}  // namespace

bool depends_on_units(const Subscripts& subscripts) { return std::ranges::any_of(subscripts, is_picked); }

Value look_up(const Value& target, const Subscripts& subscripts) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < subscripts.size(); ++axis) {
    if (!is_picked(subscripts[axis])) continue;
    const Shape shape = shape_of(*value_in(subscripts[axis]));
    if (!shape.empty()) return look_up_each_item(target, subscripts, shape);
    axes.push_back(axis);
  }
  const auto pair = axes.size() == 2 ? look_up_pair(target, subscripts, {axes[0], axes[1]}) : std::nullopt;
  Value found = pair ? *pair : look_up_each_value(target, subscripts, axes);
  if (!target.is(Value::Kind::array) || !target.elements().is_boolean()) return found;
  return map_values(found, [](const Value& element) {
    const auto truth = std::make_shared<Formula>(formula_of(element));
    truth->is_truth = true;
    return truth;
  });
}

std::optional<Value> product_through(const Value& left, const Value& matrix, const Value& right) {
  if (!matrix.is(Value::Kind::array) || !holds_units(right)) return std::nullopt;
  const Shape shape = shape_of(matrix);
  if (shape.size() != 2 || element_count(shape) <= few_cells || shape_of(left) != Shape{shape[0]} ||
      shape_of(right) != Shape{shape[1]}) {
    return std::nullopt;
  }
  std::optional<ScaledRows> first = scaled_rows_of(left);
  std::optional<ScaledRows> second = first ? scaled_rows_of(right) : std::nullopt;
  if (!second) return std::nullopt;
  check_same_network(first->space, second->space);
  const auto is_in_first = [units = sorted_units_of(*first)](model::Unit unit) {
    return std::ranges::binary_search(units, unit);
  };
  if (std::ranges::any_of(sorted_units_of(*second), is_in_first)) return std::nullopt;
  const Array& elements = matrix.elements();
  const std::vector<double> unpacked = elements.palette() ? elements.to_vector() : std::vector<double>();
  return table_term(first->space, {first->scale * second->scale, std::move(first->rows), std::move(second->rows)},
                    elements.palette() ? unpacked : elements.values());
}

}  // namespace nnp::language
