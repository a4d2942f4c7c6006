#include "runtime/io/graphs/graphs.h"

#include <algorithm>

#include "runtime/base/interrupt.h"
#include "runtime/io/arrays/matrix_market.h"
#include "runtime/io/graphs/edge_list.h"
#include "runtime/io/graphs/tsplib.h"
#include "runtime/io/lines.h"
#include "runtime/io/tables/cells.h"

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
    file.fail_at(clash[1].line, "this edge has the weight {} here and {} on line {}, but a graph is undirected",
                 clash[1].value, clash->value, clash->line);
  }
  edges.erase(std::ranges::unique(edges, same_pair).begin(), edges.end());
}

Graph read_gset(const File& file) {
  Lines lines(file, "#%");
  lines.need("nodes edges");
  lines.expect("nodes edges");
  const std::size_t nodes = lines.node_count(0, "nodes");
  const std::size_t promised = lines.count(1, "edges");
  const std::vector<Entry> edges = lines.entries(promised, "edges", {1, nodes});
  lines.finish(promised, "edges");
  return graph_of(nodes, edges);
}

bool names_dimacs_graph(std::string_view word) { return word.starts_with("edge") || word == "col" || word == "clq"; }

Graph read_dimacs(const File& file) {
  constexpr std::string_view header = "p edge nodes edges";
  Lines lines(file, "c#");
  lines.need(header);
  lines.expect(header);
  const std::vector<std::string_view>& words = lines.words();
  if (words[0] != "p" || !names_dimacs_graph(words[1])) lines.fail_expected(header);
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
    // These describe how the graph was made: its dimension, the places of its nodes, and other parameters.
    if (words[0] == "d" || words[0] == "v" || words[0] == "x") continue;
    if (words[0] != "e" || words.size() < 3 || words.size() > 4) lines.fail_expected("e i j");
    edges.push_back(
        {lines.index(1, nodes), lines.index(2, nodes), words.size() == 4 ? lines.number(3) : 1, lines.line()});
  }
  const std::size_t listed = edges.size();
  merge_repeats(file, edges);
  // A header may count each edge once or twice, whether or not the file lists it both ways.
  if (promised != listed && promised != edges.size() && promised != 2 * edges.size()) {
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

LoadedGraph read_edges(const File& file, bool is_guessed) {
  EdgeList list = read_edge_list(file, is_guessed);
  merge_repeats(file, list.edges);
  const std::size_t nodes = list.labels.size();
  // Number labels are whole and sorted, so the ends say whether they count from 0.
  if (list.labels.front() == model::Label(0.0) && list.labels.back() == model::Label(nodes - 1.0)) list.labels.clear();
  return {graph_of(nodes, list.edges), std::move(list.labels)};
}

// Any word may be a node of an edge list, so it takes more than a `p` or an `e` to make a DIMACS file.
bool is_dimacs(const File& file) {
  Lines lines(file, "c#%");
  if (!lines.peek()) return false;
  const std::vector<std::string_view>& words = lines.words();
  if (words[0] == "p")
    return words.size() > 2 && (names_dimacs_graph(words[1]) || (words.size() > 3 && is_number(words[2])));
  return words[0] == "e" && words.size() > 2 && is_number(words[1]) && is_number(words[2]);
}

// Its first line has two numbers, and its edges three.
bool is_gset(const File& file) {
  Lines lines(file, "#%");
  if (!lines.peek()) return false;
  const std::vector<std::string_view>& words = lines.words();
  if (words.size() != 2 || !std::ranges::all_of(words, is_number)) return false;
  const bool may_count = words[1] == "0" || (words[0] != "0" && lines.line() == 1);
  if (!lines.next()) return may_count;
  return words.size() > 2;
}

std::string_view apparent_graph_format(const File& file) {
  if (is_matrix_market(file) || extension_of(file.name) == "mtx") return "mtx";
  if (is_tsplib(file)) return "tsplib";
  if (is_dimacs(file)) return "dimacs";
  return is_gset(file) ? "gset" : "edges";
}

}  // namespace

LoadedGraph read_graph(const File& file, std::string_view format) {
  const bool is_guessed = format.empty();
  if (is_guessed) format = apparent_graph_format(file);
  if (format == "gset") return {read_gset(file)};
  if (format == "dimacs") return {read_dimacs(file)};
  if (format == "mtx") return {read_adjacency_matrix(file)};
  if (format == "tsplib") return {read_complete_graph(file)};
  if (format == "edges") return read_edges(file, is_guessed);
  fail("{} is no format for a graph; there are gset, dimacs, mtx, tsplib and edges", excerpt(format));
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
