#include "runtime/io/tables/csv.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/separator.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

using Cells = std::vector<std::string_view>;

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

std::size_t table_width(CsvRows rows) {
  std::vector<std::size_t> widths;
  while (widths.size() < sampled_rows && rows.next()) widths.push_back(rows.cells().size());
  return usual_width(widths);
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
      !std::ranges::all_of(rows.cells() | std::views::take(rows.filled_width()), is_text))
    return false;
  return rows.next() && (comment || !rows.follows_blank_row());
}

// In quotes, as `save` writes it, the word is data.
bool is_labelled_total(const CsvRows& row) {
  const auto filled = std::ranges::find_if_not(row.cells(), &std::string_view::empty);
  if (row.cells().size() == 1 || filled == row.cells().end() || !labels_totals(*filled)) return false;
  return row.whole().find('"') > row.whole().find(*filled);
}

// As pandas names columns that have no names, after the corner.
bool numbers_columns(const CsvRows& row) {
  for (std::size_t column = 1; column < row.filled_width(); ++column) {
    if (row.cells()[column] != std::to_string(column - 1)) return false;
  }
  return true;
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
    const bool note = set_apart && cells.size() > 1 && row.filled_width() == 1 && is_text(cells[0]);
    if (!note && !is_labelled_total(row)) {
      rows = 0;
    } else if (rows++ == 0) {
      line = row.line();
    }
  }
};

}  // namespace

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
  const std::size_t width = table_width(start_);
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
    const bool one_text = width > 1 && rows.filled_width() == 1;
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
  std::size_t after_gap = 0;  // the line of the first row that follows a blank one
  for (CsvRows row = rows(); row.next(); ++row_count_) {
    if (row_count_ > 0) footer.see(row);
    if (row_count_ > 0 && after_gap == 0 && row.follows_blank_row()) after_gap = row.line();
    if (row_count_ == 1 && !header_ && row.whole() == R"("")")
      file_.mention(row.line(), "this row is read as an unknown; pass `skip` if it follows a title, or else `header`");
    const std::size_t filled = row.filled_width();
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
  if (width_ == 1 && after_gap > 0)
    file_.mention(after_gap - 1, "blank lines are left out; write `?` if this one is an unknown");
  if (footer.rows == 0 || footer_is_given_) return;
  file_.fail_at(
      footer.line,
      "this row may be totals or a note; pass `footer = {}` to end the table above it, or `footer = 0` if it is data",
      footer.rows);
}

void Csv::settle_header_of_numbers() {
  if (!may_name_rows(start_, width_)) return;
  CsvRows row = start_;
  row.next();
  if (std::ranges::any_of(row.cells(), is_text)) return;
  const std::size_t line = row.line();
  // Below the corner, text leaves no doubt, nor do rows that pandas has numbered like the columns.
  bool named = true;
  bool numbered = numbers_columns(row);
  for (std::size_t count = 0; (named || numbered) && row.next(); ++count) {
    named = named && is_text(row.cells()[0]);
    numbered = numbered && row.cells()[0] == std::to_string(count);
  }
  if (!named && !numbered) {
    file_.fail_at(line, "this row may number the columns or be data; pass `header = true` or `header = false`");
  }
  header_ = true;
}

std::string Csv::text_at(const CsvRows& row, std::size_t column) const {
  const std::string_view cell = without_apostrophe(row.cells()[column]);
  std::optional<std::string> string = composed(cell);
  if (!string) file_.fail_at(row.line(), "{} is not UTF-8 text; save the file again as UTF-8", excerpt(cell));
  return std::move(*string);
}

}  // namespace nnp::io
