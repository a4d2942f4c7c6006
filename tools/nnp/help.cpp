#include "tools/nnp/help.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <utility>

#include "compiler/diagnostics/suggest.h"
#include "runtime/language/values/display.h"
#include "tools/nnp/command.h"

namespace nnp::tool {
namespace {

using language::Documentation;

constexpr std::size_t page_width = 120;

std::string wrapped(const std::string& words, std::string_view indent, std::size_t width) {
  std::istringstream stream(words);
  std::string lines;
  std::string line;
  for (std::string word; stream >> word; line += word) {
    if (!line.empty() && line.size() + word.size() >= width) lines += std::exchange(line, "") + '\n';
    line += line.empty() ? indent : " ";
  }
  return line.empty() ? lines : lines + line + '\n';
}

// A file of the standard library is known by its name: "stdlib/dense_memory.nnp" is "Dense memory".
std::string title_of(const std::string& topic) {
  if (!topic.ends_with(".nnp")) return topic;
  std::string title = topic.substr(topic.rfind('/') + 1);
  title.erase(title.rfind('.'));
  std::ranges::replace(title, '_', ' ');
  title.front() = static_cast<char>(std::toupper(title.front()));
  return title;
}

struct Chapter {
  std::string title;
  std::vector<Documentation> entries;
};

// Builtins and declarations whose topics have one title share a chapter.
std::vector<Chapter> chapters_of(const language::Session& session) {
  std::vector<Chapter> chapters;
  for (Documentation& entry : session.library_documentation()) {
    const std::string title = title_of(entry.topic);
    const auto found = std::ranges::find(chapters, title, &Chapter::title);
    (found == chapters.end() ? chapters.emplace_back(Chapter{title}) : *found).entries.push_back(std::move(entry));
  }
  return chapters;
}

std::string names_in(const Chapter& chapter) {
  std::string names;
  for (const Documentation& entry : chapter.entries) names += (names.empty() ? "" : " ") + entry.name;
  return names;
}

std::string anchor_of(const std::string& title) {
  std::string anchor;
  for (const unsigned char character : title) {
    if (character == ' ' || character == '-') anchor += '-';
    if (std::isalnum(character)) anchor += static_cast<char>(std::tolower(character));
  }
  return anchor;
}

// This is docs/library.md.
std::string library_page(const language::Session& session) {
  std::string page =
      "# The library\n\n"
      "Every name that is always in scope. A parameter whose default is `...` may be left out.\n"
      "`nnp help library` writes this page from the doc comments that `:help` shows.\n\n"
      "| Topic | Names |\n| --- | --- |\n";
  const std::vector<Chapter> chapters = chapters_of(session);
  for (const Chapter& chapter : chapters)
    page += text("| [{}](#{}) | {} |\n", chapter.title, anchor_of(chapter.title), names_in(chapter));
  for (const Chapter& chapter : chapters) {
    page += text("\n## {}\n\n", chapter.title);
    for (const Documentation& entry : chapter.entries)
      page += text("- **`{}`**\\\n{}", entry.signature, wrapped(entry.text, "  ", page_width));
  }
  return page;
}

}  // namespace

const std::vector<std::string> keywords{
    "network", "schedule", "param",   "return",   "while",       "input",        "output", "visible",    "hidden",
    "units",   "binary",   "spin",    "gaussian", "categorical", "integer",      "bias",   "minimize",   "maximize",
    "require", "prefer",   "penalty", "update",   "threshold",   "descent",      "gibbs",  "metropolis", "randomly",
    "until",   "stable",   "record",  "true",     "false",       "synchronously"};

std::size_t output_width() { return language::output_width(isatty(STDOUT_FILENO) != 0); }

std::string help_on(language::Session& session, const std::string& name, std::size_t width) {
  if (const auto entry = session.documentation(name)) {
    return entry->signature + '\n' + wrapped(entry->text, "  ", width);
  }
  if (std::ranges::find(keywords, name) != keywords.end()) {
    return text("`{}` is a word of the language, which docs/language.md describes\n", name);
  }
  fail("nothing is named `{}`{}", name, did_you_mean(name, session.names()));
}

std::string library_overview(const language::Session& session) {
  std::string overview;
  for (const Chapter& chapter : chapters_of(session))
    overview += chapter.title + '\n' + wrapped(names_in(chapter), "  ", output_width());
  return overview;
}

Command help_command() {
  const auto name = std::make_shared<std::string>();
  const auto run = [name] {
    language::Session session;
    if (name->empty()) {
      std::cout << "`nnp help NAME` describes one of these names, and `nnp --help` the command.\n\n"
                << library_overview(session);
    } else {
      std::cout << (*name == "library" ? library_page(session) : help_on(session, *name));
    }
    return 0;
  };
  return {"help",
          "List the library, or describe one of its names",
          {{"NAME", "The name, or `library` for every one in Markdown", name.get()}},
          run};
}

}  // namespace nnp::tool
