#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace nnp::tool {

// Whether more keys have come already, as they do when text is pasted.
bool is_pasting();

// Reads lines from a terminal, with editing, completion and a history that outlasts the run. Only one can exist.
class LineEditor {
 public:
  // Gives the words that may stand at the end of `before`. The editor keeps those that fit what has been typed.
  using Vocabulary = std::function<std::vector<std::string>(const std::string& before)>;

  explicit LineEditor(Vocabulary vocabulary);

  // Nothing at the end of the input, or after Ctrl-C.
  std::optional<std::string> read(const char* prompt);
  // An entry may have several lines, and comes back whole.
  void remember(const std::string& entry);

 private:
  std::string history_file_;
  std::string last_entry_;
};

}  // namespace nnp::tool
