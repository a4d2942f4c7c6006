#include "runtime/io/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

namespace nnp::io {
namespace {

bool is_blank(char letter) { return letter == ' ' || ('\t' <= letter && letter <= '\r'); }

std::optional<double> parse_with_point(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const char* end = std::to_address(word.end());
  const auto [stop, fault] = std::from_chars(std::to_address(word.begin()), end, value);
  // from_chars also takes "nan(anything)".
  if (fault != std::errc() || stop != end || word.ends_with(')')) return std::nullopt;
  return value;
}

bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return 1 <= at && at <= 3 && number.size() == at + 4 && !number.starts_with('0');
}

}  // namespace

std::string_view text_of(const File& file) {
  std::string_view all = file.bytes;
  if (all.find('\0') != std::string_view::npos) {
    throw file.error("this is not UTF-8 text, as it holds zero bytes")
        .with_note("if it is UTF-16 text or a workbook, save it again as UTF-8 text or CSV");
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  if (all.starts_with(mark)) all.remove_prefix(mark.size());
  return all;
}

std::string_view take_line(std::string_view& rest) {
  const auto end = std::ranges::find_if(rest, [](char letter) { return letter == '\n' || letter == '\r'; });
  const std::string_view line(rest.begin(), end);
  rest.remove_prefix(line.size());
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  return line;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if ('A' <= letter && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 60;
  const std::string escaped = nnp::text("{:?}", text.substr(0, longest));
  return nnp::text("`{}{}`", escaped.substr(1, escaped.size() - 2), text.size() > longest ? "..." : "");
}

std::optional<double> parse_number(std::string_view word) {
  if (word.size() == 1 && '0' <= word[0] && word[0] <= '9') return word[0] - '0';
  const std::size_t comma = word.find(',');
  if (comma == std::string_view::npos) return parse_with_point(word);
  std::string copy(word);
  copy[comma] = '.';
  return parse_with_point(copy);
}

std::string plain_number(double value) {
  std::array<char, 400> digits;
  return {digits.data(),
          std::to_chars(digits.data(), std::to_address(digits.end()), value + 0.0, std::chars_format::fixed).ptr};
}

void DecimalMarks::see(std::string_view number, std::size_t line, bool between_semicolons) {
  for (const char letter : number) {
    if (letter != '.' && letter != ',') continue;
    std::optional<Sighting>& first = letter == '.' ? point_ : comma_;
    if (!first) first = {std::string(number), line};
    marks_decimals_ |= (letter == ',') == between_semicolons || !may_group_thousands(number, letter);
  }
}

void DecimalMarks::check(const File& file) const {
  const char* remedy = "write all numbers with one decimal mark, and with nothing between thousands";
  if (comma_ && point_) {
    throw file
        .error_at(comma_->line, text("{} has a comma, but {} on line {} has a point", excerpt(comma_->number),
                                     excerpt(point_->number), point_->line))
        .with_note(remedy);
  }
  const std::optional<Sighting>& first = comma_ ? comma_ : point_;
  if (!first || marks_decimals_) return;
  throw file
      .error_at(first->line,
                text("the {} in {} may mark decimals or thousands", comma_ ? "comma" : "point", excerpt(first->number)))
      .with_note("write nothing between thousands; if it marks decimals, add a 0 to the end of this number");
}

}  // namespace nnp::io
