#pragma once

#include <cstddef>

#include "runtime/base/array.h"

namespace nnp {

// An undirected graph on the nodes 0..node_count.
struct Graph {
  std::size_t node_count = 0;
  Array edges;  // rows of (i, j, weight)
};

}  // namespace nnp
