#pragma once

#include "runtime/io/file.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

// An object is a record, and null is `?`.
Value read_json(const io::File& file);
std::string encode_json(const Value& value);

}  // namespace nnp::language
