#include <algorithm>

#include "compiler/diagnostics/suggest.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/trained.h"
#include "runtime/methods/hopfield/fixed_points.h"
#include "runtime/methods/hopfield/recall.h"
#include "runtime/methods/hopfield/trace.h"

namespace nnp::language {
namespace {

// Thresholds see only biases and weights, and a gaussian unit never comes to rest.
NetworkPointer memory_network(const Call& call, bool categorical_too) {
  NetworkPointer network = call.symmetric_network_as_pairs("net");
  call.about("net", [&](const Value&) { check_weights_learned(*network); });
  if (!network->is_pairwise())
    call.fail_at("net", "`{}` has constraints or higher powers, and a memory has only biases and weights",
                 network->name);
  for (const model::Group& group : network->groups) {
    if (group.domain == model::Domain::gaussian || (group.domain == model::Domain::categorical && !categorical_too))
      call.fail_at("net", "this needs binary units or spins, which `{}` is not made of", group.name);
  }
  return network;
}

void warn_of_cycles(const Call& call, const std::vector<std::uint32_t>& periods) {
  const auto is_cycle = [](std::uint32_t period) { return period > 1; };
  const auto first = std::ranges::find_if(periods, is_cycle);
  if (first == periods.end()) return;
  if (periods.size() == 1)
    return call.warn(text("the recall ended in a cycle of {} states, not at a fixed point", *first));
  call.warn(text("{} of {} recalls ended in a cycle, not at a fixed point; the first is row {}, with {} states",
                 std::ranges::count_if(periods, is_cycle), periods.size(), first - periods.begin(), *first));
}

Value recall(Call& call) {
  const NetworkPointer network = memory_network(call, true);
  const States probes = read_states(call, "probes", *network, partial_states);
  const auto order = static_cast<model::UpdateOrder>(call.choice("order", {"index", "random", "synchronous"}));
  if (probes.rows.size() == 0) return state_value(probes.rows, probes.batch, network);
  const engine::Draws draws =
      hopfield::recall(analysed(network), probes.rows, order, call.fresh_seed(), call.context());
  warn_of_cycles(call, draws.periods);
  return state_value(draws.final_states, probes.batch, network);
}

// There the number of a unit would pass for its label, so units go by name.
bool labels_units_by_number(const NetworkPointer& network) {
  return std::ranges::any_of(network->groups, [&](const model::Group& group) {
    return std::ranges::any_of(group.dimensions, [&](const model::Dimension& dimension) {
      return has_number_labels({network, &dimension.labels});
    });
  });
}

std::vector<model::Unit> units_named(const List& names, const model::Network& network) {
  const auto all = std::make_shared<std::vector<model::Label>>();
  for (model::Unit unit = 0; unit < network.unit_count(); ++unit) all->emplace_back(network.unit_name(unit));
  std::vector<model::Unit> units;
  units.reserve(names.items.size());
  for (const Value& name : names.items)
    units.push_back(position_of_label(all, name.string(), [&] { return text("`{}`", network.name); }));
  return units;
}

std::vector<model::Unit> read_units(const Value& value, const NetworkPointer& pointer) {
  const model::Network& network = *pointer;
  if (value.is(Value::Kind::string)) fail("the order of a trace is a list of unit numbers, such as `permutation(n)`");
  if (value.is(Value::Kind::list)) return units_named(value.list(), network);
  if (labels_units_by_number(pointer)) {
    throw Error(text("`{}` has numbers for labels, so a number here could be a label or a position", network.name))
        .with_note(text("give the names of the units as strings, such as `{}`", network.unit_name(0)));
  }
  std::vector<model::Unit> units;
  for (const double number : value.array().to_vector()) {
    const std::size_t unit = Value(number).count();
    if (unit >= network.unit_count())
      fail("there is no unit {}: `{}` has {}, numbered from 0", unit, network.name,
           counted(network.unit_count(), "unit"));
    units.push_back(unit);
  }
  return units;
}

Value trace(Call& call) {
  const NetworkPointer network = memory_network(call, false);
  const States probe = read_states(call, "probe", *network, partial_states);
  if (probe.count() != 1) call.fail_at("probe", "a trace follows one probe, and this is a batch of {}", probe.count());
  const auto read = [&](const Value& units) { return read_units(units, network); };
  const hopfield::Trace steps =
      call.has("order") ? hopfield::trace_units(analysed(network), probe.rows.to_vector(), call.about("order", read))
                        : hopfield::trace_recall(analysed(network), probe.rows.to_vector());
  const Shape shape{steps.units.size()};
  std::pair<std::string, Value> units{"unit", Array(shape, steps.units)};
  if (labels_units_by_number(network)) {
    List names{shape};
    for (const double unit : steps.units) names.items.emplace_back(network->unit_name(static_cast<model::Unit>(unit)));
    units = {"label", std::move(names)};
  }
  return Record{{{"step", WholeRange{1, shape[0]}},
                 std::move(units),
                 {"field", Array(shape, steps.fields)},
                 {"value", Array(shape, steps.values)},
                 {"energy", Array(shape, steps.energies)}}};
}

Value fixed_points(Call& call) {
  const NetworkPointer network = memory_network(call, false);
  return state_value(hopfield::fixed_points(analysed(network), call.context()), network);
}

}  // namespace

extern const Topic memories_topic{
    "Memories",
    {
        {R"(recall(net, probes, order = "index"))",
         "The states in which the probes settle when every unit is updated by `threshold`. `order` may be \"random\" "
         "or \"synchronous\". A `?` adds nothing to a field until its first update. A recall that ends in a cycle "
         "gives a warning.",
         recall, true},
        {"trace(net, probe, order = ...)",
         "A table of one recall, with the `step`, `unit`, `field`, new `value` and `energy` of each update. It ends "
         "with a sweep that changes nothing, or follows the numbers or names of units that `order` lists. Where units "
         "have "
         "numbers for labels they go by name alone, such as \"s[1]\", and the column `unit` is called `label`.",
         trace},
        {"fixed_points(net)", "Every state that `threshold` leaves as it is, for a network of up to 40 units.",
         fixed_points, true},
    }};

}  // namespace nnp::language
