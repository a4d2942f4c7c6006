#pragma once

#include <functional>
#include <optional>
#include <string>

#include "tools/nnp/completion.h"

namespace nnp::tool {

// Whether more keys have come already, as they do when text is pasted.
bool is_pasting();

// Reads lines from a terminal, with editing, completion and a history that outlasts the run. Only one can exist.
class LineEditor {
 public:
  using Completer = std::function<Completion(const std::string& before_cursor)>;

  explicit LineEditor(Completer completer);

  // Nothing at the end of the input, or after Ctrl-C.
  std::optional<std::string> read(const char* prompt);
  // An entry may have several lines, and comes back whole.
  void remember(const std::string& entry);

 private:
  std::string history_file_;
  std::string last_entry_;
};

}  // namespace nnp::tool
