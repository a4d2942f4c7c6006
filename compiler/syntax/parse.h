#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "compiler/diagnostics/error.h"
#include "compiler/syntax/ast.h"

namespace nnp::syntax {

// At a prompt, a value at the top level is there to be shown. In a script, dropping one is an error.
enum class Mode { script, prompt };

// Called often while a text is read. What it throws stops the reading.
using Poll = void (*)();

// Drops a byte-order mark, joins accents to their letters, and refuses what is not UTF-8 or is too long.
Span make_source(std::string name, std::string contents, std::size_t first_line = 1);

// What could be read of a text. A statement with a fault is left as a stub, which declares what it seems to.
struct Parsed {
  Block statements;
  std::vector<Error> errors;  // in order, and at most one for each line
  // The names that the statements with faults may have been meant to declare.
  std::unordered_set<Symbol> doubtful_names;
  // A `use` has a fault, or the reading stopped early, so any name may have been meant.
  bool lacks_names = false;
};

// After a fault it goes on at the next statement.
Parsed parse_script(const Span& span, Mode mode, Poll poll = nullptr);

// These throw what faults they find.
Block parse_statements(const Span& span, Mode mode, Poll poll = nullptr);
Expression parse_expression(const Span& span);

// What one line says of whether its statement goes on.
struct LineEnd {
  int opened = 0;                  // opening brackets less closing ones
  std::optional<bool> wants_more;  // it ends in an operator; nothing for a blank line or a comment
};
// Finds no fault, whatever the bytes.
LineEnd line_end(std::string_view line);

// The run of `#` lines right above the span's line, without the marks.
std::string comment_above(const Span& span);

}  // namespace nnp::syntax
