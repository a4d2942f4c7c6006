#include "runtime/language/elaborate/parts.h"

#include <algorithm>
#include <numeric>

#include "compiler/diagnostics/suggest.h"
#include "compiler/model/analysis/kind.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/trained.h"

namespace nnp::language {
namespace {

using model::Group;
using model::Network;
using model::Unit;

const Group& port_for(const Network& part, const std::vector<const Group*>& ports, const Argument& argument,
                      std::size_t position) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Group* port : ports) names.push_back(port->name);
  if (argument.name.empty()) {
    if (position < ports.size()) return *ports[position];
    fail("`{}` has only {} to join", part.name, quoted_list(names));
  }
  const auto found = std::ranges::find(names, argument.name);
  if (found != names.end()) return *ports[found - names.begin()];
  fail("`{}` has no input or output `{}`{}", part.name, argument.name, suggest_choice(argument.name, names));
}

std::vector<Unit> units_for(const Network& part, const Group& port, const Value& given, const Space& space) {
  const Network& whole = *space.network;
  std::vector<Unit> units;
  collect_units(given, space, units);
  if (units.size() != port.units.size()) {
    fail("`{}` of `{}` has {}, but it is given {}", port.name, part.name, counted(port.units.size(), "unit"),
         units.size());
  }
  for (const Unit unit : units) {
    if (whole.group_of_unit(unit).domain == port.domain) continue;
    fail("`{}` has another domain than `{}` of `{}`", whole.unit_name(unit), port.name, part.name);
  }
  return units;
}

// The units of the whole that stand for each of the part's groups that an argument names.
std::map<const Group*, std::vector<Unit>> join_ports(const Network& part, const std::vector<Argument>& arguments,
                                                     const Space& whole) {
  std::vector<const Group*> ports = covered_groups(part, Cover::inputs);
  std::ranges::copy(covered_groups(part, Cover::outputs), std::back_inserter(ports));
  std::map<const Group*, std::vector<Unit>> joined;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    located(*arguments[position].span, [&] {
      const Group& port = port_for(part, ports, arguments[position], position);
      if (joined.contains(&port)) fail("`{}` is given twice", port.name);
      joined[&port] = units_for(part, port, arguments[position].value, whole);
    });
  }
  for (const Group* input : covered_groups(part, Cover::inputs)) {
    if (!joined.contains(input)) fail("`{}` needs units for its input `{}`", part.name, input->name);
  }
  return joined;
}

std::vector<Unit> add_hidden_copy(model::NetworkBuilder& builder, Group group, const std::string& prefix) {
  group.name = prefix + group.name;
  group.role = model::Role::hidden;
  const model::Range added = builder.add_group(std::move(group)).units;
  std::vector<Unit> units(added.size());
  std::iota(units.begin(), units.end(), added.begin);
  return units;
}

// Thresholds and weights would add up to a gate that is neither.
void claim_outputs(NetworkDraft& draft, const Network& part, const std::vector<Unit>& units) {
  const Network& whole = *draft.space().network;
  for (const Unit unit : units) {
    if (!draft.claim_output(unit)) {
      throw Error(text("`{}` is the output of a part already", whole.unit_name(unit)))
          .with_note("a gate joins the outputs of two parts, as in `Or(And(a, b), And(c, d), y = out)`");
    }
    if (whole.biases[unit] == 0) continue;
    fail("`{}` gets its threshold from `{}`, so declare it without one", whole.unit_name(unit), part.name);
  }
}

}  // namespace

Value add_part(NetworkDraft& draft, const Network& part, const std::vector<Argument>& arguments, bool is_dropped) {
  if (!model::is_circuit(part)) fail("only a circuit can be a part of another network, and `{}` is not one", part.name);
  check_weights_learned(part);
  model::NetworkBuilder& builder = draft.builder();
  const Space space = draft.space();
  if (!space.network->is_two_valued()) fail("directed connections need units that are all binary or spins");
  auto joined = join_ports(part, arguments, space);
  const std::vector<const Group*> ends = covered_groups(part, Cover::outputs);
  if (is_dropped && !ends.empty() && std::ranges::none_of(ends, [&](auto* end) { return joined.contains(end); })) {
    throw Error(text("the output of this `{}` is not used", part.name))
        .with_note(text("join it to a unit, as in `{0}(..., {1} = out)`, or name it, as in `let out = {0}(...)`",
                        part.name, ends.front()->name));
  }

  const std::string prefix = text("{}{}.", part.name, draft.next_part());
  std::vector<Unit> places;  // in the whole, of each of the part's units
  Record outputs;
  for (const Group& group : part.groups) {
    const std::vector<Unit> units = joined.contains(&group) ? joined[&group] : add_hidden_copy(builder, group, prefix);
    places.insert(places.end(), units.begin(), units.end());
    if (group.role != model::Role::output) continue;
    claim_outputs(draft, part, units);
    outputs.set(group.name, std::make_shared<Units>(space, declared_shape(group), units));
  }
  for (Unit unit = 0; unit < places.size(); ++unit) {
    if (part.group_of_unit(unit).role != model::Role::input) builder.add_bias(places[unit], part.biases[unit]);
  }
  for (const model::Edge& arc : part.arcs) {
    builder.add_arcs(std::array{places[arc.from]}, std::array{places[arc.to]},
                     {model::Weights::Form::uniform, arc.weight});
  }
  for (const model::Edge& arc : part.inhibitions)
    builder.inhibit(std::array{places[arc.from]}, std::array{places[arc.to]});
  return outputs.fields.size() == 1 ? outputs.fields.front().second : Value(std::move(outputs));
}

}  // namespace nnp::language
