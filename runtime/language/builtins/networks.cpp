#include "compiler/diagnostics/suggest.h"
#include "compiler/model/analysis/kind.h"
#include "runtime/engine/assessment.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/units.h"

namespace nnp::language {
namespace {

using model::Network;
using model::Row;

// Where each of the network's rows goes along one axis of an array of weights or biases.
struct WeightAxis {
  std::vector<std::optional<std::size_t>> places;
  std::size_t size = 0;
};

WeightAxis axis_for(const Call& call, std::string_view argument, const Network& network) {
  const std::string name = call.has(argument) ? call.string(argument) : "all";
  std::vector<const model::Group*> groups{network.find_group(name)};
  if (!groups.front() && cover_called(name)) groups = covered_groups(network, *cover_called(name));
  if (!groups.empty() && !groups.front()) {
    std::vector<std::string> names;
    names.reserve(network.groups.size());
    for (const model::Group& group : network.groups) names.push_back(group.name);
    call.fail_at(argument, "`{}` has no group `{}`{}", network.name, name, suggest_choice(name, names));
  }
  WeightAxis axis{std::vector<std::optional<std::size_t>>(network.row_count())};
  for (const model::Group* group : groups) {
    if (group->domain == model::Domain::integer)
      call.fail_at("net", "`{}` is an integer, which has no biases or weights", group->name);
    for (Row row = group->rows.begin; row < group->rows.end; ++row) axis.places[row] = axis.size++;
  }
  return axis;
}

Value weights(Call& call) {
  const NetworkPointer network = call.network_as_pairs("net");
  const WeightAxis sources = axis_for(call, "sources", *network);
  const WeightAxis targets = axis_for(call, call.has("targets") ? "targets" : "sources", *network);
  const Shape shape{sources.size, targets.size};
  std::vector<double> matrix(element_count(shape));
  const auto place = [&](Row from, Row to, double weight) {
    if (sources.places[from] && targets.places[to])
      matrix[*sources.places[from] * targets.size + *targets.places[to]] = weight;
  };
  for (const model::Edge& arc : network->arcs) place(arc.from, arc.to, arc.weight);
  model::for_each_connection(*network, [&](Row from, Row to, double weight) {
    place(from, to, weight);
    place(to, from, weight);
  });
  return Array(shape, std::move(matrix));
}

Value biases(Call& call) {
  const NetworkPointer network = call.network_as_pairs("net");
  const WeightAxis axis = axis_for(call, "group", *network);
  std::vector<double> values(axis.size);
  for (Row row = 0; row < network->row_count(); ++row) {
    if (axis.places[row]) values[*axis.places[row]] = network->biases[row];
  }
  return Array({axis.size}, std::move(values));
}

Value unit_count(Call& call) { return static_cast<double>(call.network("net")->unit_count()); }

Value kind(Call& call) { return std::string(model::name_of(model::kind_of(*call.network_as_pairs("net")))); }

Array energies(const Call& call, const Network& network) {
  const States states = read_states(call, "states", network, whole_states);
  return {states.batch, engine::assess(network, states.rows, call.context()).energies};
}

Value energy(Call& call) { return energies(call, *call.energy_as_written("net")); }

Value objective(Call& call) {
  const NetworkPointer network = call.energy_as_written("net");
  return energies(call, *network).map([&](double energy) { return engine::objective_of(*network, energy); });
}

}  // namespace

extern const Topic networks_topic{
    "Networks",
    {
        {"energy(net, states)",
         "The energy of each state: `offset - sum(b[i] * s[i]) - sum(w[i, j] * s[i] * s[j])`, with each pair counted "
         "once. It takes in higher terms and the penalty of each broken `prefer`, but nothing for a broken `require`.",
         energy},
        {"objective(net, states)",
         "The objective as written, for each state. That is the energy, or its negation under `maximize`.", objective},
        {"weights(net, sources = ..., targets = ...)",
         "The matrix of weights, `[sources, targets]`. Each is a group's name, \"visible\" or \"hidden\". The sources "
         "are all the units unless given, and the targets are the sources. A categorical unit has a row for each of "
         "its values.",
         weights},
        {"biases(net, group = ...)", "The bias of each unit, or of those in one group, as a vector.", biases},
        {"unit_count(net)", "How many units the network has. A categorical unit counts once.", unit_count},
        {"kind(net)",
         "A word for the network's structure. With directed connections it is \"feedforward\" or \"recurrent\". "
         "With symmetric ones it is \"hopfield\" when no unit is hidden, \"restricted\" when every connection joins a "
         "visible unit to a hidden one, and else \"boltzmann\".",
         kind},
    }};

}  // namespace nnp::language
