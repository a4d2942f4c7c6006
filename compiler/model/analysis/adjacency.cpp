#include "compiler/model/analysis/adjacency.h"

#include <numeric>

namespace nnp::model {
namespace {

Adjacency arcs_by(const Network& network, Row Edge::* own, Row Edge::* other) {
  Adjacency lists{std::vector<std::uint32_t>(network.row_count() + 1)};
  for (const Edge& arc : network.arcs) lists.starts[arc.*own + 1] += arc.weight != 0 ? 1 : 0;
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.neighbours.resize(lists.starts.back());
  lists.weights.resize(lists.starts.back());
  std::vector<std::uint32_t> next = lists.starts;
  for (const Edge& arc : network.arcs) {
    if (arc.weight == 0) continue;
    lists.neighbours[next[arc.*own]] = arc.*other;
    lists.weights[next[arc.*own]++] = arc.weight;
  }
  return lists;
}

}  // namespace

Adjacency arcs_by_target(const Network& network) { return arcs_by(network, &Edge::to, &Edge::from); }
Adjacency arcs_by_source(const Network& network) { return arcs_by(network, &Edge::from, &Edge::to); }

Adjacency adjacency_of(const Network& network, Poll poll, bool keeps_zeros) {
  const Row rows = network.row_count();
  Adjacency unsorted;
  unsorted.starts.assign(rows + 1, 0);
  for_each_connection(network, [&](Row from, Row to, double weight) {
    if (weight == 0 && !keeps_zeros) return;
    ++unsorted.starts[from + 1];
    ++unsorted.starts[to + 1];
  });
  std::partial_sum(unsorted.starts.begin(), unsorted.starts.end(), unsorted.starts.begin());
  unsorted.neighbours.resize(unsorted.starts.back());
  unsorted.weights.resize(unsorted.starts.back());

  std::vector<std::uint32_t> next = unsorted.starts;
  const auto append = [&](Adjacency& lists, Row row, Row neighbour, double weight) {
    if (next[row] % 1024 == 0) poll();
    lists.neighbours[next[row]] = neighbour;
    lists.weights[next[row]++] = weight;
  };
  for_each_connection(network, [&](Row from, Row to, double weight) {
    if (weight == 0 && !keeps_zeros) return;
    append(unsorted, from, to, weight);
    append(unsorted, to, from, weight);
  });
  if (network.blocks.size() + (network.edges.empty() ? 0 : 1) <= 1) return unsorted;

  // Transposing a symmetric matrix sorts its rows.
  Adjacency sorted = unsorted;
  next = unsorted.starts;
  for (Row row = 0; row < rows; ++row) {
    for (std::uint32_t entry = unsorted.starts[row]; entry < unsorted.starts[row + 1]; ++entry) {
      append(sorted, unsorted.neighbours[entry], row, unsorted.weights[entry]);
    }
  }
  return sorted;
}

}  // namespace nnp::model
