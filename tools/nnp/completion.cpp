#include "tools/nnp/completion.h"

#include <algorithm>
#include <filesystem>

#include "compiler/diagnostics/unicode.h"
#include "runtime/language/evaluate/indexing.h"
#include "tools/nnp/help.h"

namespace nnp::tool {
namespace {

using Names = std::vector<std::string>;

constexpr std::string_view load_command = ":load ";

// Where the name, or the `name.field.field`, at the end of the line starts.
std::size_t start_of_last_word(const std::string& line) {
  const std::size_t range = line.rfind("..");
  return std::max(line.find_last_of(" \t\"()[]{},;:=+-*/%@<>|") + 1, range == std::string::npos ? 0 : range + 2);
}

// The fields of what `name.field.` names.
Names fields_after(const std::string& path, language::Session& session) {
  std::size_t end = path.find('.');
  try {
    std::optional<language::Value> value = session.find(path.substr(0, end));
    for (std::size_t first = end + 1; value && first < path.size(); first = end + 1) {
      end = path.find('.', first);
      value = language::field_of(*value, path.substr(first, end - first));
    }
    return value ? language::field_names(*value) : Names{};
  } catch (...) {  // nothing may be thrown through the line editor, which is C
    return {};
  }
}

Names files_in(const std::string& folder) {
  Names names;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    std::error_code ignored;
    const std::string name = entry->path().filename();
    if (composed(name)) names.push_back(entry->is_directory(ignored) ? name + '/' : name);
  }
  return names;
}

Completion fitting(const std::string& typed, Names words) {
  const std::string start = composed(typed).value_or(typed);
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(start) && !word.starts_with(typed); });
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return {typed, std::move(words)};
}

}  // namespace

bool ends_in_path(const std::string& line) {
  return line.starts_with(load_command) || std::ranges::count(line, '"') % 2 == 1;
}

Completion completion_of(const std::string& line, language::Session& session, const Names& commands) {
  if (ends_in_path(line)) {
    const std::string path =
        line.substr(line.find('"') == std::string::npos ? load_command.size() : line.rfind('"') + 1);
    const std::size_t name = path.rfind('/') + 1;
    return fitting(path.substr(name), files_in(path.substr(0, name)));
  }
  const std::string word = line.substr(start_of_last_word(line));
  if (line == ':' + word) return fitting(line, commands);
  if (const std::size_t field = word.rfind('.') + 1; field > 0) {
    const std::string path = word.substr(0, field);
    return fitting(word.substr(field), fields_after(composed(path).value_or(path), session));
  }
  Names names = session.names();
  names.insert(names.end(), keywords.begin(), keywords.end());
  return fitting(word, std::move(names));
}

}  // namespace nnp::tool
