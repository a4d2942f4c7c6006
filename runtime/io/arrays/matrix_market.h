#pragma once

#include <cstddef>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/io/file.h"
#include "runtime/io/lines.h"

namespace nnp::io {

// With both triangles, whichever the file holds. In row-major order, and no cell has two entries.
struct SparseMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Entry> entries;
};

bool is_matrix_market(const File& file);
SparseMatrix read_square_matrix(const File& file);
Array read_dense_matrix(const File& file);

}  // namespace nnp::io
