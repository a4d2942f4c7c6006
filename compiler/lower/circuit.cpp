#include "compiler/lower/circuit.h"

#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/kernel/builder.h"
#include "compiler/model/analysis/kind.h"
#include "compiler/model/analysis/weight_step.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using kernel::Buffer;
using kernel::Builder;
using kernel::Element;
using kernel::Value;
using kernel::Variable;
using model::Network;

// The arcs into unit u are the entries [starts[u], starts[u + 1]).
struct Wires {
  Wires(Builder& builder, const std::string& name, const std::vector<model::Edge>& arcs, std::size_t units) {
    std::vector<std::int32_t> ends(units + 1);
    std::vector<std::int32_t> from;
    for (const model::Edge& arc : arcs) {
      ++ends[arc.to + 1];
      from.push_back(static_cast<std::int32_t>(arc.from));
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    starts = builder.table(name + "_starts", std::move(ends));
    sources = builder.table(name + "_sources", std::move(from));
  }

  Buffer starts;
  Buffer sources;
};

class CircuitKernel {
 public:
  CircuitKernel(const Network& network, const CircuitPlan& plan)
      : network_(network),
        plan_(plan),
        step_(model::find_weight_step(network)),
        arcs_(builder_, "arc", network.arcs, network.unit_count()),
        vetoes_(builder_, "veto", network.inhibitions, network.unit_count()) {
    std::vector<double> weights;
    weights.reserve(network.arcs.size());
    for (const model::Edge& arc : network.arcs) weights.push_back(arc.weight);
    weights_ = number_table("weights", weights);
    biases_ = number_table("biases", network.biases);
    off_ = builder_.table("off", model::off_values_of<std::int8_t>(network));
  }

  kernel::Program emit() {
    std::vector<model::Unit> order(network_.unit_count());
    std::iota(order.begin(), order.end(), 0);
    if (!plan_.has_delay) order = model::feedforward_order(network_).value();
    std::vector<model::Unit> input_units;
    std::vector<model::Unit> gates;
    for (const model::Unit unit : order) {
      (network_.group_of_unit(unit).role == model::Role::input ? input_units : gates).push_back(unit);
    }
    const UnitList fed = unit_list("input_units", input_units);
    const UnitList firing = unit_list("gates", gates);
    const UnitList shown = unit_list("shown", plan_.shown);

    const int lanes = plan_.lanes;
    state_ = builder_.argument("state", Element::i8);
    const Buffer inputs = builder_.argument("inputs", Element::i8);
    const Buffer outputs = builder_.argument("outputs", Element::i8);
    const Buffer next =
        plan_.has_delay ? builder_.scratch("next", Element::i8, network_.unit_count() * std::size_t(lanes)) : state_;
    builder_.loop(0, builder_.argument("steps", Element::i32).load(0), [&](Value step) {
      for_each(fed, [&](Value position, Value unit) {
        state_.store(unit * lanes, inputs.load((step * fed.count + position) * lanes, lanes));
      });
      for_each(firing, [&](Value, Value unit) {
        const Value fired = fire(unit);
        next.store(unit * lanes, fired);
      });
      if (plan_.has_delay) {
        for_each(firing, [&](Value, Value unit) { state_.store(unit * lanes, next.load(unit * lanes, lanes)); });
      }
      for_each(shown, [&](Value position, Value unit) {
        const Value value = value_of(unit);
        outputs.store((step * shown.count + position) * lanes, value);
      });
    });
    return builder_.finish();
  }

 private:
  struct UnitList {
    Buffer units;
    Value count;
  };

  UnitList unit_list(const std::string& name, const std::vector<model::Unit>& units) {
    const Buffer table = builder_.table(name, std::vector<std::int32_t>(units.begin(), units.end()));
    return {table, builder_.parameter(name + "_count", static_cast<std::int32_t>(units.size()))};
  }

  void for_each(const UnitList& list, const std::function<void(Value position, Value unit)>& body) {
    builder_.loop(0, list.count, [&](Value position) { body(position, list.units.load(position)); });
  }

  void for_each_source(const Wires& wires, Value unit, const std::function<void(Value entry, Value source)>& body) {
    const Value begin = wires.starts.load(unit);
    builder_.loop(begin, wires.starts.load(unit + 1),
                  [&](Value entry) { body(entry, value_of(wires.sources.load(entry))); });
  }

  // Whole steps where there are any, so that 0.7 + 0.2 + 0.1 reaches a threshold of 1.
  Buffer number_table(const std::string& name, const std::vector<double>& numbers) {
    if (!step_) return builder_.table(name, numbers);
    std::vector<std::int32_t> steps;
    steps.reserve(numbers.size());
    for (const double number : numbers) steps.push_back(step_->in_steps(number));
    return builder_.table(name, std::move(steps));
  }

  Value value_of(Value unit) const { return state_.load(unit * plan_.lanes, plan_.lanes); }

  Value fire(Value unit) {
    const Variable field = builder_.variable(splat(biases_.load(unit), plan_.lanes));
    for_each_source(arcs_, unit, [&](Value entry, Value source) {
      const Value weight = weights_.load(entry);
      const Value term = weight * convert(source, weights_.element);
      field.set(field.get() + term);
    });
    const Value off = splat(off_.load(unit), plan_.lanes);
    const Variable output = builder_.variable(select(field.get() >= 0, 1, off));
    for_each_source(vetoes_, unit, [&](Value, Value source) {
      const Value is_vetoed = source > 0;
      output.set(select(is_vetoed, off, output.get()));
    });
    return output.get();
  }

  const Network& network_;
  const CircuitPlan& plan_;
  std::optional<model::WeightStep> step_;
  Builder builder_{"circuit"};
  Wires arcs_;
  Wires vetoes_;
  Buffer weights_;
  Buffer biases_;
  Buffer off_;
  Buffer state_;
};

}  // namespace

kernel::Program lower_circuit(const Network& network, const CircuitPlan& plan) {
  return CircuitKernel(network, plan).emit();
}

std::string describe_circuit_kernel(const Network& network) {
  const auto step = model::find_weight_step(network);
  return "lists of arcs, with cases in vector lanes and " +
         (step ? text("exact 32-bit sums in steps of {:g}", step->step) : "64-bit floating-point sums");
}

}  // namespace nnp::lower
