#pragma once

#include "runtime/base/array.h"
#include "runtime/io/file.h"

namespace nnp::io {

// A picture is [height, width] of ink: 1 for black, and 0 for white or clear.
bool is_png(const File& file);
Array read_png(const File& file);

// PBM, and its grey sibling PGM.
bool is_netpbm(const File& file);
Array read_netpbm(const File& file);

// MNIST's format. The numbers are as stored.
bool is_idx(const File& file);
Array read_idx(const File& file);

}  // namespace nnp::io
