#include "runtime/io/csv.h"

#include <algorithm>
#include <map>

#include "compiler/diagnostics/suggest.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::size_t sampled_rows = 100;

using Cells = std::vector<std::string_view>;

bool is_number(std::string_view cell) { return !is_missing(cell) && parse_number(cell); }

// How many cells most of the first rows have, and how many rows those are.
struct Agreement {
  std::size_t rows = 0;
  std::size_t width = 0;
  auto operator<=>(const Agreement&) const = default;
};

Agreement agreement_of(CsvRows rows, bool numbers_only = false) {
  std::map<std::size_t, std::size_t> rows_by_width;
  try {
    for (std::size_t seen = 0; seen < sampled_rows && rows.next(); ++seen) {
      const bool counts = !numbers_only || std::ranges::count_if(rows.cells(), is_number) >= 2;
      ++rows_by_width[counts ? rows.cells().size() : 1];
    }
  } catch (const Error&) {
    ++rows_by_width[1];  // quotes that do not fit count against the separator
  }
  Agreement best;
  for (const auto& [width, count] : rows_by_width) best = std::max(best, {count, width});
  return best;
}

// Ties go to the earlier one, as a comma may also be a decimal mark and a blank part of a name.
std::string_view likeliest_separator(const File& file, std::string_view text) {
  std::string_view best = ",";
  std::size_t most_rows = 0;
  for (const std::string_view separator : {"\t", "::", ";", ",", " "}) {
    const Agreement agreement = agreement_of(CsvRows(file, text, 0, separator), separator == " ");
    if (agreement.width > 1 && agreement.rows > most_rows) {
      best = separator;
      most_rows = agreement.rows;
    }
  }
  return best;
}

CsvRows open_rows(const File& file, const CsvOptions& options, std::string& separator) {
  std::string_view text = text_of(file);
  std::size_t line = 0;
  for (; line < options.skip.value_or(0) && !text.empty(); ++line) take_line(text);
  // Excel's way to name the separator.
  std::string_view after = text;
  if (const std::string_view first = take_line(after); first.starts_with("sep=") && first.size() == 5) {
    if (separator.empty()) separator = first.substr(4);
    text = after;
    ++line;
  }
  if (separator.find_first_of("\"\r\n") != std::string::npos) fail("{} cannot be a separator", excerpt(separator));
  if (separator.empty()) separator = likeliest_separator(file, text);
  return {file, text, line, separator};
}

std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 1 && cells[width - 1].empty()) --width;
  return width;
}

bool looks_like_header(const Cells& cells) {
  return std::ranges::none_of(cells, is_number) && std::ranges::any_of(cells, is_text);
}

// Spreadsheets take such text for a formula or a number, unless an apostrophe comes first.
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

std::optional<double> parse_boolean(std::string_view cell) {
  if (cell.size() != 4 && cell.size() != 5) return std::nullopt;
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional<double>(word == "true") : std::nullopt;
}

bool is_text(std::string_view cell) { return !is_missing(cell) && !parse_number(cell) && !parse_boolean(cell); }

Csv::Csv(const File& file, const CsvOptions& options)
    : file_(file), separator_(options.separator), start_(open_rows(file, options, separator_)) {
  if (!options.skip) skip_title();
  measure();
}

// A title is text on rows that are shorter than the table's.
void Csv::skip_title() {
  const std::size_t width = agreement_of(start_).width;
  std::vector<std::pair<std::size_t, std::string>> title;
  bool sure = true;      // they cannot be a header that lacks some names, or rows of the table
  bool unpadded = true;  // they lack separators, and not only values
  CsvRows rows = start_;
  CsvRows after_title = start_;
  for (; rows.next(); after_title = rows) {
    const Cells& cells = rows.cells();
    if (rows.follows_blank_row()) sure = true;
    const bool comment = cells[0].starts_with('#') && cells.size() != width;
    const bool short_row = cells.size() < width || (width > 1 && filled_width(cells) == 1);
    if (!comment && (!short_row || !is_text(cells[0]))) break;
    if (title.size() == sampled_rows) return;
    // One name above `1,5` may head a column with decimal commas.
    const bool lone = cells.size() == 1 && (width != 2 || separator_ != ",");
    sure = sure && (comment || lone);
    unpadded = unpadded && (comment || cells.size() < width);
    title.emplace_back(rows.line(), cells[0]);
  }
  const bool above_header = looks_like_header(rows.cells()) && filled_width(rows.cells()) > 1;
  const bool is_title = above_header || (sure && unpadded);
  if (title.empty() || !is_title || !CsvRows(after_title).next()) return;
  start_ = after_title;
  for (const auto& [line, words] : title) file_.leave_out_title(line, words);
}

void Csv::measure() {
  struct Row {
    std::size_t line = 0;
    std::size_t cells = 0;
    auto operator<=>(const Row&) const = default;
  };
  // Rows may differ in how many empty cells they end with.
  Row widest;
  Row shortest{.cells = SIZE_MAX};
  for (CsvRows row = rows(); row.next(); ++row_count_) {
    const std::size_t filled = filled_width(row.cells());
    if (filled > widest.cells) widest = {row.line(), filled};
    if (row.cells().size() < shortest.cells) shortest = {row.line(), row.cells().size()};
    if (shortest.cells >= widest.cells) continue;
    const auto [early, late] = std::minmax(shortest, widest);
    Error error = file_.error_at(
        late.line, text("this row has {}, but line {} has {}", counted(late.cells, "cell"), early.line, early.cells));
    if (row_count_ > 1) throw std::move(error);
    throw std::move(error).with_note(
        text("if line {0} is no part of the table, pass `skip = {0}`; if {1} does not part the cells, pass `separator`",
             early.line, excerpt(separator_)));
  }
  width_ = widest.cells;
  if (row_count_ == 0) file_.fail("the file is empty");
}

std::string Csv::text_at(const CsvRows& row, std::size_t column) const {
  std::string_view cell = row.cells()[column];
  if (cell.starts_with('\'') && needs_apostrophe(cell)) cell.remove_prefix(1);
  std::optional<std::string> string = normalised(cell);
  if (!string) file_.fail_at(row.line(), "{} is not UTF-8 text; save the file again as UTF-8", excerpt(cell));
  return std::move(*string);
}

std::string text_cell(std::string_view string) {
  std::string cell = needs_apostrophe(string) ? "'" : "";
  for (const char letter : string) cell.append(letter == '"' ? 2 : 1, letter);
  const bool plain = cell.find_first_of(",;:\t\"\r\n #") == std::string::npos;
  return plain && !cell.empty() ? cell : '"' + cell + '"';
}

}  // namespace nnp::io
