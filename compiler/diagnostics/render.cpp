#include "compiler/diagnostics/render.h"

#include <utf8proc.h>

#include <algorithm>

#include "compiler/diagnostics/errors.h"
#include "compiler/diagnostics/unicode.h"

namespace nnp {
namespace {

// A longer line is shown only around the span.
constexpr std::size_t bytes_before_span = 80;
constexpr std::size_t bytes_from_span = 120;

// More would push the first off the screen.
constexpr std::size_t most_errors_shown = 20;

std::size_t line_start(std::string_view source, std::size_t offset) { return source.substr(0, offset).rfind('\n') + 1; }

struct Shown {
  std::string text;
  std::size_t width = 0;
};

// Tabs, control characters and broken bytes would move the carets or upset the terminal.
Shown show(std::string_view bytes) {
  Shown shown;
  while (!bytes.empty()) {
    const auto [character, size] = first_character(bytes);
    if (character == '\t') {
      shown.text += "    ";
      shown.width += 4;
    } else if (character < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC) {
      shown.text += "\uFFFD";
      shown.width += 1;
    } else {
      shown.text += bytes.substr(0, size);
      shown.width += utf8proc_charwidth(character);
    }
    bytes.remove_prefix(size);
  }
  return shown;
}

std::string excerpt(const Span& span) {
  const std::string_view source = span.source->text;
  const std::size_t begin = span.begin;
  const std::size_t start = line_start(source, begin);
  const std::size_t stop = std::min(source.find_first_of("\r\n", begin), source.size());
  std::size_t first = std::max(start, begin - std::min(begin, bytes_before_span));
  std::size_t last = std::min(stop, begin + bytes_from_span);
  while (first < begin && continues_character(source[first])) ++first;
  while (last < stop && continues_character(source[last])) ++last;

  const Shown before = show((first > start ? "..." : "") + std::string(source.substr(first, begin - first)));
  const Shown marked = show(source.substr(begin, std::min<std::size_t>(span.end, last) - begin));
  const Shown rest = show(source.substr(begin, last - begin));
  const std::string line = text("{}", position_of(span).line);
  const std::string margin(line.size(), ' ');
  return text("{}--> {}\n{} | {}{}{}\n{} | {}{}\n", margin, place_text(span), line, before.text, rest.text,
              last < stop ? "..." : "", margin, std::string(before.width, ' '),
              std::string(std::max<std::size_t>(marked.width, 1), '^'));
}

}  // namespace

Position position_of(const Span& span) {
  const std::string_view before = std::string_view(span.source->text).substr(0, span.begin);
  const std::string_view line = before.substr(line_start(before, before.size()));
  return {static_cast<std::size_t>(std::ranges::count(before, '\n')) + span.source->first_line,
          character_count(line) + 1};
}

std::string place_text(const Span& span) {
  const Position position = position_of(span);
  return text("{}:{}:{}", span.source->name, position.line, position.column);
}

std::string_view text_of(const Span& span) {
  return std::string_view(span.source->text).substr(span.begin, span.end - span.begin);
}

std::string render(const Error& error, std::string_view severity) {
  std::string rendered = text("{}: {}\n", severity, error.message);
  if (error.span.source) rendered += excerpt(error.span);
  for (const std::string& note : error.notes) rendered += text("note: {}\n", note);
  const auto* several = dynamic_cast<const Errors*>(&error);
  for (std::size_t index = 0; several && index < several->later.size(); ++index) {
    if (index + 1 == most_errors_shown)
      return rendered + text("\nnote: only the first {} errors are shown\n", most_errors_shown);
    rendered += '\n' + render(several->later[index], severity);
  }
  return rendered;
}

}  // namespace nnp
