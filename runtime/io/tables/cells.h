#pragma once

#include <optional>
#include <string>
#include <string_view>

// What the text of a CSV cell means.
namespace nnp::io {

// An empty cell, `?`, NA, N/A, NaN or null.
bool is_missing(std::string_view cell);
bool is_number(std::string_view cell);
// Digits, perhaps with a minus and a point among them, as most cells of numbers are. It says nothing of other cells.
struct PlainNumber {
  bool is_plain = false;
  bool has_point = false;
  std::optional<double> value;  // if there are so few digits that it is quick to work out
};
PlainNumber scan_number(std::string_view cell);
// 1 for true and 0 for false, in any case.
std::optional<double> parse_boolean(std::string_view cell);
// Not a number, a boolean or missing.
bool is_text(std::string_view cell);
// Text that cannot be a mistyped number, as `5kg` and `$5` can: it has a letter before any digit, or is a date
// or a time.
bool is_name(std::string_view cell);

// Such as `#DIV/0!` or `#NAME?`, perhaps with more cells after it.
bool starts_with_spreadsheet_error(std::string_view text);
// Digits, perhaps with a sign, that a double would round. Two such ids could become one number.
bool is_long_integer(std::string_view cell);

// A string as a cell that a spreadsheet takes for neither a formula nor a number.
std::string text_cell(std::string_view string);
// Takes off the apostrophe that text_cell puts on for that.
std::string_view without_apostrophe(std::string_view cell);

// The whole cell is a word such as `Total` or `Average:`.
bool labels_totals(std::string_view cell);

}  // namespace nnp::io
