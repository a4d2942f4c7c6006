#include "runtime/io/tables/csv.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::size_t sampled_rows = 100;

using Cells = std::vector<std::string_view>;

// How many cells most of the first rows have, and how many rows those are.
struct Agreement {
  std::size_t rows = 0;
  std::size_t width = 0;
  auto operator<=>(const Agreement&) const = default;
};

// Blanks also part the words of one cell, so between them a row counts only if it has values or quotes.
Agreement agreement_of(CsvRows rows, bool between_blanks = false) {
  std::map<std::size_t, std::size_t> rows_by_width;
  try {
    std::size_t top_width = 0;
    for (std::size_t seen = 0; seen < sampled_rows && rows.next(); ++seen) {
      const std::size_t width = rows.cells().size();
      if (seen == 0) top_width = width;
      const std::size_t values = rows.quoted_count() + width - std::ranges::count_if(rows.cells(), is_text);
      ++rows_by_width[!between_blanks || values >= (seen > 0 && width == top_width ? 1 : 2) ? width : 1];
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
  if (line > 0 && trimmed(text).empty()) file.fail("`skip = {}` leaves nothing of it", *options.skip);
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

// A row as wide as the table may be a title if it is a comment or stands apart, and a row of names follows.
bool may_be_wide_title(CsvRows rows) {
  const bool comment = rows.whole().starts_with('#');
  if (!rows.next()) return false;
  if (comment && rows.whole().starts_with('#')) return true;
  if (!(comment || rows.follows_blank_row()) ||
      !std::ranges::all_of(rows.cells() | std::views::take(filled_width(rows.cells())), is_text))
    return false;
  return rows.next() && (comment || !rows.follows_blank_row());
}

bool is_labelled_total(const Cells& cells) {
  const auto filled = std::ranges::find_if_not(cells, &std::string_view::empty);
  return filled != cells.end() && labels_totals(*filled);
}

// Whether the first column may name the rows: it is empty at the top, and below that never empty or the same.
bool may_name_rows(CsvRows rows, std::size_t width) {
  rows.next();
  if (width < 2 || !rows.cells()[0].empty() ||
      std::any_of(rows.cells().begin() + 1, rows.cells().begin() + width, is_missing))
    return false;
  std::set<std::string, std::less<>> names;
  while (names.size() < sampled_rows && rows.next()) {
    if (rows.cells()[0].empty() || !names.emplace(rows.cells()[0]).second) return false;
  }
  return !names.empty();
}

// The run of totals and notes that the rows so far end with.
struct Footer {
  std::size_t line = 0;
  std::size_t rows = 0;

  void see(const CsvRows& row) {
    const Cells& cells = row.cells();
    const bool set_apart = rows > 0 || row.follows_blank_row();
    const bool note = set_apart && cells.size() > 1 && filled_width(cells) == 1 && is_text(cells[0]);
    if (!note && (cells.size() == 1 || !is_labelled_total(cells))) {
      rows = 0;
    } else if (rows++ == 0) {
      line = row.line();
    }
  }
};

bool is_whole_or_missing(std::string_view cell) {
  return is_missing(cell) || cell.find_first_not_of("-0123456789") == std::string_view::npos;
}

}  // namespace

bool may_number_columns(CsvRows rows) {
  if (!rows.next()) return false;
  const std::size_t first = rows.cells()[0].empty();
  const std::size_t columns = filled_width(rows.cells()) - first;
  for (std::size_t column = 0; column < columns; ++column) {
    if (rows.cells()[first + column] != std::to_string(column)) return false;
  }
  if (columns == 0 || !rows.next()) return false;
  // `0` and `0,1` are everyday data too, at least above whole numbers.
  return columns > 2 || (first == 1 ? rows.cells()[0] == "0" : std::ranges::none_of(rows.cells(), is_whole_or_missing));
}

Csv::Csv(const File& file, const CsvOptions& options)
    : file_(file),
      separator_(options.separator),
      start_(open_rows(file, options, separator_)),
      header_(options.header),
      footer_is_given_(options.footer) {
  if (!supply_corner() && !options.skip) skip_title();
  if (options.footer > 0) skip_footer(*options.footer);
  measure();
  if (!header_) settle_header_of_numbers();
}

// R's write.table leaves out the corner above the names of rows. It quotes all names, and no numbers.
bool Csv::supply_corner() {
  CsvRows rows = start_;
  if (!rows.next() || rows.quoted_count() != rows.cells().size()) return false;
  const std::size_t line = rows.line();
  const std::size_t names = rows.cells().size();
  if (!rows.next() || rows.cells().size() != names + 1 || !rows.whole().starts_with('"') || rows.quoted_count() > names)
    return false;
  start_.add_corner(line);
  return true;
}

// A title is text on rows that are shorter than the table's, or that stand apart from it.
void Csv::skip_title() {
  const std::size_t width = agreement_of(start_).width;
  std::vector<std::pair<std::size_t, std::string_view>> title;
  bool sure = true;    // they cannot be a header that lacks some names, or rows of the table
  bool padded = true;  // each is one text and empty cells, as a spreadsheet writes a title
  bool wide = false;   // one fills as many cells as the table's rows
  CsvRows rows = start_;
  CsvRows after_title = start_;
  for (; rows.next(); after_title = rows) {
    const Cells& cells = rows.cells();
    if (rows.follows_blank_row()) sure = !wide;
    const bool comment = cells[0].starts_with('#') && cells.size() != width;
    const bool one_text = width > 1 && filled_width(cells) == 1;
    if (!comment && !is_text(cells[0])) break;
    if (!comment && !one_text && cells.size() >= width) {
      if (!may_be_wide_title(rows)) break;
      wide = true;
    }
    if (title.size() == sampled_rows) return;
    // One name above `1,5` may head a column with decimal commas.
    const bool lone = cells.size() == 1 && (width != 2 || separator_ != ",");
    sure = sure && !wide && (comment || lone);
    padded = padded && one_text && cells.size() >= width;
    title.emplace_back(rows.line(), rows.whole());
  }
  if (title.empty() || !CsvRows(after_title).next()) return;
  // In a column that goes on with numbers, a text is no data.
  if (!sure && (!padded || is_text(rows.cells()[0]))) {
    const bool above_names = looks_like_header(rows.cells());
    if (!above_names && !padded) return;
    const std::size_t table_line = rows.line();
    if (!above_names || (rows.next() && std::ranges::none_of(rows.cells(), is_number))) {
      file_.fail_at(title[0].first, "{} may be a title or part of the table; pass `skip = {}` or `skip = 0`",
                    excerpt(title[0].second), table_line - 1);
    }
  }
  start_ = after_title;
  has_title_ = true;
  for (const auto& [line, words] : title) file_.leave_out_title(line, words);
}

void Csv::skip_footer(std::size_t rows) {
  std::size_t all = 0;
  for (CsvRows row = start_; row.next();) ++all;
  if (rows >= all) file_.fail("it has {}, so `footer = {}` leaves none", counted(all, "row"), rows);
  start_.end_after(all - rows);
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
  Footer footer;
  for (CsvRows row = rows(); row.next(); ++row_count_) {
    if (row_count_ > 0) footer.see(row);
    const std::size_t filled = filled_width(row.cells());
    if (filled > widest.cells) widest = {row.line(), filled};
    if (row.cells().size() < shortest.cells) shortest = {row.line(), row.cells().size()};
    if (shortest.cells >= widest.cells) continue;
    const auto [early, late] = std::minmax(shortest, widest);
    Error error = file_.error_at(
        late.line, text("this row has {}, but line {} has {}", counted(late.cells, "cell"), early.line, early.cells));
    if (row_count_ > 1 && row.next()) throw std::move(error);
    if (row_count_ > 1)
      throw std::move(error).with_note("the file may be cut off; `footer` leaves out rows at the end");
    throw std::move(error).with_note(
        text("if line {0} is no part of the table, pass `skip = {0}`; if {1} does not part the cells, pass `separator`",
             early.line, excerpt(separator_)));
  }
  width_ = widest.cells;
  has_empty_last_column_ = shortest.cells > width_;
  if (row_count_ == 0) file_.fail("the file is empty");
  if (footer.rows > 0) doubt_footer(footer.line, footer.rows);
}

void Csv::settle_header_of_numbers() {
  const bool counts = may_number_columns(start_);
  if (!counts && !may_name_rows(start_, width_)) return;
  CsvRows row = start_;
  row.next();
  if (std::ranges::any_of(row.cells(), is_text)) return;
  const std::size_t line = row.line();
  const bool corner = row.cells()[0].empty();
  // Below the corner, text leaves no doubt, nor do rows that pandas has numbered like the columns.
  bool named = corner;
  bool numbered = corner && counts;
  for (std::size_t count = 0; (named || numbered) && row.next(); ++count) {
    named = named && is_text(row.cells()[0]);
    numbered = numbered && row.cells()[0] == std::to_string(count);
  }
  if (!named && !numbered) {
    file_.fail_at(line, "this row may number the columns or be data; pass `header = true` or `header = false`");
  }
  header_ = true;
}

void Csv::doubt_footer(std::size_t line, std::size_t rows) const {
  if (footer_is_given_) return;
  file_.fail_at(
      line,
      "this row may be totals or a note; pass `footer = {}` to end the table above it, or `footer = 0` if it is data",
      rows);
}

std::string Csv::text_at(const CsvRows& row, std::size_t column) const {
  const std::string_view cell = without_apostrophe(row.cells()[column]);
  std::optional<std::string> string = composed(cell);
  if (!string) file_.fail_at(row.line(), "{} is not UTF-8 text; save the file again as UTF-8", excerpt(cell));
  return std::move(*string);
}

}  // namespace nnp::io
