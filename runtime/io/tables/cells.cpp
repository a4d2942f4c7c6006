#include "runtime/io/tables/cells.h"

#include <utf8proc.h>

#include <algorithm>

#include "compiler/diagnostics/unicode.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

bool needs_apostrophe(std::string_view string, bool in_last_row) {
  const bool has_one = string.starts_with('\'');
  string.remove_prefix(std::min(string.find_first_not_of('\''), string.size()));
  if ((in_last_row || has_one) && labels_totals(string)) return true;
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

std::optional<double> parse_boolean(std::string_view cell) {
  if (cell.size() != 4 && cell.size() != 5) return std::nullopt;
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

bool is_text(std::string_view cell) { return !is_missing(cell) && !parse_number(cell) && !parse_boolean(cell); }

bool is_name(std::string_view cell) {
  if (!is_text(cell)) return false;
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

bool labels_totals(std::string_view cell) {
  if (cell.size() < 3 || cell.front() < 'A') return false;
  const std::string label = lower_case(cell.substr(0, cell.find_last_not_of(" :") + 1));
  const auto starts = [&](std::string_view start) { return label.starts_with(start); };
  constexpr std::string_view stems[] = {"total", "grand total", "subtotal", "gesamt", "totaal"};
  constexpr std::string_view words[] = {"sum", "summe", "average", "mean"};
  return std::ranges::any_of(stems, starts) || std::ranges::find(words, label) != std::end(words);
}

std::string text_cell(std::string_view string, bool in_last_row) {
  std::string cell = needs_apostrophe(string, in_last_row) ? "'" : "";
  for (const char letter : string) cell.append(letter == '"' ? 2 : 1, letter);
  const bool plain = cell.find_first_of(",;:\t\"\r\n #") == std::string::npos;
  const bool like_preamble = cell.starts_with("sep=") || cell.starts_with("\uFEFF");
  return plain && !like_preamble && !cell.empty() ? cell : '"' + cell + '"';
}

std::string_view without_apostrophe(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && needs_apostrophe(cell, true));
}

}  // namespace nnp::io
