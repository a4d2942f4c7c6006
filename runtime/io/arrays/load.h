#pragma once

#include <string_view>
#include <variant>

#include "runtime/io/data.h"
#include "runtime/io/tables/csv.h"

namespace nnp::io {

// The array in a file, or the several of an npz file. Without a `format`, the contents say which it is.
std::variant<Data, Members> read_arrays(const File& file, std::string_view format = {}, const CsvOptions& options = {});

}  // namespace nnp::io
