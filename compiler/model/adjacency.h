#pragma once

#include <cstdint>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::model {

// Each row's symmetric connections of non-zero weight, by rising neighbour: those of row r are the
// entries [starts[r], starts[r + 1]).
struct Adjacency {
  std::vector<std::uint32_t> starts;
  std::vector<Row> neighbours;
  std::vector<double> weights;

  std::uint32_t degree(Row row) const { return starts[row + 1] - starts[row]; }
};

Adjacency adjacency_of(const Network& network);

}  // namespace nnp::model
