#pragma once

#include "runtime/base/array.h"
#include "runtime/io/file.h"

namespace nnp::io {

bool is_tsplib(const File& file);

// The matrix of distances from each node to each, rounded as TSPLIB defines, with a zero diagonal.
Array read_tsplib(const File& file);

}  // namespace nnp::io
