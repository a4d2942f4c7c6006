#pragma once

#include <string>

#include "runtime/io/data.h"

namespace nnp::io {

// A vector is written as a column, and strings get a header.
std::string encode_csv(const Data& data, char separator);
std::string encode_csv(const Members& columns, char separator);

}  // namespace nnp::io
