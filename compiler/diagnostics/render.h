#pragma once

#include <string>
#include <string_view>

#include "compiler/diagnostics/error.h"

namespace nnp {

// Both count from 1, and the column counts characters.
struct Position {
  std::size_t line = 1;
  std::size_t column = 1;
};

// These need a span that has a source.
Position position_of(const Span& span);
std::string place_text(const Span& span);  // "letters.nnp:7:23"
std::string_view text_of(const Span& span);

// The message, its place, the source line with carets under the span, and the notes. Ends in a newline.
std::string render(const Error& error, std::string_view severity = "error");

}  // namespace nnp
