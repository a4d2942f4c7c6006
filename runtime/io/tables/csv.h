#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/file.h"
#include "runtime/io/tables/csv_rows.h"

namespace nnp::io {

// What is left empty is worked out from the file.
struct CsvOptions {
  std::optional<bool> header;
  std::string separator;
  std::optional<std::size_t> skip;    // lines above the table
  std::optional<std::size_t> footer;  // rows below it

  bool operator==(const CsvOptions&) const = default;
};

// Finds the table in a file of delimited text, and checks that its rows are equally long.
class Csv {
 public:
  Csv(const File& file, const CsvOptions& options);
  Csv(const Csv&) = delete;
  Csv& operator=(const Csv&) = delete;

  const File& file() const { return file_; }
  // Before the first row, which may be a header.
  CsvRows rows() const { return start_; }
  // Nothing if the first row is left for the reader to judge.
  std::optional<bool> header() const { return header_; }
  std::size_t row_count() const { return row_count_; }
  // Without the empty columns that separators at the ends of rows make.
  std::size_t width() const { return width_; }
  // Whether every row goes on past that width.
  bool has_empty_last_column() const { return has_empty_last_column_; }
  bool has_title() const { return has_title_; }
  bool between_semicolons() const { return separator_ == ";"; }

  // A cell as a string of a script.
  std::string text_at(const CsvRows& row, std::size_t column) const;

 private:
  bool supply_corner();
  void skip_title();
  void skip_footer(std::size_t rows);
  void measure();
  void settle_header_of_numbers();

  const File& file_;
  std::string separator_;
  CsvRows start_;
  std::optional<bool> header_;
  bool footer_is_given_;
  bool has_title_ = false;
  bool has_empty_last_column_ = false;
  std::size_t row_count_ = 0;
  std::size_t width_ = 0;
};

}  // namespace nnp::io
