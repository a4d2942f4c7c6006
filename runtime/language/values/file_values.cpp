#include "runtime/language/values/file_values.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "runtime/base/interrupt.h"

namespace nnp::language {
namespace {

constexpr std::ptrdiff_t deepest_name = 16;

void add_members(const Record& record, const std::string& prefix, io::Members& members) {
  for (const auto& [name, value] : record.fields) {
    if (value.is(Value::Kind::record)) {
      add_members(value.record(), prefix + name + "/", members);
      continue;
    }
    try {
      members.push_back({prefix + name, data_of(value)});
    } catch (Error& error) {
      error.message = text("in the field `{}{}`: {}", prefix, name, error.message);
      throw;
    }
  }
}

}  // namespace

Value value_of(io::Data data, bool empty_is_unknown) {
  auto* texts = std::get_if<io::Texts>(&data);
  if (!texts) return std::get<Array>(std::move(data));
  List list{texts->shape};
  list.items.reserve(texts->items.size());
  for (std::string& item : texts->items) {
    check_interrupt();
    list.items.push_back(empty_is_unknown && item.empty() ? Value(unknown) : Value(std::move(item)));
  }
  return list;
}

Value value_of(io::LoadedGraph graph) {
  if (graph.labels.empty()) return Graph{graph.node_count, std::move(graph.edges)};
  List nodes{{graph.node_count}};
  for (const model::Label& label : graph.labels)
    std::visit([&](const auto& held) { nodes.items.emplace_back(held); }, label);
  List edges{graph.edges.shape()};
  edges.items.reserve(graph.edges.size());
  for (std::size_t at = 0; at < graph.edges.size(); ++at) {
    check_interrupt();
    edges.items.push_back(at % 3 == 2 ? graph.edges[at] : nodes.items[static_cast<std::size_t>(graph.edges[at])]);
  }
  return Record{{{"nodes", std::move(nodes)}, {"edges", std::move(edges)}}};
}

Record record_of(io::Members members) {
  Record record;
  std::map<std::string, std::size_t> places;
  for (const io::Member& member : members) places.emplace(member.name, SIZE_MAX);
  std::map<std::size_t, io::Members> inner;  // by the place of their record
  for (io::Member& member : members) {
    const std::size_t slash = member.name.find('/');
    const auto [place, is_new] = places.try_emplace(member.name.substr(0, slash), record.fields.size());
    // A name stays whole where its first part is the name of an array.
    if (place->second == SIZE_MAX || std::ranges::count(member.name, '/') > deepest_name) {
      if (is_new) places.erase(place);
      record.fields.emplace_back(member.name, value_of(std::move(member.data)));
      continue;
    }
    if (is_new) record.fields.emplace_back(place->first, Value());
    inner[place->second].push_back({member.name.substr(slash + 1), std::move(member.data)});
  }
  for (auto& [place, parts] : inner) record.fields[place].second = record_of(std::move(parts));
  return record;
}

io::Data data_of(const Value& value) {
  if (value.is_numeric()) return value.array();
  const List list = to_list(value);
  io::Texts texts{list.shape};
  for (const Value& item : list.items) {
    check_interrupt();
    if (item.is(Value::Kind::string)) {
      texts.items.push_back(item.string());
    } else if (item.is_scalar() && std::isnan(item.number())) {
      texts.items.emplace_back();
    } else {
      fail("a file holds arrays of numbers or arrays of strings, but this {} {}",
           list.shape.empty() ? "is" : "list has", item.description());
    }
  }
  return texts;
}

io::Members members_of(const Record& record) {
  io::Members members;
  add_members(record, "", members);
  return members;
}

io::File file_of(const Call& call) {
  return io::read_file(call.string("file"), [&call](const std::string& message) { call.warn(message); });
}

io::CsvOptions csv_options(const Call& call) {
  io::CsvOptions options;
  if (call.has("header")) options.header = call.boolean("header");
  if (call.has("separator")) options.separator = call.string("separator");
  if (call.has("skip")) options.skip = call.count("skip");
  if (call.has("footer")) options.footer = call.count("footer");
  return options;
}

}  // namespace nnp::language
