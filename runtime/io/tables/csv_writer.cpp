#include "runtime/io/tables/csv_writer.h"

#include <cmath>

#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/tables/cells.h"
#include "runtime/io/tables/tables.h"
#include "runtime/io/text.h"

namespace nnp::io {
namespace {

// NumPy, pandas and R all read NaN, and a row of them is not blank.
std::string cell_text(const Data& data, std::size_t index) {
  if (const auto* texts = std::get_if<Texts>(&data)) {
    return texts->items[index].empty() ? "NaN" : text_cell(texts->items[index]);
  }
  const double value = std::get<Array>(data)[index];
  if (std::isnan(value)) return "NaN";
  // An id of 64 bits keeps all its digits.
  return 1e16 <= std::abs(value) && std::abs(value) <= 0x1p64 ? text("{:.0f}", value) : text("{}", value);
}

// `cell_at` takes a row and a column.
void append_rows(std::string& out, std::size_t rows, std::size_t width, char separator, const auto& cell_at) {
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      check_interrupt();
      out += cell_at(row, column);
      out += column + 1 == width ? '\n' : separator;
    }
  }
}

// Above text alone, it is the quotes that tell a header.
std::string header_row(const std::vector<std::string>& names, char separator, bool above_text) {
  std::string row;
  for (const std::string& name : names) {
    const std::string cell = text_cell(name);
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
  if (element_count(shape) == 0) return std::string(empty_array_csv);
  const std::size_t width = shape.size() == 2 ? shape[1] : 1;
  if (width > CsvRows::max_cells) fail("a CSV file may have {} columns, and this has {}", CsvRows::max_cells, width);
  std::string out;
  if (std::holds_alternative<Texts>(data)) {
    std::vector<std::string> names(width);
    for (std::size_t column = 0; column < width; ++column) names[column] = text("column{}", column);
    out = header_row(names, separator, true);
  }
  append_rows(out, element_count(shape) / width, width, separator,
              [&](std::size_t row, std::size_t column) { return cell_text(data, row * width + column); });
  return out;
}

std::string encode_csv(const Members& columns, char separator) {
  if (columns.empty()) fail("there is nothing to save");
  if (columns.size() > max_table_columns)
    fail("a table may have {} columns, and this has {}", max_table_columns, columns.size());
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
              [&](std::size_t row, std::size_t column) { return cell_text(columns[column].data, row); });
  return out;
}

}  // namespace nnp::io
