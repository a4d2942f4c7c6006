#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/csv_rows.h"
#include "runtime/io/file.h"

namespace nnp::io {

// What is left empty is worked out from the file.
struct CsvOptions {
  std::optional<bool> header;
  std::string separator;
  std::optional<std::size_t> skip;  // lines above the table
};

// An empty cell, `?`, NA, N/A, NaN or null.
bool is_missing(std::string_view cell);
// 1 for true and 0 for false, in any case.
std::optional<double> parse_boolean(std::string_view cell);
// Not a number, a boolean or missing.
bool is_text(std::string_view cell);

// Finds the table in a file of delimited text, and checks that its rows are equally long.
class Csv {
 public:
  Csv(const File& file, const CsvOptions& options);
  Csv(const Csv&) = delete;
  Csv& operator=(const Csv&) = delete;

  const File& file() const { return file_; }
  // Before the first row, which may be a header.
  CsvRows rows() const { return start_; }
  std::size_t row_count() const { return row_count_; }
  // Without the empty columns that separators at the ends of rows make.
  std::size_t width() const { return width_; }
  bool between_semicolons() const { return separator_ == ";"; }

  // A cell as a string of a script.
  std::string text_at(const CsvRows& row, std::size_t column) const;

 private:
  void skip_title();
  void measure();

  const File& file_;
  std::string separator_;
  CsvRows start_;
  std::size_t row_count_ = 0;
  std::size_t width_ = 0;
};

// A string as a cell that Csv::text_at reads back, and that a spreadsheet takes for neither a formula nor a number.
std::string text_cell(std::string_view string);

}  // namespace nnp::io
