#pragma once

#include <fmt/base.h>

#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "compiler/diagnostics/span.h"

namespace nnp {

// A fault in a user's script or data, in the user's terms. Code that knows no place throws it without
// one, and the evaluator adds the place of the call.
class Error : public std::exception {
 public:
  explicit Error(std::string text, Span place = {}) : message(std::move(text)), span(std::move(place)) {}

  Error&& with_note(std::string note) && {
    notes.push_back(std::move(note));
    return std::move(*this);
  }

  const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  Span span;
  std::vector<std::string> notes;
};

// Out of line, so that each message adds little code.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Arguments>
std::string text(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return format_arguments(pattern.str, fmt::make_format_args(arguments...));
}

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  throw Error(format_arguments(pattern.str, fmt::make_format_args(arguments...)));
}

}  // namespace nnp
