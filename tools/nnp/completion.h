#pragma once

#include <string>
#include <vector>

namespace nnp::language {
class Session;
}

namespace nnp::tool {

struct Completion {
  std::string typed;  // the end of the line, which each of the words would replace
  std::vector<std::string> words;
};

// Whether a line so far ends in a string, or after `:load`.
bool ends_in_path(const std::string& line);

// The names, fields, commands or files that would finish a line's last word. It runs nothing of the user's.
Completion completion_of(const std::string& line, language::Session& session, const std::vector<std::string>& commands);

}  // namespace nnp::tool
