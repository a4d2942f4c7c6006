#pragma once

#include <string>
#include <string_view>

#include "runtime/language/values/value.h"

namespace nnp::language {

// What `print` writes for a value, and what "{value}" puts into a string. Nothing is left out.
std::string to_text(const Value& value);
// The same, but a string is in quotes, as a script would write it.
std::string literal_text(const Value& value);
// The start of literal_text, for a message.
std::string brief_text(const Value& value);
// "{value:SPECIFICATION}", in Python's notation. For an array it applies to each element.
std::string format(const Value& value, std::string_view specification);

// Refuses a string past the limit.
void check_string_size(std::size_t bytes);

}  // namespace nnp::language
