#pragma once

#include <string_view>

#include "runtime/io/file.h"

namespace nnp::io {

// The separator that parts most of the first rows of `text` alike. A tie goes to the file's extension, or is refused.
std::string_view likeliest_separator(const File& file, std::string_view text);

}  // namespace nnp::io
