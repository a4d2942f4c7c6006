#include "runtime/io/cells.h"

#include <utf8proc.h>

#include <algorithm>

#include "compiler/diagnostics/unicode.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

bool needs_apostrophe(std::string_view string) {
  string.remove_prefix(std::min(string.find_first_not_of('\''), string.size()));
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
  while (!cell.empty()) {
    const auto [code, size] = first_character(cell);
    const char category = utf8proc_category_string(code)[0];
    if (category == 'L' || category == 'N') return category == 'L';
    cell.remove_prefix(size);
  }
  return false;
}

std::string text_cell(std::string_view string) {
  std::string cell = needs_apostrophe(string) ? "'" : "";
  for (const char letter : string) cell.append(letter == '"' ? 2 : 1, letter);
  const bool plain = cell.find_first_of(",;:\t\"\r\n #") == std::string::npos;
  const bool like_preamble = cell.starts_with("sep=") || cell.starts_with("\uFEFF");
  return plain && !like_preamble && !cell.empty() ? cell : '"' + cell + '"';
}

std::string_view without_apostrophe(std::string_view cell) {
  return cell.substr(cell.starts_with('\'') && needs_apostrophe(cell));
}

}  // namespace nnp::io
