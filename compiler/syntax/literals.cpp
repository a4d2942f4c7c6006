#include "compiler/syntax/literals.h"

#include <charconv>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/parse.h"

namespace nnp::syntax {
namespace {

char read_escape(const Span& span) {
  constexpr std::string_view letters = "ntr\\\"{}";
  constexpr std::string_view meanings = "\n\t\r\\\"{}";
  const std::size_t found = letters.find(text_of(span).back());
  if (found != std::string_view::npos) return meanings[found];
  throw Error("a backslash in a string comes before one of n, t, r, \\, \", { and }", span)
      .with_note("write `\\\\` for the backslash itself");
}

// Reads {VALUE:FORMAT} from its opening brace, and gives the offset after it. The lexer has seen it close.
std::uint32_t read_hole(const Span& string, std::uint32_t open, Text::Part& part) {
  const std::string& source = string.source->text;
  std::uint32_t colon = 0;
  std::uint32_t close = open + 1;
  bool quoted = false;
  for (int depth = 0; quoted || source[close] != '}'; ++close) {
    const char character = source[close];
    if (character == '"') quoted = !quoted;
    if (quoted) close += character == '\\' ? 1 : 0;
    if (quoted) continue;
    if (character == '(' || character == '[') ++depth;
    if (character == ')' || character == ']') --depth;
    if (character == ':' && depth == 0 && colon == 0) colon = close;
  }
  if (colon != 0) part.format = source.substr(colon + 1, close - colon - 1);
  try {
    part.value = std::make_unique<Expression>(parse_expression({string.source, open + 1, colon != 0 ? colon : close}));
  } catch (Error& error) {
    error.notes.assign({"`{` starts a value to put into a string; write `{{` for the brace itself"});
    throw;
  }
  return close + 1;
}

}  // namespace

Number read_number(const Span& span) {
  std::string digits(text_of(span));
  std::erase(digits, '_');
  double value = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc{}) {
    throw Error("this number is out of range; sizes run from about 1e-308 to 1e308", span);
  }
  return {value};
}

NumberRow read_row(const Span& span) {
  constexpr std::string_view between = "[], \t\r\n";
  const std::string& source = span.source->text;
  NumberRow row;
  Span cell = span;
  for (std::size_t begin = span.begin; (begin = source.find_first_not_of(between, begin)) < span.end;
       begin = cell.end) {
    cell.begin = begin;
    cell.end = source.find_first_of(between, begin);
    row.values.push_back(read_number(cell).value);
  }
  return row;
}

Text read_string(const Span& span) {
  const std::string& source = span.source->text;
  Text string;
  string.parts.emplace_back();
  for (std::uint32_t index = span.begin + 1; index + 1 < span.end;) {
    const char character = source[index];
    const bool doubled = (character == '{' || character == '}') && source[index + 1] == character;
    if (character == '{' && !doubled) {
      index = read_hole(span, index, string.parts.back());
      string.parts.emplace_back();
      continue;
    }
    string.parts.back().literal += character == '\\' ? read_escape({span.source, index, index + 2}) : character;
    index += character == '\\' || doubled ? 2 : 1;
  }
  return string;
}

std::string read_plain_string(const Span& span) {
  Text string = read_string(span);
  if (string.parts.size() > 1) throw Error("values cannot be put into this string", span);
  return std::move(string.parts.front().literal);
}

}  // namespace nnp::syntax
