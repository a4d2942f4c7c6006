#pragma once

#include <string>

#include "runtime/io/data.h"
#include "runtime/io/file.h"

// NumPy's files: npy holds one array, and npz is a zip archive of them.
namespace nnp::io {

bool is_npy(const File& file);
Data read_npy(const File& file);
std::string encode_npy(const Data& data);

bool is_npz(const File& file);
Members read_npz(const File& file);
// The same members always give the same bytes.
std::string encode_npz(const Members& members);

}  // namespace nnp::io
