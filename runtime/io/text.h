#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/file.h"

// What the readers of text share.
namespace nnp::io {

// The contents without a byte-order mark. Refuses what cannot be UTF-8 text.
std::string_view text_of(const File& file);

// Takes the first line off `rest`, with its LF, CRLF or CR.
std::string_view take_line(std::string_view& rest);

std::string_view trimmed(std::string_view text);
// Of ASCII letters.
std::string lower_case(std::string_view text);
// In backquotes for a message: short, and safe to print.
std::string excerpt(std::string_view text);

// With a decimal point or a decimal comma. It may be infinite or NaN.
std::optional<double> parse_number(std::string_view word);

// Exact, and without an exponent.
std::string plain_number(double value);

// Watches the numbers of one file, as `1,250` and `1.250` each have two readings.
class DecimalMarks {
 public:
  // A comma is known to mark decimals between semicolons, and a point elsewhere.
  void see(std::string_view number, std::size_t line, bool between_semicolons);
  bool knows_point() const { return point_ && marks_decimals_; }
  // Refuses a file that uses both marks, or whose marks might all separate thousands.
  void check(const File& file) const;

 private:
  struct Sighting {
    std::string number;
    std::size_t line = 0;
  };

  std::optional<Sighting> point_;
  std::optional<Sighting> comma_;
  bool marks_decimals_ = false;
};

}  // namespace nnp::io
