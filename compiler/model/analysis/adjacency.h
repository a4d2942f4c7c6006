#pragma once

#include <cstdint>
#include <vector>

#include "compiler/model/network.h"
#include "compiler/model/poll.h"

namespace nnp::model {

// Each row's symmetric connections of non-zero weight, by rising neighbour: those of row r are the
// entries [starts[r], starts[r + 1]).
struct Adjacency {
  std::vector<std::uint32_t> starts;
  std::vector<Row> neighbours;
  std::vector<double> weights;

  std::uint32_t degree(Row row) const { return starts[row + 1] - starts[row]; }
};

// With `keeps_zeros`, it has every connection, so the lists stay the same while the weights are learned.
Adjacency adjacency_of(const Network& network, Poll poll, bool keeps_zeros = false);

// The same lists for the directed connections: at each row those that end there, or those that begin there.
Adjacency arcs_by_target(const Network& network);
Adjacency arcs_by_source(const Network& network);

// Calls visit(row, column, weight) for both ends of each symmetric connection, and maybe for zeros besides.
// Blocks are read in the order stored, which for a large one is much quicker than for_each_connection.
template <typename Visit>
void for_each_weight_by_row(const Network& network, Poll poll, const Visit& visit) {
  for (const Edge& edge : network.edges) {
    visit(edge.from, edge.to, edge.weight);
    visit(edge.to, edge.from, edge.weight);
  }
  for (const DenseBlock& block : network.blocks) {
    const double* weight = block.weights.data();
    const bool holds_one_end = block.rows != block.columns;
    for (Row row = block.rows.begin; row < block.rows.end; ++row) {
      poll();
      for (Row column = block.columns.begin; column < block.columns.end; ++column, ++weight) {
        visit(row, column, *weight);
        if (holds_one_end) visit(column, row, *weight);
      }
    }
  }
}

}  // namespace nnp::model
