#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/file.h"

namespace nnp::io {

// How many rows decide what the layout of a file is.
inline constexpr std::size_t sampled_rows = 100;

// The width that most of these rows have, or the larger of two.
std::size_t usual_width(const std::vector<std::size_t>& widths);

// Walks the rows of delimited text, with quotes as in RFC 4180. A separator of one space stands for any blanks.
class CsvRows {
 public:
  static constexpr std::size_t max_cells = 5'000'000;

  // `text` is the part of the file that follows its first `lines_before` lines.
  CsvRows(const File& file, std::string_view text, std::size_t lines_before, std::string_view separator)
      : file_(&file), separator_(separator), rest_(text), lines_done_(lines_before) {}

  // Moves to the next row that is not blank, and says whether there was one.
  bool next();
  // Passes over what follows that many more rows.
  void end_after(std::size_t rows) { rows_left_ = rows; }

  // Gives the row on that line an empty cell in front.
  void add_corner(std::size_t line) { corner_line_ = line; }

  // Without their quotes and the blanks around them. They last until the next row.
  const std::vector<std::string_view>& cells() const { return cells_; }
  // Without the empty cells at the end, but at least 1.
  std::size_t filled_width() const;
  std::string_view whole() const { return whole_; }
  std::size_t line() const { return line_; }
  bool follows_blank_row() const { return follows_blank_row_; }
  // The line of a row of bare separators that the last move passed over, or 0.
  std::size_t empty_row_line() const { return empty_row_line_; }
  const std::deque<std::string>& quoted_cells() const { return unquoted_; }
  std::size_t quoted_count() const { return unquoted_.size(); }

 private:
  void read_row();
  bool take_plain_cells();
  void skip_blanks();
  bool at_line_end() const { return rest_.empty() || rest_.front() == '\n' || rest_.front() == '\r'; }
  std::size_t separator_at(std::size_t position) const;
  std::string_view plain_cell();
  std::string_view quoted_cell();

  const File* file_;
  std::string_view separator_;
  std::string_view rest_;
  std::size_t lines_done_;
  std::size_t rows_left_ = SIZE_MAX;
  std::size_t corner_line_ = 0;
  std::size_t empty_row_line_ = 0;
  std::size_t line_ = 0;
  std::string_view whole_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
  bool follows_blank_row_ = false;
};

}  // namespace nnp::io
