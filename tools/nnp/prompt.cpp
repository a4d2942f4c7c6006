#include "tools/nnp/prompt.h"

#include <algorithm>
#include <chrono>

#include "compiler/diagnostics/suggest.h"
#include "compiler/syntax/parse.h"
#include "runtime/base/interrupt.h"
#include "tools/nnp/help.h"

namespace nnp::tool {
namespace {

constexpr std::string_view command_help = R"(:help NAME       what a function takes and does
:load FILE       run a script, and keep its names
:time STATEMENT  run a statement, and say how long it took
)";
constexpr std::string_view terminal_help = R"(:quit            leave, as does Ctrl-D
Tab completes names. Ctrl-C stops the work at hand, and loses no name.
)";

std::vector<std::string> commands_of(const Prompt& prompt) {
  std::vector<std::string> commands{":help", ":load", ":time"};
  if (prompt.quit) commands.emplace_back(":quit");
  return commands;
}

}  // namespace

std::optional<language::Value> Prompt::carry_out(const Entry& entry, const std::string& source,
                                                 std::size_t first_line) const {
  const std::string command = entry.command();
  if (command.empty()) return session.evaluate(entry.comment + entry.text, source, first_line);
  const std::string argument = entry.argument();
  if (command == ":help") {
    write(argument.empty() ? text("{}{}\n{}", command_help, quit ? terminal_help : "", library_overview(session))
                           : help_on(session, argument));
  } else if (command == ":load") {
    if (argument.empty()) fail("`:load` needs a file");
    const bool quoted = argument.size() > 1 && argument.starts_with('"') && argument.ends_with('"');
    session.run_file(quoted ? argument.substr(1, argument.size() - 2) : argument);
  } else if (command == ":time") {
    if (argument.empty()) fail("`:time` needs a statement");
    const auto start = std::chrono::steady_clock::now();
    const auto value = session.evaluate(argument, source, first_line + std::ranges::count(entry.comment, '\n'));
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (value) show(*value);
    write(seconds < 1 ? text("{:.2f} ms\n", 1000 * seconds) : text("{:.2f} s\n", seconds));
  } else if (quit && (command == ":quit" || command == ":q")) {
    quit();
  } else {
    fail("there is no command `{}`{}", command, suggest_choice(command, commands_of(*this)));
  }
  return std::nullopt;
}

std::optional<language::Value> Prompt::run_cell(const std::string& cell, const std::string& source) const {
  const Span whole = syntax::make_source(source, cell);
  const std::vector<Entry> entries = entries_of(whole.source->text).entries;
  // A slip in the last line should not wait for the work of the first.
  if (entries.size() > 1 && std::ranges::all_of(entries, [](const Entry& entry) { return entry.command().empty(); }))
    syntax::parse_statements(whole, syntax::Mode::prompt, check_interrupt);
  std::optional<language::Value> value;
  for (const Entry& entry : entries) {
    if (value) show(*value);
    value = carry_out(entry, source, entry.first_line);
  }
  return value;
}

Completion Prompt::complete(const std::string& before) const {
  return completion_of(before.substr(before.rfind('\n') + 1), session, commands_of(*this));
}

}  // namespace nnp::tool
