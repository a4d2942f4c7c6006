#include "runtime/language/values/states.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/language/values/display.h"

namespace nnp::language {
namespace {

using model::Domain;
using model::Group;
using model::Network;
using model::Role;
using Groups = std::vector<const Group*>;

bool covers(Cover cover, Role role) {
  switch (cover) {
    case Cover::visible:
      return role != Role::hidden;
    case Cover::hidden:
      return role == Role::hidden;
    case Cover::inputs:
      return role == Role::input;
    case Cover::outputs:
      return role == Role::output;
    default:
      return true;
  }
}

std::string unit_noun(const Network& network, Cover cover) {
  constexpr std::array nouns{"unit", "visible unit", "hidden unit", "input", "output"};
  const bool whole = cover == Cover::visible && covered_unit_count(network, cover) == network.unit_count();
  return nouns[whole ? 0 : static_cast<std::size_t>(cover)];
}

// What is left of `shape` before `ending`, if it ends so.
std::optional<Shape> axes_before(const Shape& shape, const Shape& ending) {
  if (shape.size() < ending.size() || !std::equal(ending.rbegin(), ending.rend(), shape.rbegin())) return std::nullopt;
  return Shape(shape.begin(), shape.end() - static_cast<std::ptrdiff_t>(ending.size()));
}

States as_rows(const Array& array, Shape batch, std::size_t width) {
  return {array.reshaped({element_count(batch), width}).marked_boolean(false), std::move(batch)};
}

// Where the group's units start in a row over `groups`.
std::optional<std::size_t> column_of(const Group& group, const Groups& groups) {
  std::size_t column = 0;
  for (const Group* other : groups) {
    if (other == &group) return column;
    column += other->units.size();
  }
  return std::nullopt;
}

bool allows(const Group& group, double value, StateForm form) {
  if (std::isnan(value)) return form.unknowns;
  switch (group.domain) {
    case Domain::binary:
      return form.probabilities ? value >= 0 && value <= 1 : value == 0 || value == 1;
    case Domain::spin:
      return std::abs(value) == 1;
    case Domain::categorical:
      return std::ranges::find(group.values, value) != group.values.end();
    case Domain::integer:
      return value == std::rint(value) && group.digits.lowest <= value && value <= group.digits.highest();
    default:
      return std::isfinite(value);
  }
}

std::string domain_text(const Group& group, StateForm form) {
  if (group.domain == Domain::binary)
    return form.probabilities ? "a binary unit takes a probability from 0 to 1" : "a binary unit is 0 or 1";
  if (group.domain == Domain::spin) return "a spin is -1 or 1";
  if (group.domain == Domain::gaussian) return "a gaussian unit is a finite number";
  if (group.domain == Domain::integer)
    return text("it is a whole number from {:.0f} to {:.0f}", group.digits.lowest, group.digits.highest());
  std::vector<std::string> values(group.values.size());
  std::ranges::transform(group.values, values.begin(), number_text);
  return text("it can only be {}", quoted_list(values, "or"));
}

[[noreturn]] void refuse_value(const Network& network, model::Unit unit, double value, const std::string& row,
                               StateForm form) {
  const Group& group = network.group_of_unit(unit);
  const std::string place = text("`{}` is {}{}", network.unit_name(unit), number_text(value), row);
  if (std::isnan(value)) fail("{}, but every value must be known here", place);
  Error error(text("{}, but {}", place, domain_text(group, form)));
  if (group.domain == Domain::spin && value == 0) error.notes.emplace_back("`2 * x - 1` turns 0 and 1 into spins");
  if (group.domain == Domain::binary && value == -1) error.notes.emplace_back("`(x + 1) / 2` turns spins into 0 and 1");
  if (group.domain == Domain::binary && value > 1 && value <= 255 && value == std::rint(value)) {
    error.notes.emplace_back(form.probabilities ? "for grey levels, `x / 255` gives probabilities, and `x > 127` bits"
                                                : "for grey levels, `x > 127` gives bits");
  }
  throw std::move(error);
}

// The first of `count` elements from `first` on that is not allowed, or `count`.
std::size_t first_refused(const Array& rows, std::size_t first, std::size_t count, const Group& group, StateForm form,
                          const std::array<bool, 256>& allowed_bytes) {
  if (rows.palette()) {
    const auto bytes = rows.bytes().subspan(first, count);
    return std::ranges::find_if_not(bytes, [&](std::uint8_t byte) { return allowed_bytes[byte]; }) - bytes.begin();
  }
  const auto values = rows.values().subspan(first, count);
  return std::ranges::find_if_not(values, [&](double value) { return allows(group, value, form); }) - values.begin();
}

void check_domains(const States& states, const Network& network, StateForm form) {
  const Array& rows = states.rows;
  std::size_t column = 0;
  for (const Group* group : covered_groups(network, form.cover)) {
    std::array<bool, 256> allowed_bytes{};
    if (rows.palette()) {
      std::ranges::transform(*rows.palette(), allowed_bytes.begin(),
                             [&](double value) { return allows(*group, value, form); });
    }
    for (std::size_t row = 0; row < states.count(); ++row) {
      const std::size_t first = row * rows.shape()[1] + column;
      const std::size_t bad = first_refused(rows, first, group->units.size(), *group, form, allowed_bytes);
      if (bad == group->units.size()) continue;
      refuse_value(network, group->units.begin + bad, rows[first + bad],
                   states.batch.empty() ? "" : text(" in row {}", row), form);
    }
    column += group->units.size();
  }
}

[[noreturn]] void refuse_shape(const Shape& shape, const Network& network, Cover cover) {
  const Groups groups = covered_groups(network, cover);
  const std::string given = shape.size() > 1 ? text("these states have shape {}", shape_text(shape))
                                             : text("this state has {}", counted(element_count(shape), "value"));
  const std::string units = counted(covered_unit_count(network, cover), unit_noun(network, cover));
  Error error(text("{}, but `{}` has {}", given, network.name, units));
  if (groups.size() == 1 && groups.front()->dimensions.size() > 1) {
    error.notes.push_back(text("`{}` has shape {}", groups.front()->name, shape_text(declared_shape(*groups.front()))));
  }
  throw std::move(error);
}

std::optional<States> match_shape(const Array& array, const Network& network, Cover cover) {
  const Groups groups = covered_groups(network, cover);
  const std::size_t width = covered_unit_count(network, cover);
  std::optional<Shape> batch;
  if (groups.size() == 1 && groups.front()->dimensions.size() > 1) {
    batch = axes_before(array.shape(), declared_shape(*groups.front()));
  }
  if (!batch) batch = axes_before(array.shape(), {width});
  if (!batch && width == 1 && array.rank() == 0) batch = Shape{};
  return batch ? std::optional(as_rows(array, *batch, width)) : std::nullopt;
}

States read_array(const Value& value, const Network& network, StateForm form) {
  const Array array = value.array();
  const bool is_whole_state = value.notes().network && value.notes().cover == Cover::all &&
                              value.notes().network->unit_count() == network.unit_count();
  std::vector<Cover> forms{form.cover};
  if (is_whole_state) forms.insert(forms.begin(), Cover::all);
  if (form.cover == Cover::all && form.unknowns) forms.push_back(Cover::visible);
  for (const Cover cover : forms) {
    const auto states = match_shape(array, network, cover);
    if (states) return {change_cover(states->rows, network, cover, form.cover), states->batch};
  }
  refuse_shape(array.shape(), network, form.cover);
}

// One number stands for all of a group's units.
States read_group(const Value& value, const Group& group) {
  if (!value.is_numeric()) fail("`{}` needs numbers, but it is given {}", group.name, value.description());
  const std::size_t width = group.units.size();
  if (value.is_scalar()) return {Array({1, width}, std::vector<double>(width, value.number()))};
  const Array& array = value.elements();
  std::optional<Shape> batch = axes_before(array.shape(), declared_shape(group));
  if (!batch) batch = axes_before(array.shape(), {width});
  if (batch) return as_rows(array, *batch, width);
  fail("`{}` has shape {}, but it is given {}", group.name, shape_text(declared_shape(group)), value.description());
}

States read_record(const Record& record, const Network& network, StateForm form) {
  const Groups groups = covered_groups(network, form.cover);
  std::vector<std::string> names;
  for (const Group* group : groups) names.push_back(group->name);
  Shape batch;
  std::vector<std::pair<std::size_t, States>> parts;
  for (const auto& [name, value] : record.fields) {
    const Group* group = network.find_group(name);
    if (!group) {
      Error error(text("`{}` has no group `{}`{}", network.name, name, suggest_choice(name, names)));
      if (parts.empty() && is_table(record))
        error.notes.emplace_back("a record gives values by group; `load` reads a table's numbers as a matrix");
      throw std::move(error);
    }
    const auto column = column_of(*group, groups);
    if (!column) fail("only {}s can be given here, and `{}` has none", unit_noun(network, form.cover), name);
    const States& part = parts.emplace_back(*column, read_group(value, *group)).second;
    if (!batch.empty() && !part.batch.empty() && part.batch != batch) {
      fail("`{}` is a batch of shape {}, but a group before it has {}", name, shape_text(part.batch),
           shape_text(batch));
    }
    if (batch.empty()) batch = part.batch;
  }
  for (const std::string& name : names) {
    if (!form.unknowns && !record.find(name)) fail("this record gives no values for `{}`", name);
  }
  const Shape shape{element_count(batch), covered_unit_count(network, form.cover)};
  std::vector<double> values(element_count(shape), unknown);
  for (const auto& [column, part] : parts) {
    const std::size_t width = part.rows.shape()[1];
    for (std::size_t row = 0; row < shape[0]; ++row) {
      part.rows.copy_to(part.batch.empty() ? 0 : row * width,
                        std::span(values).subspan(row * shape[1] + column, width));
    }
  }
  return {Array(shape, std::move(values)), batch};
}

bool has_two_values(const Group* group) { return group->domain == Domain::binary || group->domain == Domain::spin; }

template <typename T>
std::vector<T> copy_groups(std::span<const T> rows, const Shape& shape, const Groups& from, const Groups& to, T blank) {
  std::vector<T> copied(element_count(shape), blank);
  std::size_t column = 0;
  for (const Group* group : to) {
    const auto source = column_of(*group, from);
    for (std::size_t row = 0; source && row < shape[0]; ++row) {
      std::copy_n(rows.data() + row * (rows.size() / shape[0]) + *source, group->units.size(),
                  copied.data() + row * shape[1] + column);
    }
    column += group->units.size();
  }
  return copied;
}

}  // namespace

Shape declared_shape(const Group& group) {
  Shape shape;
  for (const model::Dimension& dimension : group.dimensions) shape.push_back(dimension.size);
  return shape;
}

std::optional<Cover> cover_called(std::string_view word) {
  if (word == "all") return Cover::all;
  if (word == "visible") return Cover::visible;
  return word == "hidden" ? std::optional(Cover::hidden) : std::nullopt;
}

std::vector<const Group*> covered_groups(const Network& network, Cover cover) {
  Groups groups;
  for (const Group& group : network.groups) {
    if (covers(cover, group.role)) groups.push_back(&group);
  }
  return groups;
}

std::size_t covered_unit_count(const Network& network, Cover cover) {
  std::size_t count = 0;
  for (const Group* group : covered_groups(network, cover)) count += group->units.size();
  return count;
}

States read_states(const Value& value, const Network& network, StateForm form) {
  if (!value.is(Value::Kind::record) && !value.is_numeric()) value.refuse("a state: an array or a record of groups");
  States states = value.is_numeric() ? read_array(value, network, form) : read_record(value.record(), network, form);
  check_domains(states, network, form);
  return states;
}

States read_states(const Call& call, std::string_view argument, const Network& network, StateForm form) {
  return call.about(argument, [&](const Value& value) { return read_states(value, network, form); });
}

Starts read_starts(const Call& call, const Network& network, std::size_t default_chains,
                   std::optional<std::size_t> started) {
  std::optional<std::size_t> chains = call.has("chains") ? std::optional(call.count("chains", 1)) : started;
  if (started == 0) call.fail_at("start", "`start` has no rows");
  if (started && chains != started)
    call.fail_at("start", "`start` has {}, but `chains` is {}", counted(*started, "chain"), *chains);
  const auto read = [&](std::string_view argument) -> std::optional<Array> {
    if (!call.has(argument)) return std::nullopt;
    const States states = read_states(call, argument, network, partial_states);
    if (states.count() == 0) call.fail_at(argument, "`{}` has no rows", argument);
    if (states.count() > 1 && chains.value_or(states.count()) != states.count()) {
      call.fail_at(argument, "`{}` has {} rows, and each row is a chain, but there {}", argument, states.count(),
                   chains == 1 ? "is 1 chain" : text("are {} chains", *chains));
    }
    if (states.count() > 1) chains = states.count();
    return states.rows;
  };
  Starts starts{0, started ? std::nullopt : read("start"), read("clamp")};
  starts.chains = chains.value_or(default_chains);
  return starts;
}

Array change_cover(const Array& rows, const Network& network, Cover from, Cover to) {
  const Groups sources = covered_groups(network, from);
  const Groups targets = covered_groups(network, to);
  if (sources == targets) return rows;
  const Shape shape{rows.shape()[0], covered_unit_count(network, to)};
  if (const Array::Palette* palette = rows.palette()) {
    const auto* blank = std::ranges::find_if(*palette, [](double value) { return std::isnan(value); });
    if (blank != palette->end() || std::ranges::includes(sources, targets)) {
      const auto byte = static_cast<std::uint8_t>(blank - palette->begin());
      return {shape, copy_groups(rows.bytes(), shape, sources, targets, byte), *palette};
    }
  }
  return {shape, copy_groups<double>(rows.to_vector(), shape, sources, targets, unknown)};
}

Value state_value(Array states, NetworkPointer network, Cover cover) {
  const Origin origin{.two_valued_units = std::ranges::all_of(covered_groups(*network, cover), has_two_values)};
  return Value(std::move(states), {std::move(network), cover}).with_origin(origin);
}

Value state_value(const Array& rows, const Shape& batch, NetworkPointer network, Cover cover) {
  Shape shape = batch;
  shape.push_back(rows.shape().back());
  return state_value(rows.reshaped(std::move(shape)), std::move(network), cover);
}

std::optional<GroupPlace> place_of_group(const Value& states, std::string_view name) {
  const NetworkPointer& network = states.notes().network;
  const Group* group = network ? network->find_group(name) : nullptr;
  const auto column = group ? column_of(*group, covered_groups(*network, states.notes().cover)) : std::nullopt;
  if (!column) return std::nullopt;
  GroupPlace place{group, *column, shape_of(states), {.pictures = group->dimensions.size() == 2}};
  place.shape.pop_back();
  place.notes.labels.resize(place.shape.size());
  for (const model::Dimension& dimension : group->dimensions) {
    place.shape.push_back(dimension.size);
    place.notes.labels.emplace_back(network, dimension.labels.empty() ? nullptr : &dimension.labels);
  }
  return place;
}

std::optional<Value> group_of_states(const Value& states, std::string_view name) {
  if (!states.notes().network) return std::nullopt;
  // Or a loop over `state.x[i]` would copy the group at each turn.
  if (const Value* known = states.known_groups().find(name)) return *known;
  const auto place = place_of_group(states, name);
  if (!place) return std::nullopt;

  const Array& array = states.elements();
  const std::size_t width = array.shape().back();
  const std::size_t size = place->group->units.size();
  std::vector<std::size_t> starts(array.size() / width);
  for (std::size_t row = 0; row < starts.size(); ++row) starts[row] = row * width + place->column;
  Value part =
      Value(size == width ? array.reshaped(place->shape) : array.take(place->shape, starts, size), place->notes)
          .with_origin({.two_valued_units = has_two_values(place->group)});
  states.known_groups().set(name, part);
  return part;
}

}  // namespace nnp::language
