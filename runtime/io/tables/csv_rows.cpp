#include "runtime/io/tables/csv_rows.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::io {

std::size_t usual_width(const std::vector<std::size_t>& widths) {
  std::pair<std::size_t, std::size_t> best;
  for (const std::size_t width : widths) best = std::max(best, {std::ranges::count(widths, width), width});
  return best.second;
}

std::size_t CsvRows::filled_width() const {
  std::size_t width = cells_.size();
  while (width > 1 && cells_[width - 1].empty()) --width;
  return width;
}

bool CsvRows::next() {
  empty_row_line_ = 0;
  if (rows_left_ == 0) return false;
  --rows_left_;
  for (follows_blank_row_ = false; !rest_.empty(); follows_blank_row_ = true) {
    check_interrupt();
    read_row();
    // In a file of one column, `""` is how a missing value is told from a blank line.
    if (cells_.size() == 1 && !unquoted_.empty()) return true;
    if (!std::ranges::all_of(cells_, &std::string_view::empty)) return true;
    if (cells_.size() > 1) empty_row_line_ = line_;
  }
  return false;
}

void CsvRows::read_row() {
  line_ = ++lines_done_;
  cells_.clear();
  if (!unquoted_.empty()) unquoted_.clear();
  if (line_ == corner_line_) cells_.emplace_back();
  whole_ = rest_;
  for (bool is_done = take_plain_cells(); !is_done;) {
    skip_blanks();
    if (separator_ == " " && at_line_end()) break;
    if (cells_.size() == max_cells)
      file_->fail_at(line_, "this row has more than {} cells, which is the limit", max_cells);
    cells_.push_back(rest_.starts_with('"') ? quoted_cell() : plain_cell());
    is_done = at_line_end();
    if (!is_done) rest_.remove_prefix(separator_at(0));
  }
  whole_.remove_suffix(rest_.size());
  take_line(rest_);
}

// Takes cells, eight bytes at a time, up to a quote or the end of the line. Gives whether that is the whole row.
bool CsvRows::take_plain_cells() {
  if (separator_.size() != 1 || separator_ == " ") return false;
  static constexpr std::uint64_t ones = 0x0101010101010101;
  const auto below = [](std::uint64_t word, std::uint8_t limit) {
    return ~(((word & 127 * ones) + (128 - limit) * ones) | word) & 128 * ones;
  };
  const char separator = separator_.front();
  const std::string_view text = rest_;
  std::size_t start = 0;
  std::uint64_t word = 0;
  for (std::size_t first = 0; first + sizeof word <= text.size() && cells_.size() + sizeof word < max_cells;
       first += sizeof word) {
    std::memcpy(&word, &text[first], sizeof word);
    std::uint64_t stops = below(word, '"' + 1) | below(word ^ (ones * static_cast<std::uint8_t>(separator)), 1);
    for (; stops != 0; stops &= stops - 1) {
      const std::size_t end = first + std::countr_zero(stops) / 8;
      const char stop = text[end];
      if (stop == '"') return rest_.remove_prefix(start), false;
      if (stop != separator && stop != '\n' && stop != '\r') continue;
      std::string_view& cell = cells_.emplace_back(&text[start], end - start);
      if (end > start && (text[start] <= ' ' || text[end - 1] <= ' ')) cell = trimmed(cell);
      if (stop != separator) return rest_.remove_prefix(end), true;
      start = end + 1;
    }
  }
  rest_.remove_prefix(start);
  return false;
}

void CsvRows::skip_blanks() {
  while (rest_.starts_with(' ') || (rest_.starts_with('\t') && separator_ != "\t")) rest_.remove_prefix(1);
}

// The length of the separator there, or 0.
std::size_t CsvRows::separator_at(std::size_t position) const {
  const char letter = rest_[position];
  if (separator_.size() == 1) return letter == separator_[0] || (letter == '\t' && separator_[0] == ' ');
  return rest_.substr(position).starts_with(separator_) ? separator_.size() : 0;
}

std::string_view CsvRows::plain_cell() {
  std::size_t end = 0;
  while (end < rest_.size() && rest_[end] != '\n' && rest_[end] != '\r' && separator_at(end) == 0) ++end;
  const std::string_view cell = rest_.substr(0, end);
  rest_.remove_prefix(end);
  return trimmed(cell);
}

std::string_view CsvRows::quoted_cell() {
  const std::size_t first_line = lines_done_;
  std::string& cell = unquoted_.emplace_back();
  while (true) {
    const std::size_t close = rest_.find('"', 1);
    if (close == std::string_view::npos) file_->fail_at(first_line, "a quote opens here and never closes");
    for (std::string_view part = rest_.substr(1, close - 1); !part.empty();) {
      const std::size_t length = part.size();
      const std::string_view line = take_line(part);
      cell += line;
      if (line.size() == length) break;
      cell += '\n';
      ++lines_done_;
    }
    rest_.remove_prefix(close + 1);
    if (!rest_.starts_with('"')) break;
    cell += '"';
  }
  if (separator_ != " ") skip_blanks();
  if (!at_line_end() && separator_at(0) == 0) {
    file_->fail_at(first_line, "text follows the closing quote of {}; a quote inside quotes is written twice",
                   excerpt(cell));
  }
  return cell;
}

}  // namespace nnp::io
