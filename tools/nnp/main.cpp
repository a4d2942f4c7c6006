#include <fmt/ranges.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdio>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/stack_guard.h"
#include "tools/nnp/command.h"
#include "tools/nnp/launch/launch.h"

namespace nnp::tool {
namespace {

enum ExitStatus { success = 0, fault = 1, wrong_usage = 2, interrupted = 130 };

void enlarge_stack() {
  rlimit limit{};
  if (getrlimit(RLIMIT_STACK, &limit) != 0) return;
  limit.rlim_cur = std::min<rlim_t>(language::full_stack_bytes, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
}

// Without SA_RESTART, so that Ctrl-C also ends a wait for input.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { request_interrupt(); };
  sigaction(SIGINT, &action, nullptr);
}

template <typename Number>
void store(std::optional<Number>* target, const std::string& names, const std::string& given) {
  Number number{};
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), number);
  if (error != std::errc{} || end != given.data() + given.size()) {
    throw language::UsageError(text("{} needs {}, but it is given `{}`", names,
                                    std::is_integral_v<Number> ? "a whole number from 0 to 2^64 - 1" : "a number",
                                    given));
  }
  *target = number;
}
void store(std::string* target, const std::string&, const std::string& given) { *target = given; }
void store(std::vector<std::string>* target, const std::string&, const std::string& given) { target->push_back(given); }
void store(bool* target, const std::string& names, const std::string& given) {
  if (given != "true") throw language::UsageError(text("{} takes no value, but it is given `{}`", names, given));
  *target = true;
}

void add_option(CLI::App& app, const Option& option) {
  const std::string names = option.names.substr(0, option.names.find(' '));
  const auto take = [&option, names](const CLI::results_t& results) {
    for (const std::string& given : results) {
      std::visit([&](auto* target) { store(target, names, given); }, option.target);
    }
    return true;
  };
  CLI::Option* added = app.add_option(names, take, option.help)->required(option.is_required);
  if (names != option.names) added->type_name(option.names.substr(names.size() + 1));
  if (std::holds_alternative<bool*>(option.target)) added->expected(0);
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) added->take_all();
  if (std::holds_alternative<std::vector<std::string>*>(option.target) && added->get_positional())
    added->expected(1, -1)->allow_extra_args();
  if (!option.choices.empty())
    added->check(CLI::IsMember(option.choices))->option_text(text("{}", fmt::join(option.choices, "|")));
}

void refuse_unknown_command(const std::string& word, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  if (word.starts_with('-') || std::ranges::find(names, word) != names.end()) return;
  throw language::UsageError(
      text("`{}` is not a command{}", word,
           word.ends_with(".nnp") ? text("; did you mean `nnp run {}`?", word) : suggest_choice(word, names)));
}

int dispatch(int count, char** words) {
  const std::vector<Command> commands{run_command(),   check_command(),   fmt_command(),     lsp_command(),
                                      solve_command(), compile_command(), devices_command(), help_command()};
  const Command prompt = repl_command();
  CLI::App app("A language for McCulloch-Pitts circuits, Hopfield memories and Boltzmann machines", "nnp");
  app.footer(prompt.summary);
  app.set_version_flag("--version", "nnp " NNP_VERSION);
  app.require_subcommand(0, 1);
  for (const Option& option : prompt.options) add_option(app, option);
  for (const Command& command : commands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.summary)->footer("");
    for (const Option& option : command.options) add_option(parser, option);
  }
  if (count > 1) refuse_unknown_command(words[1], commands);
  const auto chosen = [&] { return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name(); };
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    throw language::UsageError(text("{}; see `nnp {}--help`", error.what(), chosen().empty() ? "" : chosen() + " "));
  }
  if (chosen().empty()) return prompt.run();
  // An option before the command was taken for the prompt's.
  if (chosen() != words[1]) throw language::UsageError(text("`{}` must come after `{}`", words[1], chosen()));
  return std::ranges::find(commands, chosen(), &Command::name)->run();
}

int report(const Error& error, ExitStatus status) {
  // A read that Ctrl-C cut short fails as well, and that is not the file's fault.
  std::fputs(interrupt_requested() ? "interrupted\n" : render(error).c_str(), stderr);
  return interrupt_requested() ? interrupted : status;
}

}  // namespace

int run_command_line(int count, char** words) {
  enlarge_stack();
  catch_interrupts();
  std::signal(SIGXFSZ, SIG_IGN);  // so that output past a limit on file size fails with a message
  try {
    const int status = dispatch(count, words);
    flush_output();
    return interrupt_is_postponed() ? interrupted : status;
  } catch (const language::UsageError& error) {
    return report(error, wrong_usage);
  } catch (const Interrupted&) {
    return report(Error("interrupted"), interrupted);
  } catch (const std::exception& error) {
    return report(as_error(error), fault);
  }
}

}  // namespace nnp::tool
