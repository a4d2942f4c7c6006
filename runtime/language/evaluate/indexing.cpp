#include "runtime/language/evaluate/indexing.h"

#include <algorithm>

#include "compiler/diagnostics/suggest.h"
#include "runtime/language/elaborate/look_up.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/units.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

const std::string* field_name_in(const Subscripts& subscripts) {
  const Value* only = subscripts.size() == 1 ? std::get_if<Value>(&subscripts.front().choice) : nullptr;
  return only && only->is(Kind::string) ? &only->string() : nullptr;
}

bool takes_all(const Index& index) {
  const Slice* slice = std::get_if<Slice>(&index);
  return slice && !slice->start && !slice->stop && slice->step == 1;
}

// For each axis of the result, the axis of the source that it is the whole of, if any.
std::vector<std::optional<std::size_t>> whole_axes(std::size_t rank, const std::vector<Index>& indices,
                                                   std::size_t result_rank) {
  std::vector<std::optional<std::size_t>> axes(result_rank);
  const bool has_arrays =
      std::ranges::any_of(indices, [](const Index& index) { return std::holds_alternative<Array>(index); });
  std::size_t source = 0;
  for (const Index& index : indices) source += axes_used(index);
  for (; rank > source; --rank) axes[--result_rank] = rank - 1;
  // The slices before arrays of indices stay in front too, unless a slice between those sends their axes there.
  const auto is_slice = [](const Index& index) { return std::holds_alternative<Slice>(index); };
  const auto picks = std::ranges::find_if_not(indices, is_slice);
  if (has_arrays && std::is_partitioned(picks, indices.end(), std::not_fn(is_slice))) {
    for (std::size_t axis = 0; indices.begin() + axis != picks; ++axis) {
      if (takes_all(indices[axis])) axes[axis] = axis;
    }
  }
  for (auto index = indices.rbegin(); index != indices.rend() && !std::holds_alternative<Array>(*index); ++index) {
    --source;
    if (std::holds_alternative<std::int64_t>(*index) && has_arrays) break;
    if (std::holds_alternative<Slice>(*index)) --result_rank;
    if (takes_all(*index)) axes[result_rank] = source;
  }
  return axes;
}

ArrayNotes notes_after(const ArrayNotes& before, std::size_t rank,
                       const std::vector<std::optional<std::size_t>>& axes) {
  ArrayNotes notes;
  if (!axes.empty() && axes.back() == rank - 1) notes = {before.network, before.cover};
  notes.pictures = before.pictures && axes.size() >= 2 && axes.back() == rank - 1 && axes[axes.size() - 2] == rank - 2;
  if (before.labels.empty()) return notes;
  for (const auto& axis : axes) notes.labels.push_back(axis ? before.labels[*axis] : nullptr);
  return notes;
}

// The same rows of each column.
Value index_table(const Record& table, Subscripts subscripts) {
  for (Subscript& subscript : subscripts) subscript.is_position = true;
  Record rows;
  for (const auto& [name, column] : table.fields) {
    if (shape_of(column).empty()) fail("only a table has rows to index, and the field `{}` is not a column", name);
    rows.fields.emplace_back(name, index(column, subscripts));
  }
  return rows;
}

Value take_step(const Value& whole, const PathStep& step) {
  const std::string* name = std::get_if<std::string>(&step);
  return name ? field_of(whole, *name) : index(whole, std::get<Subscripts>(step));
}

void assign_elements(Value& whole, const Subscripts& subscripts, const Value& part) {
  if (!whole.is(Kind::array) && !whole.is(Kind::list)) fail("the parts of {} cannot be replaced", whole.description());
  const Shape shape = shape_of(whole);
  if (whole.is(Kind::array) && part.is(Kind::number) && !whole.elements().is_boolean()) {
    if (const auto position = single_position(whole, shape, subscripts)) {
      return whole.own_elements().set(*position, part.number());
    }
  }
  Selection selection = indexing(shape, read_indices(whole, shape, subscripts));
  if (whole.is(Kind::array) && part.is_numeric())
    return nnp::assign(whole.own_elements(), std::move(selection), part.array());
  List list = to_list(whole);
  const std::vector<std::size_t> places = selection.positions();
  if (selection.shape.empty()) {
    list.items[places.front()] = part;
  } else {
    const std::vector<std::size_t> sources = broadcasting(shape_of(part), selection.shape).positions();
    for (std::size_t index = 0; index < places.size(); ++index)
      list.items[places[index]] = element_of(part, sources[index]);
  }
  whole = std::move(list);
}

// state.name = values
void assign_group(Value& states, const std::string& name, const Value& part) {
  const Array& array = states.elements();
  const Value places =
      field_of(Value(Value(WholeRange{0, array.size()}).elements().reshaped(array.shape()), states.notes()), name);
  Array changed = array.reshaped({array.size()});
  nnp::assign(changed, indexing(changed.shape(), std::array{Index(places.array())}), part.array());
  states = Value(changed.reshaped(array.shape()), states.notes()).with_origin(states.origin());
}

const std::string* field_name_in(const PathStep& step) {
  const auto* subscripts = std::get_if<Subscripts>(&step);
  return subscripts ? field_name_in(*subscripts) : &std::get<std::string>(step);
}

// Does `state.name[i] = number` without taking the group out, if the path is such. Gives whether it is.
bool assign_one_unit(Value& states, std::span<const PathStep> path, const Value& part) {
  if (path.size() != 2 || !part.is(Kind::number)) return false;
  const std::string* name = field_name_in(path[0]);
  const auto* subscripts = std::get_if<Subscripts>(&path[1]);
  const auto place = name && subscripts ? place_of_group(states, *name) : std::nullopt;
  if (!place) return false;
  const Value labels_alone(Array(), place->notes);
  const auto position = single_position(labels_alone, place->shape, *subscripts);
  if (!position) return false;
  const std::size_t size = place->group->units.size();
  const std::size_t width = states.elements().shape().back();
  states.own_elements().set(*position / size * width + place->column + *position % size, part.number());
  return true;
}

// The field of a record or the item of a list that a step leads to, if it is just one.
std::optional<std::size_t> part_position(const Value& whole, const PathStep& step) {
  const auto* subscripts = std::get_if<Subscripts>(&step);
  if (subscripts && whole.is(Kind::list)) return single_position(whole, whole.list().shape, *subscripts);
  const std::string* name = field_name_in(step);
  return name && whole.is(Kind::record) ? whole.record().position(*name) : std::nullopt;
}

void assign_step(Value& whole, const PathStep& step, const Value& part) {
  const auto* subscripts = std::get_if<Subscripts>(&step);
  const std::string* name = field_name_in(step);
  if (name && whole.is(Kind::record)) {
    whole.set_field(*name, part);
  } else if (subscripts) {
    assign_elements(whole, *subscripts, part);
  } else if (whole.notes().network) {
    assign_group(whole, *name, part);
  } else {
    fail("the fields of {} cannot be replaced", whole.description());
  }
}

}  // namespace

Value index(const Value& target, const Subscripts& subscripts) {
  const Shape shape = shape_of(target);
  const std::string* name = field_name_in(subscripts);
  if (name && (shape.empty() || target.notes().network)) return field_of(target, *name);
  if (target.is(Kind::record)) return index_table(target.record(), subscripts);
  if (target.is(Kind::string)) fail("a string cannot be indexed; `split(x, \"\")` lists its characters");
  if (shape.empty()) fail("{} cannot be indexed", target.description());
  if (const auto position = single_position(target, shape, subscripts)) return element_of(target, *position);
  if (depends_on_units(subscripts)) return look_up(target, subscripts);

  const std::vector<Index> indices = read_indices(target, shape, subscripts);
  Selection selection = indexing(shape, indices);
  const auto axes = whole_axes(shape.size(), indices, selection.shape.size());
  if (const Units* units = target.as<Units>()) return units->select(selection, axes);
  if (target.is(Kind::array)) {
    return Value(gather(target.elements(), std::move(selection)), notes_after(target.notes(), shape.size(), axes))
        .with_origin(target.origin());
  }
  check_item_count(element_count(selection.shape));
  List list{selection.shape};
  for (const std::size_t position : selection.positions()) list.items.push_back(element_of(target, position));
  return list;
}

std::vector<std::string> field_names(const Value& target) {
  if (target.is(Kind::record)) return target.record().names();
  if (target.is(Kind::graph)) return {"nodes", "edges"};
  if (target.is(Kind::network)) return target.network_fields().names();
  if (target.is(Kind::object)) return target.object().field_names();
  std::vector<std::string> names;
  if (const NetworkPointer& network = target.notes().network) {
    for (const model::Group* group : covered_groups(*network, target.notes().cover)) names.push_back(group->name);
  }
  return names;
}

Value field_of(const Value& target, const std::string& name) {
  if (target.is(Kind::record) || target.is(Kind::network)) {
    const Record& record = target.is(Kind::record) ? target.record() : target.network_fields();
    if (const Value* found = record.find(name)) return *found;
  }
  if (target.is(Kind::graph) && name == "nodes") return WholeRange{0, target.graph().node_count};
  if (target.is(Kind::graph) && name == "edges") return target.graph().edges;
  if (auto found = target.is(Kind::object) ? target.object().field(name) : group_of_states(target, name)) return *found;

  const std::string hint = suggest_choice(name, field_names(target));
  if (target.notes().network) fail("this state has no group `{}`{}", name, hint);
  Error error(text("{} has no field `{}`{}", target.description(), name, hint));
  if (target.is(Kind::array)) {
    error.notes.emplace_back(name == "T"
                                 ? "write `transpose(x)`"
                                 : "only states that nnp returns know their groups; arithmetic gives a plain array");
  }
  throw std::move(error);
}

void bind_pattern(const syntax::Pattern& pattern, Value value, Scope& scope) {
  if (pattern.parts.empty()) return scope.bind(pattern.word.name, std::move(value));
  const std::span shape = axes_of(value);
  if (shape.empty() || shape.front() != pattern.parts.size()) {
    throw Error(text("this takes {} apart, but it is given {}", counted(pattern.parts.size(), "value"),
                     shape.empty() ? value.description() : text("{}", shape.front())),
                pattern.word.span);
  }
  for (std::size_t part = 0; part < shape.front(); ++part)
    bind_pattern(pattern.parts[part], item_of(value, part), scope);
}

Path evaluate_path(Evaluator& evaluator, const syntax::Expression& target, Frame& frame) {
  Path path;
  if (const auto* indexed = std::get_if<syntax::Index>(&target.node)) {
    path = evaluate_path(evaluator, *indexed->target, frame);
    path.emplace_back(evaluate_subscripts(evaluator, *indexed, frame));
  } else if (const auto* member = std::get_if<syntax::Member>(&target.node)) {
    path = evaluate_path(evaluator, *member->target, frame);
    path.emplace_back(member->field.name.text());
  }
  return path;
}

Value follow(Value whole, std::span<const PathStep> path) {
  for (const PathStep& step : path) whole = take_step(whole, step);
  return whole;
}

bool append_in_place(Value& whole, std::span<const PathStep> path, Value& items, const Value& more) {
  if (!path.empty()) {
    const auto position = part_position(whole, path.front());
    bool is_done = false;
    if (position) {
      whole.change_part(*position,
                        [&](Value& inner) { is_done = append_in_place(inner, path.subspan(1), items, more); });
    }
    return is_done;
  }
  if (!whole.shares_contents(items)) return false;
  const std::size_t rank = axes_of(more).size();
  const Value rows = rank > 0 && rank < axes_of(items).size() ? stack_values({more}) : more;
  if (!whole.can_extend(rows)) return false;
  items = {};
  whole.extend(rows);
  return true;
}

void assign(Value& whole, std::span<const PathStep> path, const Value& part) {
  if (path.empty()) {
    whole = part;
    return;
  }
  // In place, or a loop over `table.column[i] = x` would copy the column at each turn. But a list that loses its
  // last string has to be made again, as an array.
  const auto position = part_position(whole, path.front());
  const bool may_become_array = position && whole.is(Kind::list) && path.size() == 1 && part.is_scalar() &&
                                !whole.list().items[*position].is_scalar();
  if (position && !may_become_array) {
    return whole.change_part(*position, [&](Value& inner) { assign(inner, path.subspan(1), part); });
  }
  if (path.size() == 1) return assign_step(whole, path.front(), part);
  if (assign_one_unit(whole, path, part)) return;
  Value inner = take_step(whole, path.front());
  assign(inner, path.subspan(1), part);
  assign_step(whole, path.front(), inner);
}

}  // namespace nnp::language
