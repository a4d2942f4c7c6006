#pragma once

#include <vector>

#include "compiler/model/network.h"
#include "runtime/io/lines.h"

namespace nnp::io {

struct EdgeList {
  std::vector<model::Label> labels;  // sorted
  std::vector<Entry> edges;          // as listed, between positions in `labels`
};

// Two labels and perhaps a weight on each line, as SNAP and NetworkX write them. Where the format `is_guessed`, a line
// that may be something other than an edge is refused.
EdgeList read_edge_list(const File& file, bool is_guessed);

}  // namespace nnp::io
