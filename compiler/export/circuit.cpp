#include "compiler/lower/circuit.h"

#include "compiler/export/checks.h"
#include "compiler/export/interface.h"
#include "compiler/kernel/splice.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/rows.h"

namespace nnp::exporter {
namespace {

using kernel::Buffer;
using kernel::Element;
using kernel::Value;

lower::Groups groups_with(const model::Network& network, model::Role role) {
  lower::Groups groups = all_groups(network);
  std::erase_if(groups, [&](const model::Group* group) { return group->role != role; });
  return groups;
}

// A circuit that declares no outputs shows all of its units.
std::vector<model::Unit> shown_units(const model::Network& network) {
  const lower::Groups outputs = groups_with(network, model::Role::output);
  std::vector<model::Unit> units;
  for (const model::Group* group : outputs.empty() ? all_groups(network) : outputs) {
    for (model::Unit unit = group->units.begin; unit < group->units.end; ++unit) units.push_back(unit);
  }
  return units;
}

// With a delay the state is the caller's, and without one it is scratch.
kernel::Program step_program(const model::Network& network, bool has_delay) {
  kernel::Builder builder(has_delay ? "step" : "evaluate");
  const Buffer inputs = builder.argument("inputs", Element::i8);
  const Buffer state =
      has_delay ? builder.argument("state", Element::i8) : builder.scratch("state", Element::i8, network.unit_count());
  const Value one = builder.constant(Element::i64, 1);
  Value is_valid = are_in_domains(inputs, one, groups_with(network, model::Role::input));
  if (has_delay) is_valid = is_valid & are_in_domains(state, one, all_groups(network));
  work_if(is_valid, [&] {
    splice(builder, lower::lower_circuit(network, {.has_delay = has_delay, .shown = shown_units(network)}),
           {{"steps", builder.table("steps", std::vector<std::int32_t>{1})},
            {"state", state},
            {"inputs", inputs},
            {"outputs", builder.argument("outputs", Element::i8)}});
  });
  return builder.finish();
}

kernel::Program reset_program(const model::Network& network) {
  kernel::Builder builder("reset");
  const Buffer off = builder.table("off", model::off_values_of<std::int8_t>(network));
  const Buffer state = builder.argument("state", Element::i8);
  builder.loop(0, network.unit_count(), [&](Value unit) { state.store(unit, off.load(unit)); });
  return builder.finish();
}

}  // namespace

void add_circuit(Interface& interface, const model::Network& network) {
  interface.define("INPUTS", lower::count_units(groups_with(network, model::Role::input)),
                   "input units, in the order declared");
  interface.define("OUTPUTS", shown_units(network).size(), "output units; or all units, if there is no output");
  const Parameter inputs{input_type(Element::i8), "inputs", "[$INPUTS]"};
  const Parameter outputs{output_type(Element::i8), "outputs", "written: [$OUTPUTS]"};
  if (kind_of(network) == model::Kind::feedforward) {
    interface.routines.push_back({"evaluate",
                                  text("Carries the inputs right through to the outputs. {}", status_doc),
                                  "int",
                                  {inputs, outputs},
                                  step_program(network, false)});
  }
  interface.routines.push_back({"reset",
                                "Turns every unit off, as a script's `simulate` starts.",
                                "void",
                                {{output_type(Element::i8), "state", "written: [$UNITS]"}},
                                reset_program(network)});
  interface.routines.push_back(
      {"step",
       text("One step of `simulate`: each unit reads these inputs and the other units' previous values. {}",
            status_doc),
       "int",
       {{output_type(Element::i8), "state", "read and written: [$UNITS]"}, inputs, outputs},
       step_program(network, true)});
}

}  // namespace nnp::exporter
