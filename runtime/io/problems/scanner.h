#pragma once

#include <optional>
#include <string_view>

#include "runtime/io/file.h"

namespace nnp::io {

// Walks a file of formulas that may run over many lines. It always stands at a token or at the end, and a copy looks
// ahead.
class Scanner {
 public:
  enum class Comments { anywhere, whole_lines };
  enum class Comparison { at_most, at_least, equal };

  Scanner(const File& file, char comment_mark, Comments comments);

  bool at_end() const { return rest_.empty(); }
  std::size_t line() const { return line_; }
  bool starts_line() const { return starts_line_; }
  // Of the present line.
  std::size_t indent() const { return indent_; }

  // Each of these moves on only if it finds its token.
  bool take(std::string_view token);
  // Up to a blank or one of `stops`, with any subscripts such as `[1,-2]`. It may be empty.
  std::string_view word(std::string_view stops);
  // Without a sign.
  std::optional<double> number();
  // The product of a run of + and -.
  std::optional<double> sign();
  std::optional<Comparison> comparison();

  [[noreturn]] void fail_expected(std::string_view what) const;

 private:
  void skip(std::size_t count);

  const File* file_;
  char comment_mark_;
  Comments comments_;
  std::string_view rest_;
  std::size_t line_ = 1;
  std::size_t indent_ = 0;
  bool starts_line_ = true;
};

}  // namespace nnp::io
