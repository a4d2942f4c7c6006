#pragma once

#include <string_view>

#include "runtime/base/graph.h"
#include "runtime/io/file.h"

namespace nnp::io {

// `format` is gset, dimacs, mtx or tsplib. Without one, the file's first lines say which.
Graph read_graph(const File& file, std::string_view format = {});

std::string encode_gset(const Graph& graph);

}  // namespace nnp::io
