#include "compiler/model/analysis/adjacency.h"

#include <numeric>

namespace nnp::model {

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
