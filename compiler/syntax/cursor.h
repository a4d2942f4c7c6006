#pragma once

#include <optional>
#include <vector>

#include "compiler/syntax/ast.h"

namespace nnp::syntax {

// What an editor needs to know of a place in a text. It goes by the tokens, as the statement there is often unfinished.
struct Cursor {
  enum class Wants {
    nothing,   // in a comment, a number or the text of a string
    value,     // or a statement
    new_name,  // after `let`, `fn` and their kin
    field,     // after a point
    label,     // the name of an argument, before its `=`
    path,      // in the string of a `use`
    domain,
    rule,
    order,  // or the rest of a temperature
  };

  // The innermost call around the place.
  struct Call {
    Word callee;
    std::size_t position = 0;    // of the argument at the place
    std::vector<Symbol> labels;  // for each argument, and empty where it goes by position
    bool starts_argument = false;
  };

  Wants wants = Wants::nothing;
  Span word;             // the name or the path that the place touches, which may be empty
  bool is_name = false;  // the word is neither one of the language's own nor the key of a record
  std::optional<Call> call;
};

Cursor cursor_at(const Span& whole, std::uint32_t offset);

// Each name that follows a point, is the key of a record, or is recorded by a schedule.
std::vector<Span> fields_in(const Span& whole);

// The items between the brackets of a signature such as `f(a, b = [1, 2])`.
std::vector<std::string_view> parameters_in(std::string_view signature);

}  // namespace nnp::syntax
