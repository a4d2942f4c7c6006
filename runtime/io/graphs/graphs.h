#pragma once

#include <string_view>

#include "compiler/model/network.h"
#include "runtime/base/graph.h"
#include "runtime/io/file.h"

namespace nnp::io {

struct LoadedGraph : Graph {
  std::vector<model::Label> labels;  // of the nodes; none if they are 0, 1, 2...
};

// `format` is gset, dimacs, mtx, tsplib or edges. Without one, the file's first lines say which.
LoadedGraph read_graph(const File& file, std::string_view format = {});

std::string encode_gset(const Graph& graph);

}  // namespace nnp::io
