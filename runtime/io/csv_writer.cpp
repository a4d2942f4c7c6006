#include "runtime/io/csv_writer.h"

#include <cmath>

#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/cells.h"
#include "runtime/io/csv.h"

namespace nnp::io {
namespace {

// NumPy, pandas and R all read NaN, and a row of them is not blank.
void append_cell(std::string& out, const Data& data, std::size_t index) {
  if (const auto* texts = std::get_if<Texts>(&data)) {
    out += texts->items[index].empty() ? "NaN" : text_cell(texts->items[index]);
  } else {
    const double value = std::get<Array>(data)[index];
    out += std::isnan(value) ? "NaN" : text("{}", value);
  }
}

}  // namespace

std::string encode_csv(const Data& data, char separator) {
  const Shape& shape = shape_of(data);
  if (shape.size() > 2) {
    fail("a CSV file has rows and columns, but this array has the shape {}; reshape it, or save it as .npy",
         shape_text(shape));
  }
  const std::size_t width = shape.size() == 2 ? shape[1] : 1;
  std::string out;
  for (std::size_t index = 0, size = element_count(shape); index < size; ++index) {
    check_interrupt();
    append_cell(out, data, index);
    out += (index + 1) % width == 0 ? '\n' : separator;
  }
  // Else the first row would be in doubt when it is read back.
  if (may_number_columns(CsvRows({.name = "CSV"}, out, 0, {&separator, 1}))) out.insert(1, ".0");
  return out;
}

std::string encode_csv(const Members& columns, char separator) {
  if (columns.empty()) fail("there is nothing to save");
  const Shape& shape = shape_of(columns[0].data);
  std::string out;
  for (const Member& column : columns) {
    if (shape_of(column.data) != shape || shape.size() > 1) {
      fail("the columns of a CSV file are vectors of one length, but `{}` has the shape {}; save the record as .npz",
           column.name, shape_text(shape_of(column.data)));
    }
    out += text_cell(column.name) + separator;
  }
  out.back() = '\n';
  for (std::size_t row = 0, rows = element_count(shape); row < rows; ++row) {
    check_interrupt();
    for (const Member& column : columns) {
      append_cell(out, column.data, row);
      out += separator;
    }
    out.back() = '\n';
  }
  return out;
}

}  // namespace nnp::io
