#pragma once

#include <string>

#include "runtime/language/values/value.h"

namespace nnp::language {

struct DisplayOptions {
  std::size_t width = 80;  // in characters
  bool whole = false;      // long arrays are not cut short
};

// A value for people to read, with no newline at its end: tables are aligned, grids drawn, and the numbers in
// arrays rounded to six digits.
std::string display_text(const Value& value, const DisplayOptions& options);

// Whether the fields are columns of one length.
bool is_table(const Record& record);

// How many characters fit on a line of the output. Output that is no terminal has a fixed width.
std::size_t output_width(bool terminal);

// The labels along one axis of an array, if it has any.
std::vector<std::string> axis_labels(const Value& value, std::size_t axis);

// States as [..., rows, columns], if they cover just one visible group with two axes.
std::optional<Value> picture_of_states(const Value& states);

}  // namespace nnp::language
