#pragma once

#include <string>

#include "runtime/language/values/value.h"
#include "runtime/plot/grids.h"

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

// What follows decides what is shown, both as text and in a notebook.

inline constexpr std::size_t max_shown_nesting = 6;

// The positions to show out of `count`: all, or past the limit `kept` from the two ends, with nothing for the gap.
using Positions = std::vector<std::optional<std::size_t>>;
Positions shown_positions(std::size_t count, std::size_t limit, std::size_t kept);
Positions shown_rows(std::size_t count, bool whole);

// An element on one line, rounded.
std::string cell_text(const Value& value);

// A vector that has labels, as a table of them and its values.
std::optional<Record> as_labelled_table(const Value& value);

// One state's groups, as plain arrays with their labels.
Record groups_of_state(const Value& state);

// An array of two values that is better drawn than listed.
struct Grids {
  plot::Panels panels;
  double off = 0;      // the value that is not 1
  std::string extent;  // "the first 12 of shape [20, 3, 3]"
};
std::optional<Grids> grids_of(const Value& value, bool from_states, bool whole);

}  // namespace nnp::language
