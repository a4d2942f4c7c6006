#include "runtime/io/tables/tables.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "compiler/diagnostics/suggest.h"
#include "runtime/array/writer.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

constexpr std::string_view number_advice = "a number is written as -1234.5, with no unit and nothing between thousands";

// Turns cells into numbers, and sees that the file keeps to one decimal mark.
class CellNumbers {
 public:
  explicit CellNumbers(const Csv& csv) : csv_(csv) {}

  void finish() const { marks_.check(csv_.file()); }

  double at(const CsvRows& row, std::size_t column) {
    if (const auto [is_plain, has_point, value] = scan_number(row.cells()[column]); is_plain) {
      // Once the point is known to mark decimals, another tells nothing.
      const bool is_news = has_point && !marks_.knows_point();
      if (value && !is_news) return *value;
      if (has_point && !is_news) return *parse_number(row.cells()[column]);
    }
    const std::string_view cell = trimmed(row.cells()[column]);
    if (is_missing(cell)) return unknown;
    std::optional<double> value = parse_number(cell);
    if (!value) value = parse_boolean(cell);
    if (!value) {
      throw csv_.file()
          .error_at(row.line(), text("{} in column {} is not a number", excerpt(cell), column + 1))
          .with_note(text("{}; `load_table` reads columns of text", number_advice))
          .with_note(
              "`header = true` or `skip` leaves out lines at the top, `footer` rows at the end, and `separator` says "
              "what parts the cells");
    }
    if (is_long_integer(cell)) {
      throw csv_.file()
          .error_at(row.line(), text("{} in column {} has more digits than a number keeps", excerpt(cell), column + 1))
          .with_note("`load_table` reads such ids as text; write `.0` after a number that may be rounded");
    }
    marks_.see(cell, row.line(), csv_.between_semicolons());
    return *value;
  }

 private:
  const Csv& csv_;
  DecimalMarks marks_;
};

bool is_digits(std::string_view cell) { return cell.find_first_not_of("0123456789") == std::string_view::npos; }
bool has_leading_zero(std::string_view cell) { return cell.size() > 1 && cell[0] == '0' && is_digits(cell); }

// What a column holds below the first row.
struct Census {
  std::size_t numbers = 0;
  std::size_t booleans = 0;
  std::size_t texts = 0;
  std::string first_text;
  std::size_t first_text_line = 0;
  bool repeats_top = false;  // the first row's cell comes again
  bool identifiers = false;  // digits that a number would not keep

  void count(std::string_view cell, std::size_t line) {
    if (is_missing(cell)) return;
    if (scan_number(cell).is_plain || parse_number(cell)) {
      ++numbers;
      identifiers |= has_leading_zero(cell) || is_long_integer(cell);
    } else if (parse_boolean(cell)) {
      ++booleans;
    } else if (texts++ == 0) {
      first_text = cell;
      first_text_line = line;
    }
  }
};

std::vector<Census> take_census(const Csv& csv) {
  std::vector<Census> columns(csv.width());
  CsvRows row = csv.rows();
  row.next();
  const std::vector<std::string> top(row.cells().begin(), row.cells().end());
  while (row.next()) {
    for (std::size_t column = 0; column < columns.size(); ++column) {
      columns[column].count(trimmed(row.cells()[column]), row.line());
      columns[column].repeats_top |= row.cells()[column] == top[column];
    }
  }
  return columns;
}

bool top_row_is_header(const Csv& csv, const CsvRows& top, const std::vector<Census>& columns) {
  bool data = false;  // a cell that is seldom a name
  bool new_text = false;
  bool text_above_numbers = false;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::string_view cell = trimmed(top.cells()[column]);
    const Census& below = columns[column];
    // Only a column of row names goes without a name.
    data |= !is_text(cell) && (column > 0 || !cell.empty());
    new_text |= is_text(cell) && !below.repeats_top;
    text_above_numbers |= is_text(cell) && below.numbers + below.booleans > below.texts;
  }
  if (text_above_numbers) return true;
  if (!new_text) return !data && top.quoted_count() >= csv.width();
  if (!data) return true;
  csv.file().fail_at(top.line(),
                     "this row is only partly text, so it may name the columns or be data; "
                     "pass `header = true` or `header = false`");
}

std::vector<std::string> column_names(const Csv& csv, const CsvRows& top, bool header) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (std::size_t column = 0; column < csv.width(); ++column) {
    const std::string name(header ? trimmed(csv.text_at(top, column)) : "");
    names.push_back(name.empty() ? text("column{}", column) : name);
    if (seen.insert(names.back()).second) continue;
    csv.file().fail_at(top.line(), "two columns are named {}; if this row is data, pass `header = false`",
                       excerpt(names.back()));
  }
  return names;
}

// One stray word among numbers is more likely a slip than a wish for text.
bool holds_text(const Csv& csv, const std::string& name, const Census& census) {
  if (census.texts == 0) return census.identifiers;
  if (census.texts >= census.numbers) return true;
  throw csv.file()
      .error_at(census.first_text_line,
                text("{} is not a number, unlike most of column {}", excerpt(census.first_text), excerpt(name)))
      .with_note(text("{}; to read the column as text, pass `text = [{:?}]`", number_advice, name));
}

// Where empty cells are unknowns, a row or a last column of them may be unknowns too, and not only blank.
class EmptyCells {
 public:
  void see_above(const CsvRows& row) {
    if (empty_row_ == 0) empty_row_ = row.empty_row_line();
  }
  void see(const CsvRows& row, std::size_t column) {
    if (empty_cell_ == 0 && row.cells()[column].empty()) empty_cell_ = row.line();
  }

  void check(const Csv& csv, bool header) const {
    if (empty_cell_ == 0) return;
    if (empty_row_ != 0) {
      csv.file().fail_at(empty_row_,
                         "this row may be blank, or unknowns like the empty cell on line {}; delete it, or write `?` "
                         "in one of its cells",
                         empty_cell_);
    }
    if (!header && csv.has_empty_last_column()) {
      csv.file().fail_at(empty_cell_,
                         "each row ends in an empty cell, which may be nothing or an unknown like the one inside this "
                         "row; write `?` for each unknown");
    }
  }

 private:
  std::size_t empty_row_ = 0;
  std::size_t empty_cell_ = 0;
};

bool names_columns(const std::vector<std::string_view>& cells, std::size_t width) {
  const auto names_column = [](std::string_view cell) { return is_name(trimmed(cell)); };
  const auto is_value = [](std::string_view cell) { return !cell.empty() && !is_text(trimmed(cell)); };
  // As in a row of `None` or `#DIV/0!`.
  const bool all_alike = width > 1 && std::cmp_equal(std::ranges::count(cells, cells[0]), width);
  return std::ranges::any_of(cells, names_column) && std::ranges::none_of(cells, is_value) && !all_alike;
}

// pandas writes such a header for columns without names, and so does `save` a row of data.
void mention_counting_row(const Csv& csv, const CsvRows& top) {
  if (csv.header() || csv.width() < 3 || csv.row_count() < 2) return;
  for (std::size_t column = 0; column < csv.width(); ++column) {
    if (top.cells()[column] != std::to_string(column)) return;
  }
  csv.file().mention(
      top.line(), "this row is read as data; pass `header = true` if it numbers the columns, or else `header = false`");
}

struct Column {
  bool is_text = false;
  bool verbatim = false;
  std::vector<std::string> strings;
  std::vector<double> numbers;
};

void fill_columns(const Csv& csv, CsvRows row, std::vector<Column>& columns) {
  CellNumbers numbers(csv);
  while (row.next()) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      Column& column = columns[at];
      if (column.is_text) {
        column.strings.push_back(!column.verbatim && is_missing(row.cells()[at]) ? "" : csv.text_at(row, at));
      } else {
        column.numbers.push_back(numbers.at(row, at));
      }
    }
  }
  numbers.finish();
}

}  // namespace

Array read_csv_array(const File& file, const CsvOptions& options) {
  if (file.bytes == empty_array_csv) return {{0, 0}, {}};
  const Csv csv(file, options);
  CsvRows top = csv.rows();
  top.next();
  const std::vector<std::string_view>& names = top.cells();
  const bool header = csv.header().value_or(names_columns(names, csv.width()));
  if (header && csv.row_count() == 1) file.fail_at(top.line(), "no numbers follow this row of text");
  mention_counting_row(csv, top);
  // As pandas and R write the names of rows.
  const std::size_t first = header && names[0].empty() && csv.width() > 1 && !names[1].empty();

  const Shape shape = {csv.row_count() - header, csv.width() - first};
  file.claimed_elements(shape);
  ArrayWriter writer(shape, true);
  CellNumbers numbers(csv);
  std::vector<double> values(shape[1]);
  EmptyCells empty;
  CsvRows row = header ? top : csv.rows();
  while (row.next()) {
    if (row.line() != top.line() || !csv.has_title()) empty.see_above(row);
    if (const std::string_view cell = row.cells()[0]; csv.width() == 1 && cell.size() > 2 && has_leading_zero(cell) &&
                                                      cell.find_first_not_of("01") == std::string_view::npos) {
      file.fail_at(row.line(),
                   "{} may be one number or a row of bits; put commas between bits, and no 0 before a number",
                   excerpt(cell));
    }
    for (std::size_t at = 0; at < values.size(); ++at) {
      values[at] = numbers.at(row, first + at);
      empty.see(row, first + at);
    }
    writer.append(values);
  }
  empty.see_above(row);
  numbers.finish();
  empty.check(csv, header);
  return std::move(writer).finish();
}

Members read_csv_table(const File& file, const CsvOptions& options, std::span<const std::string> text_columns) {
  const Csv csv(file, options);
  CsvRows top = csv.rows();
  top.next();
  if (csv.width() > max_table_columns) {
    file.fail_at(top.line(), "this row has {} cells, and the limit for a table is {}", csv.width(), max_table_columns);
  }
  std::vector<Census> census = take_census(csv);
  const bool header = csv.header() ? *csv.header() : top_row_is_header(csv, top, census);
  mention_counting_row(csv, top);
  const std::vector<std::string> names = column_names(csv, top, header);
  for (const std::string& name : text_columns) {
    if (std::ranges::count(names, name) == 0) file.fail("there is no column `{}`{}", name, suggest_choice(name, names));
  }

  std::vector<Column> columns;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (!header) census[at].count(trimmed(top.cells()[at]), top.line());
    const bool verbatim = std::ranges::count(text_columns, names[at]) > 0;
    Column& column = columns.emplace_back(verbatim || holds_text(csv, names[at], census[at]), verbatim);
    column.is_text ? column.strings.reserve(csv.row_count()) : column.numbers.reserve(csv.row_count());
  }
  fill_columns(csv, header ? top : csv.rows(), columns);

  const Shape shape = {csv.row_count() - header};
  Members table;
  for (std::size_t at = 0; at < names.size(); ++at) {
    const bool boolean = census[at].booleans > 0 && census[at].numbers == 0;
    if (columns[at].is_text) {
      table.push_back({names[at], Texts{shape, std::move(columns[at].strings)}});
    } else {
      table.push_back({names[at], Array(shape, std::move(columns[at].numbers)).marked_boolean(boolean)});
    }
  }
  return table;
}

}  // namespace nnp::io
