#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <iostream>
#include <utility>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/values/display.h"
#include "tools/nnp/command.h"
#include "tools/nnp/entries.h"
#include "tools/nnp/help.h"
#include "tools/nnp/line_editor.h"

namespace nnp::tool {
namespace {

using Names = std::vector<std::string>;

const Names commands{":help", ":load", ":time", ":quit"};
constexpr std::string_view command_help = R"(:help NAME       what a function takes and does
:load FILE       run a script, and keep its names
:time STATEMENT  run a statement, and say how long it took
:quit            leave, as does Ctrl-D
Tab completes names. Ctrl-C stops the work at hand, and loses no name.

)";

constexpr const char* input_name = "<input>";

// As large as a script may be.
constexpr std::size_t longest_line = 16 << 20;

// The lines of standard input, which end as a script's do.
class PipedLines {
 public:
  std::optional<std::string> next() {
    std::string line;
    for (int byte = 0; (byte = std::getchar()) != EOF;) {
      if (std::exchange(last_, byte) == '\r' && byte == '\n') continue;
      if (byte == '\r' || byte == '\n') return line;
      if (line.size() == longest_line) fail("a line of input is longer than {} MB, the limit", longest_line >> 20);
      line += static_cast<char>(byte);
    }
    check_interrupt();
    if (std::ferror(stdin) != 0) fail("cannot read standard input: {}", std::generic_category().message(errno));
    return line.empty() ? std::nullopt : std::optional(line);
  }

 private:
  int last_ = 0;
};

// Carries out statements and commands.
class Repl {
 public:
  explicit Repl(language::Session& session) : session_(session) {}

  int read_terminal() {
    LineEditor editor([&](const std::string& before) { return vocabulary(before); });
    EntryGatherer gatherer([&](const Entry& entry) {
      editor.remember(trimmed(entry.text));
      try {
        carry_out(entry, 1);
      } catch (const Interrupted&) {
        std::cerr << "\ninterrupted\n";
      }
    });
    std::cout << "This is nnp. `:help` lists the commands and the library.\n" << std::flush;
    while (!quitting_) {
      forget_interrupt();
      if (const auto line = editor.read(gatherer.is_in_entry() ? "...> " : "nnp> ")) {
        gatherer.add_line(*line);
        if (!is_pasting()) gatherer.expect_no_else();
        continue;
      }
      std::cout << '\n' << std::flush;
      if (!interrupt_requested()) gatherer.expect_no_else();
      if (!interrupt_requested() && !gatherer.is_in_entry()) break;
      gatherer.drop();
    }
    forget_interrupt();
    return 0;
  }

  int read_pipe() {
    EntryGatherer gatherer([&](const Entry& entry) {
      carry_out(entry, entry.first_line);
      flush_output();
    });
    PipedLines lines;
    for (std::optional<std::string> line; !quitting_ && (line = lines.next());) {
      gatherer.add_line(*line);
      check_interrupt();
    }
    gatherer.finish();
    return failed_ ? 1 : 0;
  }

 private:
  // Ctrl-C fails the write that it meets, and a stream that has failed would stay silent.
  static void forget_interrupt() {
    clear_interrupt();
    std::clearerr(stdout);
    std::cout.clear();
    std::cerr.clear();
  }

  void carry_out(const Entry& entry, std::size_t first_line) {
    try {
      const std::string command = entry.command();
      command.empty() ? show(session_.evaluate(entry.comment + entry.text, input_name, first_line))
                      : obey(command, entry.argument(), first_line + std::ranges::count(entry.comment, '\n'));
    } catch (const std::exception& fault) {
      check_interrupt();  // a read or a write that Ctrl-C cut short
      std::cerr << render(as_error(fault));
      failed_ = true;
    }
    std::cout << std::flush;
  }

  static void show(const std::optional<language::Value>& value) {
    if (value) std::cout << language::display_text(*value, {.width = output_width()}) << '\n';
  }

  void obey(const std::string& command, const std::string& argument, std::size_t line) {
    if (command == ":help") {
      std::cout << (argument.empty() ? std::string(command_help) + library_overview(session_)
                                     : help_on(session_, argument));
    } else if (command == ":load") {
      if (argument.empty()) fail("`:load` needs a file");
      const bool quoted = argument.size() > 1 && argument.starts_with('"') && argument.ends_with('"');
      session_.run_file(quoted ? argument.substr(1, argument.size() - 2) : argument);
    } else if (command == ":time") {
      if (argument.empty()) fail("`:time` needs a statement");
      const auto start = std::chrono::steady_clock::now();
      const auto value = session_.evaluate(argument, input_name, line);
      const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      show(value);
      std::cout << (seconds < 1 ? text("{:.2f} ms\n", 1000 * seconds) : text("{:.2f} s\n", seconds));
    } else if (command == ":quit" || command == ":q") {
      quitting_ = true;
    } else {
      fail("there is no command `{}`{}", command, suggest_choice(command, commands));
    }
  }

  Names vocabulary(const std::string& before) {
    if (before == ":") return {"help", "load", "time", "quit"};
    if (before.ends_with('.') && !before.ends_with("..")) return fields_after(before);
    Names names = session_.names();
    names.insert(names.end(), keywords.begin(), keywords.end());
    std::ranges::sort(names);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

  // The fields of what `name.field.` names. It calls nothing, so it cannot change anything.
  Names fields_after(const std::string& before) {
    const std::string path = before.substr(before.find_last_of(" \t\n()[]{},;:=+-*/%@<>|") + 1);
    std::size_t end = path.find('.');
    try {
      std::optional<language::Value> value = session_.find(path.substr(0, end));
      for (std::size_t first = end + 1; value && first < path.size(); first = end + 1) {
        end = path.find('.', first);
        value = language::field_of(*value, path.substr(first, end - first));
      }
      return value ? language::field_names(*value) : Names{};
    } catch (...) {  // nothing may be thrown through the editor, which is C
      return {};
    }
  }

  language::Session& session_;
  bool quitting_ = false;
  bool failed_ = false;
};

}  // namespace

Command repl_command() {
  const auto flags = std::make_shared<SessionFlags>();
  Command command{.summary = "With no subcommand nnp opens a prompt, or runs the statements that are piped to it."};
  flags->add_to(command.options, false);
  command.run = [flags] {
    language::Session session(flags->session_options());
    return isatty(STDIN_FILENO) ? Repl(session).read_terminal() : Repl(session).read_pipe();
  };
  return command;
}

}  // namespace nnp::tool
