#include "runtime/io/tables/csv_writer.h"

#include <cmath>

#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/csv.h"
#include "runtime/io/tables/sums.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

struct Cell {
  const Data& data;
  std::size_t index;
};

// NumPy, pandas and R all read NaN, and a row of them is not blank.
std::string cell_text(Cell cell, bool in_last_row, bool like_totals) {
  if (const auto* texts = std::get_if<Texts>(&cell.data)) {
    const std::string& string = texts->items[cell.index];
    return string.empty() ? "NaN" : text_cell(string, in_last_row);
  }
  const double value = std::get<Array>(cell.data)[cell.index];
  if (std::isnan(value)) return "NaN";
  return like_totals && std::isfinite(value) ? plain_number(value) + std::string(data_mark) : text("{}", value);
}

// `cell_at` takes a row and a column.
void append_rows(std::string& out, std::size_t rows, std::size_t width, char separator, const auto& cell_at) {
  ColumnSums sums(rows > 0 ? width : 0);
  for (std::size_t row = 0; row < rows && width > 0; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      const Cell cell = cell_at(row, column);
      if (const auto* numbers = std::get_if<Array>(&cell.data)) sums.add(column, (*numbers)[cell.index]);
    }
    const bool last = row + 1 == rows;
    const bool like_totals = last && sums.end_in_totals(false);
    for (std::size_t column = 0; column < width; ++column) {
      check_interrupt();
      out += cell_text(cell_at(row, column), last, like_totals);
      out += column + 1 == width ? '\n' : separator;
    }
  }
}

// Above text alone, it is the quotes that tell a header.
std::string header_row(const std::vector<std::string>& names, char separator, bool above_text) {
  std::string row;
  for (const std::string& name : names) {
    const std::string cell = text_cell(name, false);
    row += (above_text && !cell.starts_with('"') ? '"' + cell + '"' : cell) + separator;
  }
  row.back() = '\n';
  return row;
}

}  // namespace

std::string encode_csv(const Data& data, char separator) {
  const Shape& shape = shape_of(data);
  if (shape.size() > 2) {
    fail("a CSV file has rows and columns, but this array has the shape {}; reshape it, or save it as .npy",
         shape_text(shape));
  }
  if (element_count(shape) == 0) return "";
  const std::size_t width = shape.size() == 2 ? shape[1] : 1;
  if (width > CsvRows::max_cells) fail("a CSV file may have {} columns, and this has {}", CsvRows::max_cells, width);
  std::string out;
  if (std::holds_alternative<Texts>(data)) {
    std::vector<std::string> names(width);
    for (std::size_t column = 0; column < width; ++column) names[column] = text("column{}", column);
    out = header_row(names, separator, true);
  }
  append_rows(out, element_count(shape) / width, width, separator,
              [&](std::size_t row, std::size_t column) { return Cell{data, row * width + column}; });
  if (may_number_columns(CsvRows({}, out, 0, {&separator, 1}))) out.insert(1, data_mark);
  return out;
}

std::string encode_csv(const Members& columns, char separator) {
  if (columns.empty()) fail("there is nothing to save");
  const Shape& shape = shape_of(columns[0].data);
  std::vector<std::string> names;
  bool only_text = true;
  for (const Member& column : columns) {
    if (shape_of(column.data) != shape || shape.size() > 1) {
      fail("the columns of a CSV file are vectors of one length, but `{}` has the shape {}; save the record as .npz",
           column.name, shape_text(shape_of(column.data)));
    }
    names.push_back(column.name);
    only_text &= std::holds_alternative<Texts>(column.data);
  }
  std::string out = header_row(names, separator, only_text);
  append_rows(out, element_count(shape), columns.size(), separator,
              [&](std::size_t row, std::size_t column) { return Cell{columns[column].data, row}; });
  return out;
}

}  // namespace nnp::io
