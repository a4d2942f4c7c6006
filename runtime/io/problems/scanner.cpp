#include "runtime/io/problems/scanner.h"

#include <charconv>
#include <memory>

#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::io {

Scanner::Scanner(const File& file, char comment_mark, Comments comments)
    : file_(&file), comment_mark_(comment_mark), comments_(comments), rest_(text_of(file)) {
  skip(0);
}

void Scanner::skip(std::size_t count) {
  check_interrupt();
  rest_.remove_prefix(count);
  if (count > 0) starts_line_ = false;
  while (!rest_.empty()) {
    const char next = rest_.front();
    if (next == '\n' || next == '\r' || (next == comment_mark_ && (starts_line_ || comments_ == Comments::anywhere))) {
      take_line(rest_);
      line_ += !rest_.empty();
      indent_ = 0;
      starts_line_ = true;
    } else if (static_cast<unsigned char>(next) <= ' ') {
      rest_.remove_prefix(1);
      indent_ += starts_line_;
    } else {
      return;
    }
  }
}

bool Scanner::take(std::string_view token) {
  if (!rest_.starts_with(token)) return false;
  skip(token.size());
  return true;
}

std::string_view Scanner::word(std::string_view stops) {
  std::size_t size = 0;
  for (std::size_t depth = 0; size < rest_.size() && static_cast<unsigned char>(rest_[size]) > ' '; ++size) {
    const char letter = rest_[size];
    if (letter == '[' && size > 0) {
      ++depth;
    } else if (depth > 0) {
      depth -= letter == ']';
    } else if (stops.find(letter) != std::string_view::npos) {
      break;
    }
  }
  const std::string_view found = rest_.substr(0, size);
  skip(size);
  return found;
}

std::optional<double> Scanner::number() {
  if (at_end() || (rest_[0] != '.' && (rest_[0] < '0' || rest_[0] > '9'))) return std::nullopt;
  double value = 0;
  const char* begin = std::to_address(rest_.begin());
  const auto [stop, fault] = std::from_chars(begin, std::to_address(rest_.end()), value);
  const std::string_view after = rest_.substr(stop - begin);
  if (after.starts_with(',') || after.starts_with('.')) fail_expected("a number with one decimal point and no comma");
  if (fault != std::errc()) fail_expected("a finite number");
  skip(stop - begin);
  return value;
}

std::optional<double> Scanner::sign() {
  std::optional<double> product;
  for (bool is_minus = false; (is_minus = take("-")) || take("+");) product = product.value_or(1) * (is_minus ? -1 : 1);
  return product;
}

std::optional<Scanner::Comparison> Scanner::comparison() {
  if (take("<=") || take("=<") || take("<")) return Comparison::at_most;
  if (take(">=") || take("=>") || take(">")) return Comparison::at_least;
  return take("==") || take("=") ? std::optional(Comparison::equal) : std::nullopt;
}

void Scanner::fail_expected(std::string_view what) const {
  if (at_end()) file_->fail_at(line_, "the file ends where {} should follow", what);
  std::string_view rest = rest_;
  file_->fail_at(line_, "expected {}, found {}", what, excerpt(trimmed(take_line(rest))));
}

}  // namespace nnp::io
