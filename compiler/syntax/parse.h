#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "compiler/syntax/ast.h"

namespace nnp::syntax {

// At a prompt, a value at the top level is there to be shown. In a script, dropping one is an error.
enum class Mode { script, prompt };

// Drops a byte-order mark, refuses what is not UTF-8 or is too long, and gives the span of all the rest.
Span make_source(std::string name, std::string contents);

// These throw an Error at the first fault.
Block parse_statements(const Span& span, Mode mode);
Expression parse_expression(const Span& span);

// Whether more lines must follow, because a bracket is open or the last line ends in an operator.
bool is_incomplete(std::string_view input);

// The run of `#` lines right above the span's line, without the marks.
std::string comment_above(const Span& span);

}  // namespace nnp::syntax
