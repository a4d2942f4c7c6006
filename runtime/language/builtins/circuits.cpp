#include "compiler/diagnostics/suggest.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/engine/circuit.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/trained.h"

namespace nnp::language {
namespace {

using model::Network;
using model::Unit;

constexpr std::size_t max_table_inputs = 24;

NetworkPointer read_circuit(const Call& call) {
  NetworkPointer network = call.network("net");
  if (model::is_circuit(*network)) {
    check_weights_learned(*network);
    return network;
  }
  throw Error(text("`{}` is not a circuit: it has no directed connections", network->name), call.span("net"))
      .with_note("a network with symmetric weights is run by `run`, `recall` or `sample`");
}

NetworkPointer read_circuit_without_loops(const Call& call) {
  NetworkPointer network = read_circuit(call);
  if (model::kind_of(*network) == model::Kind::feedforward) return network;
  call.fail_at("net", "`{}` has a loop, so its outputs depend on its past; `simulate` runs it step by step",
               network->name);
}

// A circuit that declares no outputs shows all of its units.
Cover shown_cover(const Call& call, const Network& network) {
  return call.boolean("all") || covered_unit_count(network, Cover::outputs) == 0 ? Cover::all : Cover::outputs;
}

std::vector<Unit> units_in(const Network& network, Cover cover) {
  std::vector<Unit> units;
  for (const model::Group* group : covered_groups(network, cover)) {
    for (Unit unit = group->units.begin; unit < group->units.end; ++unit) units.push_back(unit);
  }
  return units;
}

// [cases, inputs] to [cases, shown]
Array outputs_for(const Network& network, const Array& rows, const std::vector<Unit>& shown, const Context& context) {
  const std::size_t cases = rows.shape()[0];
  const Array inputs = rows.reshaped({cases, 1, rows.shape()[1]});
  return engine::run_circuit(network, {inputs, shown}, context).reshaped({cases, shown.size()});
}

Value evaluate(Call& call) {
  const NetworkPointer network = read_circuit_without_loops(call);
  const Cover cover = shown_cover(call, *network);
  const States inputs = read_states(call, "inputs", *network, {Cover::inputs});
  return state_value(outputs_for(*network, inputs.rows, units_in(*network, cover), call.context()), inputs.batch,
                     network, cover);
}

// Gives rows of inputs, along a batch whose last axis counts the steps.
States read_steps(const Value& given, const Network& network) {
  const std::size_t inputs = covered_unit_count(network, Cover::inputs);
  if (given.is_scalar() && inputs == 0) return {Array({given.count(), 0}, {}), {given.count()}};
  const bool is_one_signal = inputs == 1 && given.is(Value::Kind::array) && given.elements().rank() == 1;
  if (given.is_scalar())
    fail("`{}` has {}, so each step is a row of their values", network.name, counted(inputs, "input"));
  States steps =
      read_states(is_one_signal ? given.elements().reshaped({length_of(given), 1}) : given, network, {Cover::inputs});
  if (steps.batch.empty()) fail("this is one row of inputs, but `simulate` takes a row for each step");
  return steps;
}

Value simulate(Call& call) {
  const NetworkPointer network = read_circuit(call);
  const Cover cover = shown_cover(call, *network);
  const States steps = call.about("steps", [&](const Value& given) { return read_steps(given, *network); });
  const std::size_t cases = element_count(std::span(steps.batch).first(steps.batch.size() - 1));
  engine::CircuitRun run{steps.rows.reshaped({cases, steps.batch.back(), steps.rows.shape()[1]}),
                         units_in(*network, cover), true};
  if (call.has("start")) run.start = read_states(call, "start", *network, partial_states).rows;
  if (run.start && run.start->shape()[0] != 1 && run.start->shape()[0] != cases) {
    call.fail_at("start", "`start` has {} rows, but `steps` has {}", run.start->shape()[0], counted(cases, "sequence"));
  }
  return state_value(engine::run_circuit(*network, run, call.context()), steps.batch, network, cover);
}

// Counting up, with the first input as the highest digit.
Array all_input_rows(const Network& network, const std::vector<Unit>& inputs) {
  const Shape shape{std::size_t{1} << inputs.size(), inputs.size()};
  std::vector<std::uint8_t> bytes(element_count(shape));
  std::vector<std::uint8_t> off;
  off.reserve(inputs.size());
  for (const Unit unit : inputs) off.push_back(model::off_value(network.group_of_unit(unit)));
  for (std::size_t row = 0; row < shape[0]; ++row) {
    check_interrupt();
    for (std::size_t column = 0; column < shape[1]; ++column) {
      bytes[row * shape[1] + column] = (row >> (shape[1] - 1 - column) & 1) != 0 ? 1 : off[column];
    }
  }
  return Array::from_int8(shape, std::move(bytes));
}

Value truth_table(Call& call) {
  const NetworkPointer network = read_circuit_without_loops(call);
  const std::vector<Unit> inputs = units_in(*network, Cover::inputs);
  if (inputs.size() > max_table_inputs) {
    call.fail_at("net",
                 "a truth table can have up to {} inputs, and `{}` has {}; `evaluate` takes the rows that you choose",
                 max_table_inputs, network->name, inputs.size());
  }
  std::vector<Unit> columns = inputs;
  for (const Unit unit : units_in(*network, shown_cover(call, *network))) {
    if (network->group_of_unit(unit).role != model::Role::input) columns.push_back(unit);
  }
  const auto names = std::make_shared<std::vector<model::Label>>();
  for (const Unit unit : columns) names->emplace_back(network->unit_name(unit));
  return {outputs_for(*network, all_input_rows(*network, inputs), columns, call.context()),
          {.labels = {nullptr, names}}};
}

}  // namespace

extern const Topic circuits_topic{
    "Circuits",
    {
        {"evaluate(net, inputs, all = false)",
         "The outputs of a circuit without loops, for one row of inputs or a batch. With `all`, every unit's value.",
         evaluate},
        {"truth_table(net, all = false)",
         "A row of inputs and then outputs for each case, counting up. With `all`, the hidden units are there too. "
         "The columns are labelled, as in `table[:, \"y\"]`.",
         truth_table},
        {"simulate(net, steps, start = ..., all = false)",
         "The outputs of a circuit after each step. `steps` has a row of inputs for each, or is a count if there are "
         "no inputs; more axes before it make a batch. A unit reads that step's inputs and the other units' previous "
         "values. Units start off, unless `start` gives them a value.",
         simulate},
    }};

}  // namespace nnp::language
