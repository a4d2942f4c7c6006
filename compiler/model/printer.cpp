#include "compiler/model/printer.h"

#include <algorithm>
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

std::string print_update(const Update& update) {
  std::string line = "update units";
  for (const Range range : update.who) line += text(" {}..{}", range.begin, range.end);
  line += text(" by {}", name_of(update.rule));
  if (is_stochastic(update.rule)) line += text(" at {}", update.temperature);
  if (!update.ladder.empty()) line += text(" to {} on {} rungs", std::ranges::max(update.ladder), update.ladder.size());
  return update.order == UpdateOrder::by_index ? line : text("{} {}", line, name_of(update.order));
}

std::string print_steps(const Schedule& schedule, std::size_t begin, std::size_t end, const std::string& indent) {
  std::vector<std::size_t> starts;
  for (std::size_t index = begin; index < end; index = schedule.after(index)) starts.push_back(index);
  return lines(starts.size(), indent, [&](std::size_t line) {
    const std::size_t index = starts[line];
    const auto body = [&] {
      return " {\n" + print_steps(schedule, index + 1, schedule.after(index) - 1, indent + "  ") + indent + "}";
    };
    return match(
        schedule[index], [](const Update& update) { return print_update(update); },
        [](Exchange) { return std::string("exchange"); },
        [&](BeginRepeat repeat) { return text("repeat {}{}", repeat.count, body()); },
        [](EndRepeat) { return std::string(); }, [&](BeginStable) { return "until stable" + body(); },
        [](EndStable) { return std::string(); }, [](RecordState) { return std::string("record"); },
        [](const RecordNumber& record) { return text("record {} = ...", record.name); });
  });
}

std::string print_expression(const Expression& expression) {
  const std::string sum = text("{} + {} terms", expression.polynomial.constant, expression.polynomial.term_count());
  return expression.functions.empty() ? sum : text("{} + {} functions of sums", sum, expression.functions.size());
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
  if (!network.higher_terms.is_constant()) listing += text("  minimize {}\n", print_expression(network.higher_terms));
  listing += lines(network.constraints.size(), "  ", [&](std::size_t index) {
    const auto& [name, difference, relation, penalty] = network.constraints[index];
    return text("{} {}: {} {} 0", penalty ? "prefer" : "require", name, print_expression(difference),
                name_of(relation));
  });
  return listing + print_edges(network, network.edges, "<->") + print_edges(network, network.arcs, "->") +
         print_edges(network, network.inhibitions, "-|") + "}\n";
}

std::string print(const Schedule& schedule) {
  return "schedule {\n" + print_steps(schedule, 0, schedule.size(), "  ") + "}\n";
}

}  // namespace nnp::model
