#include <unistd.h>

#include <chrono>
#include <iostream>
#include <utility>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "compiler/syntax/parse.h"
#include "runtime/base/interrupt.h"
#include "runtime/script/display.h"
#include "runtime/script/indexing.h"
#include "tools/nnp/command.h"
#include "tools/nnp/help.h"
#include "tools/nnp/line_editor.h"

namespace nnp::tool {
namespace {

using Names = std::vector<std::string>;

const Names commands{":help", ":load", ":time", ":quit"};
const Names keywords{"network",   "schedule", "param",    "return",       "while",    "input",    "output",
                     "visible",   "hidden",   "units",    "binary",       "spin",     "gaussian", "categorical",
                     "bias",      "minimize", "maximize", "require",      "prefer",   "penalty",  "update",
                     "threshold", "descent",  "gibbs",    "metropolis",   "randomly", "until",    "stable",
                     "record",    "true",     "false",    "synchronously"};

constexpr std::string_view command_help = R"(:help NAME       what a function takes and does
:load FILE       run a script, and keep its names
:time STATEMENT  run a statement, and say how long it took
:quit            leave, as does Ctrl-D
Tab completes names. Ctrl-C stops the work at hand, and loses no name.

)";

std::string trimmed(const std::string& input) {
  constexpr const char* blanks = " \t\r\n";
  const std::size_t first = input.find_first_not_of(blanks);
  return first == std::string::npos ? "" : input.substr(first, input.find_last_not_of(blanks) + 1 - first);
}

std::size_t width() { return script::output_width(isatty(STDOUT_FILENO) != 0); }

// Gathers lines into statements and commands, and carries them out.
class Repl {
 public:
  explicit Repl(script::Session& session) : session_(session) {}

  int read_terminal() {
    LineEditor editor([&](const std::string& before) { return vocabulary(before); });
    std::cout << "This is nnp. `:help` lists the commands and the library.\n" << std::flush;
    while (!quitting_) {
      clear_interrupt();
      const auto line = editor.read(pending_.empty() ? "nnp> " : "...> ");
      if (!line) {
        std::cout << '\n' << std::flush;
        if (!interrupt_requested() && pending_.empty()) break;
        pending_.clear();
      } else if (add_line(*line)) {
        editor.remember(trimmed(pending_));
        clear_interrupt();
        try {
          carry_out("<input>");
        } catch (const Interrupted&) {
          std::cerr << "\ninterrupted\n";
        }
      }
    }
    return 0;
  }

  int read_pipe() {
    std::size_t line_count = 0;
    std::size_t first_line = 1;
    const auto place = [&] { return text("<input from line {}>", first_line); };
    for (std::string line; !quitting_ && std::getline(std::cin, line);) {
      ++line_count;
      if (pending_.empty() && comment_.empty()) first_line = line_count;
      if (add_line(line)) carry_out(place());
    }
    check_interrupt();
    if (!pending_.empty()) carry_out(place());
    return failed_ ? 1 : 0;
  }

 private:
  // Whether the line completes something. A comment waits for the declaration that it may describe.
  bool add_line(const std::string& line) {
    const std::string bare = trimmed(line);
    if (pending_.empty() && (bare.empty() || bare.starts_with('#'))) {
      comment_ = bare.empty() ? "" : comment_ + line + '\n';
      return false;
    }
    pending_ += line + '\n';
    // The rows of a long matrix need not be read again and again.
    if (bare.ends_with(',') && bare.find_first_of("#\"") == std::string::npos && !bare.starts_with(':')) return false;
    const auto [command, rest] = split_command(pending_);
    return (!command.empty() && command != ":time") || !syntax::is_incomplete(rest);
  }

  static std::pair<std::string, std::string> split_command(const std::string& entry) {
    const std::string bare = trimmed(entry);
    if (!bare.starts_with(':')) return {"", entry};
    const std::size_t end = std::min(bare.find_first_of(" \t\n"), bare.size());
    return {bare.substr(0, end), trimmed(bare.substr(end))};
  }

  void carry_out(const std::string& place) {
    const std::string comment = std::exchange(comment_, "");
    const auto [command, rest] = split_command(std::exchange(pending_, ""));
    try {
      command.empty() ? show(session_.evaluate(comment + rest, place)) : obey(command, rest, place);
    } catch (const std::exception& fault) {
      std::cerr << render(as_error(fault));
      failed_ = true;
    }
    std::cout << std::flush;
  }

  static void show(const std::optional<script::Value>& value) {
    if (value) std::cout << script::display_text(*value, {.width = width()}) << '\n';
  }

  void obey(const std::string& command, const std::string& argument, const std::string& place) {
    if (command == ":help") {
      std::cout << (argument.empty() ? std::string(command_help) + library_overview(session_, width())
                                     : help_on(session_, argument, width()));
    } else if (command == ":load") {
      if (argument.empty()) fail("`:load` needs a file");
      const bool quoted = argument.size() > 1 && argument.starts_with('"') && argument.ends_with('"');
      session_.run_file(quoted ? argument.substr(1, argument.size() - 2) : argument);
    } else if (command == ":time") {
      if (argument.empty()) fail("`:time` needs a statement");
      const auto start = std::chrono::steady_clock::now();
      const auto value = session_.evaluate(argument, place);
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
      std::optional<script::Value> value = session_.find(path.substr(0, end));
      for (std::size_t first = end + 1; value && first < path.size(); first = end + 1) {
        end = path.find('.', first);
        value = script::field_of(*value, path.substr(first, end - first));
      }
      return value ? script::field_names(*value) : Names{};
    } catch (...) {  // nothing may be thrown through the editor, which is C
      return {};
    }
  }

  script::Session& session_;
  std::string comment_;  // the `#` lines right above what is pending
  std::string pending_;
  bool quitting_ = false;
  bool failed_ = false;
};

}  // namespace

Command repl_command() {
  const auto flags = std::make_shared<SessionFlags>();
  Command command;
  flags->add_to(command.options, false);
  command.run = [flags] {
    script::Session session(flags->session_options());
    return isatty(STDIN_FILENO) ? Repl(session).read_terminal() : Repl(session).read_pipe();
  };
  return command;
}

Command help_command() {
  const auto name = std::make_shared<std::string>();
  return {"help",
          "Describe a name of the library",
          {{"NAME", "The name, or `library` for every one in Markdown", name.get()}},
          [name] {
            script::Session session;
            std::cout << (*name == "library" ? library_page(session) : help_on(session, *name, width()));
            return 0;
          }};
}

}  // namespace nnp::tool
