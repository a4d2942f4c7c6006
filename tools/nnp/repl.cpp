#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <utility>

#include "compiler/diagnostics/render.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/display.h"
#include "tools/nnp/command.h"
#include "tools/nnp/help.h"
#include "tools/nnp/line_editor.h"
#include "tools/nnp/prompt.h"

namespace nnp::tool {
namespace {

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

// Reads entries from standard input, and reports their faults.
class Repl {
 public:
  explicit Repl(language::Session& session)
      : prompt_{session, [](std::string_view words) { std::cout << words; }, show, [this] { quitting_ = true; }} {}

  int read_terminal() {
    LineEditor editor([&](const std::string& before) { return prompt_.complete(before); });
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
      if (const auto value = prompt_.carry_out(entry, input_name, first_line)) show(*value);
    } catch (const std::exception& fault) {
      check_interrupt();  // a read or a write that Ctrl-C cut short
      std::cerr << render(as_error(fault));
      failed_ = true;
    }
    std::cout << std::flush;
  }

  static void show(const language::Value& value) {
    std::cout << language::display_text(value, {.width = output_width()}) << '\n';
  }

  Prompt prompt_;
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
