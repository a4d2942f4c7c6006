#include "compiler/model/printer.h"

#include <functional>

#include "compiler/diagnostics/error.h"
#include "compiler/model/names.h"

namespace nnp::model {
namespace {

constexpr std::size_t most_lines = 24;

std::string lines(std::size_t count, const std::string& indent, const std::function<std::string(std::size_t)>& line) {
  std::string listing;
  for (std::size_t index = 0; index < std::min(count, most_lines); ++index) listing += indent + line(index) + "\n";
  if (count > most_lines) listing += text("{}... and {} more\n", indent, count - most_lines);
  return listing;
}

std::string print_edges(const Network& network, const std::vector<Edge>& edges, const char* arrow) {
  return lines(edges.size(), "  ", [&](std::size_t index) {
    const Edge& edge = edges[index];
    return text("{} {} {} = {}", network.row_name(edge.from), arrow, network.row_name(edge.to), edge.weight);
  });
}

std::string print_steps(const Steps& steps, const std::string& indent) {
  const auto braced = [&](const Steps& body) { return " {\n" + print_steps(body, indent + "  ") + indent + "}"; };
  return lines(steps.size(), indent, [&](std::size_t index) -> std::string {
    const auto& action = steps[index].action;
    if (const auto* repeat = std::get_if<Repeat>(&action))
      return text("repeat {}{}", repeat->count, braced(repeat->body));
    if (const auto* until = std::get_if<UntilStable>(&action)) return "until stable" + braced(until->body);
    if (const auto* record = std::get_if<RecordNumber>(&action)) return text("record {} = ...", record->name);
    const auto* update = std::get_if<Update>(&action);
    if (update == nullptr) return "record";
    std::string line = "update units";
    for (const Range range : update->who) line += text(" {}..{}", range.begin, range.end);
    line += text(" by {}", name_of(update->rule));
    if (is_stochastic(update->rule)) line += text(" at {}", update->temperature);
    return update->order == UpdateOrder::by_index ? line : text("{} {}", line, name_of(update->order));
  });
}

}  // namespace

std::string print(const Network& network) {
  std::string listing = text("network {} {{\n  offset {}\n", network.name, network.offset);
  listing += lines(network.groups.size(), "  ", [&](std::size_t index) {
    const Group& group = network.groups[index];
    return text("{} {} : {}, units {}..{}", name_of(group.role), group.name, name_of(group.domain), group.units.begin,
                group.units.end);
  });
  listing += lines(network.biases.size(), "  ",
                   [&](std::size_t row) { return text("{} bias {}", network.row_name(row), network.biases[row]); });
  listing += lines(network.blocks.size(), "  ", [&](std::size_t index) {
    const DenseBlock& block = network.blocks[index];
    return text("rows {}..{} <-> rows {}..{}, dense", block.rows.begin, block.rows.end, block.columns.begin,
                block.columns.end);
  });
  return listing + print_edges(network, network.edges, "<->") + print_edges(network, network.arcs, "->") +
         print_edges(network, network.inhibitions, "-|") + "}\n";
}

std::string print(const Schedule& schedule) { return "schedule {\n" + print_steps(schedule.steps, "  ") + "}\n"; }

}  // namespace nnp::model
