#include "runtime/io/tables/cells.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "compiler/diagnostics/unicode.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// Saved files may have an apostrophe before a name such as `Total Recall`, so there it is an escape too.
bool starts_like_totals(std::string_view string) {
  const std::string lower = lower_case(string);
  constexpr std::string_view stems[] = {"total", "grand total", "subtotal", "gesamt", "totaal"};
  return labels_totals(string) || std::ranges::any_of(stems, [&](auto stem) { return lower.starts_with(stem); });
}

bool needs_apostrophe(std::string_view string) {
  const bool has_one = string.starts_with('\'');
  string.remove_prefix(std::min(string.find_first_not_of('\''), string.size()));
  if (has_one && starts_like_totals(string)) return true;
  const std::string_view bare = trimmed(string);
  return !string.empty() && (!is_text(bare) || std::string_view("=+-@").find(bare[0]) != std::string_view::npos);
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (cell.empty() || cell == "?") return true;
  if (cell.size() > 4 || ('0' <= cell[0] && cell[0] <= '9')) return false;
  constexpr std::string_view marks[] = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "-nan", "NULL", "null"};
  return std::ranges::find(marks, cell) != std::end(marks);
}

bool is_number(std::string_view cell) { return !is_missing(cell) && parse_number(cell); }

PlainNumber scan_number(std::string_view cell) {
  static constexpr std::array<double, 16> powers{1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  constexpr std::size_t longest = 40;  // far from where a double overflows
  const bool is_negative = cell.starts_with('-');
  cell.remove_prefix(is_negative);
  std::uint64_t digits = 0;
  std::size_t end = 0;
  const auto take_digits = [&] {
    for (; end < cell.size() && '0' <= cell[end] && cell[end] <= '9'; ++end) digits = 10 * digits + (cell[end] - '0');
  };
  take_digits();
  const std::size_t whole = end;
  const bool has_point = end < cell.size() && cell[end] == '.';
  end += has_point;
  take_digits();
  const std::size_t count = end - has_point;
  if (whole == 0 || end < cell.size() || count > longest) return {};
  if (count >= powers.size()) return {true, has_point};
  // Both numbers are exact, so their quotient is rounded as it should be.
  const double size = static_cast<double>(static_cast<std::int64_t>(digits)) / powers[count - whole];
  return {true, has_point, is_negative ? -size : size};
}

std::optional<double> parse_boolean(std::string_view cell) {
  if (cell.size() != 4 && cell.size() != 5) return std::nullopt;
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

bool is_text(std::string_view cell) { return !is_missing(cell) && !parse_number(cell) && !parse_boolean(cell); }

bool is_name(std::string_view cell) {
  if (!is_text(cell) || starts_with_spreadsheet_error(cell)) return false;
  const std::size_t after_digits = cell.find_first_not_of("0123456789");
  if (after_digits > 0 && cell.find_first_of("-/:") == after_digits && after_digits + 1 < cell.size()) return true;
  while (!cell.empty()) {
    const auto [code, size] = first_character(cell);
    const char category = utf8proc_category_string(code)[0];
    if (category == 'L' || category == 'N') return category == 'L';
    cell.remove_prefix(size);
  }
  return false;
}

bool starts_with_spreadsheet_error(std::string_view text) {
  constexpr std::string_view errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return std::ranges::any_of(errors, [&](auto error) { return text.starts_with(error); });
}

bool is_long_integer(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  if (cell.size() < 16 || cell.find_first_not_of("0123456789") != std::string_view::npos) return false;
  cell.remove_prefix(std::min(cell.find_first_not_of('0'), cell.size() - 1));
  return text("{:.0f}", parse_number(cell).value_or(0)) != cell;
}

std::string text_cell(std::string_view string) {
  if (string.find('\0') != std::string_view::npos) fail("a CSV file cannot hold the zero byte in {}", excerpt(string));
  std::string cell = needs_apostrophe(string) ? "'" : "";
  for (const char letter : string) cell.append(letter == '"' ? 2 : 1, letter);
  const bool plain = cell.find_first_of(",;:\t\"\r\n #") == std::string::npos;
  const bool like_markup = cell.starts_with("sep=") || cell.starts_with("\uFEFF") || labels_totals(cell);
  return plain && !like_markup && !cell.empty() ? cell : '"' + cell + '"';
}

std::string_view without_apostrophe(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && needs_apostrophe(cell));
}

bool labels_totals(std::string_view cell) {
  if (cell.empty() || cell.front() < 'A') return false;
  constexpr std::string_view words[] = {"total",  "totals", "grand total", "subtotal", "sum",
                                        "gesamt", "summe",  "totaal",      "average",  "mean"};
  return std::ranges::find(words, lower_case(cell.substr(0, cell.find_last_not_of(" :") + 1))) != std::end(words);
}

}  // namespace nnp::io
