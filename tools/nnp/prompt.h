#pragma once

#include <functional>
#include <optional>
#include <string>

#include "runtime/language/session.h"
#include "tools/nnp/completion.h"
#include "tools/nnp/entries.h"

namespace nnp::tool {

// Carries out statements and commands, for a terminal or a notebook.
struct Prompt {
  // Gives the value of a statement that has one. `source` and `first_line` are for messages.
  std::optional<language::Value> carry_out(const Entry& entry, const std::string& source, std::size_t first_line) const;
  // Carries out a text's entries until one fails. It gives the value of the last, and shows those of the others.
  std::optional<language::Value> run_cell(const std::string& cell, const std::string& source) const;
  // `before` is the text up to the cursor.
  Completion complete(const std::string& before) const;

  language::Session& session;
  std::function<void(std::string_view)> write;
  std::function<void(const language::Value&)> show;
  std::function<void()> quit;  // without it there is no `:quit`
};

}  // namespace nnp::tool
