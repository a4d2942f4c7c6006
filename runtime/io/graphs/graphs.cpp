#include "runtime/io/graphs/graphs.h"

#include <algorithm>

#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/matrix_market.h"
#include "runtime/io/graphs/tsplib.h"
#include "runtime/io/lines.h"

namespace nnp::io {
namespace {

Graph graph_of(std::size_t node_count, const std::vector<Entry>& edges) {
  std::vector<double> rows;
  rows.reserve(3 * edges.size());
  for (const Entry& edge : edges) rows.insert(rows.end(), {1.0 * edge.i, 1.0 * edge.j, edge.value});
  return {node_count, Array({edges.size(), 3}, std::move(rows))};
}

// An edge that is listed both ways is one edge.
void merge_repeats(const File& file, std::vector<Entry>& edges) {
  sort_as_pairs(edges);
  const auto clash = std::ranges::adjacent_find(
      edges, [](const Entry& a, const Entry& b) { return same_pair(a, b) && a.value != b.value; });
  if (clash != edges.end()) {
    file.fail_at(clash[1].line, "the edge {} {} has the weight {} here and {} on line {}, but a graph is undirected",
                 clash->i + 1, clash->j + 1, clash[1].value, clash->value, clash->line);
  }
  edges.erase(std::ranges::unique(edges, same_pair).begin(), edges.end());
}

Graph read_gset(const File& file) {
  Lines lines(file, "#%");
  lines.need("nodes edges");
  // A list of edges, as NetworkX writes, does not say how many nodes there are or where they count from.
  if (lines.words().size() != 2 || (lines.words()[0] == "0" && lines.words()[1] != "0")) {
    throw file.error_at(lines.line(), text("expected `nodes edges`, found {}", excerpt(lines.whole())))
        .with_note("a bare list of edges needs that line first, nodes counted from 1, and a weight for each edge");
  }
  const std::size_t nodes = lines.node_count(0, "nodes");
  const std::size_t promised = lines.count(1, "edges");
  const std::vector<Entry> edges = lines.entries(promised, "edges", {1, nodes});
  lines.finish(promised, "edges");
  return graph_of(nodes, edges);
}

Graph read_dimacs(const File& file) {
  constexpr std::string_view header = "p edge nodes edges";
  Lines lines(file, "c#");
  lines.need(header);
  lines.expect(header);
  const std::vector<std::string_view>& words = lines.words();
  if (words[0] != "p" || (!words[1].starts_with("edge") && words[1] != "col")) lines.fail_expected(header);
  const Numbering nodes = {1, lines.node_count(2, "nodes")};
  const std::size_t promised = lines.count(3, "edges");
  const std::size_t header_line = lines.line();

  std::vector<Entry> edges;
  while (lines.next()) {
    if (words[0] == "n" && words.size() == 3) {
      // A node's weight is checked, but is no part of a graph.
      lines.index(1, nodes);
      lines.number(2);
      continue;
    }
    if (words[0] != "e" || words.size() < 3 || words.size() > 4) lines.fail_expected("e i j");
    edges.push_back(
        {lines.index(1, nodes), lines.index(2, nodes), words.size() == 4 ? lines.number(3) : 1, lines.line()});
  }
  const std::size_t listed = edges.size();
  merge_repeats(file, edges);
  // Files that list each edge both ways differ in which they count.
  if (promised != listed && promised != edges.size()) {
    file.fail_at(header_line, "the header promises {} edges, but the file has {}", promised, listed);
  }
  return graph_of(nodes.count, edges);
}

Graph read_adjacency_matrix(const File& file) {
  SparseMatrix matrix = read_square_matrix(file);
  merge_repeats(file, matrix.entries);
  return graph_of(matrix.rows, matrix.entries);
}

Graph read_complete_graph(const File& file) {
  const Array distances = read_tsplib(file);
  const std::size_t nodes = distances.shape()[0];
  const std::size_t pairs = nodes * (nodes - 1) / 2;
  std::vector<double> rows;
  rows.reserve(file.claimed_elements({pairs, 3}));
  for (std::size_t i = 0; i < nodes; ++i) {
    check_interrupt();
    for (std::size_t j = i + 1; j < nodes; ++j) {
      const double distance = distances[i * nodes + j];
      if (distance != distances[j * nodes + i]) {
        file.fail("the distance of nodes {} and {} depends on the direction; `load` reads the matrix", i + 1, j + 1);
      }
      rows.insert(rows.end(), {1.0 * i, 1.0 * j, distance});
    }
  }
  return {nodes, Array({pairs, 3}, std::move(rows))};
}

std::string_view apparent_graph_format(const File& file) {
  if (is_matrix_market(file) || extension_of(file.name) == "mtx") return "mtx";
  if (is_tsplib(file)) return "tsplib";
  Lines lines(file, "c#%");
  return lines.start() && (lines.words()[0] == "p" || lines.words()[0] == "e") ? "dimacs" : "gset";
}

}  // namespace

Graph read_graph(const File& file, std::string_view format) {
  if (format.empty()) format = apparent_graph_format(file);
  if (format == "gset") return read_gset(file);
  if (format == "dimacs") return read_dimacs(file);
  if (format == "mtx") return read_adjacency_matrix(file);
  if (format == "tsplib") return read_complete_graph(file);
  fail("{} is no format for a graph; there are gset, dimacs, mtx and tsplib", excerpt(format));
}

std::string encode_gset(const Graph& graph) {
  const Array& edges = graph.edges;
  std::string out = text("{} {}\n", graph.node_count, edges.size() / 3);
  for (std::size_t at = 0; at < edges.size(); at += 3) {
    check_interrupt();
    out += text("{} {} {}\n", edges[at] + 1, edges[at + 1] + 1, edges[at + 2]);
  }
  return out;
}

}  // namespace nnp::io
