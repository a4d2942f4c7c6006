#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/diagnostics/errors.h"
#include "runtime/language/session.h"

// Subcommands describe their options as data, so that only main.cpp compiles CLI11.
namespace nnp::tool {

struct Option {
  std::string names;  // "--json", "-o,--output FILE", or a word such as "FILE" for an argument by position
  std::string help;
  // A bool is a flag, and a vector may be given many times.
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<double>*, std::optional<std::uint64_t>*>
      target;
  std::vector<std::string> choices;
  bool is_required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  // Gives the exit status. It owns what the options point at, and main reports what it throws.
  std::function<int()> run;
};

// The options that say how work is done.
struct SessionFlags {
  // --seed, --threads, --backend, --device and --dump, and --set if there is a script.
  void add_to(std::vector<Option>& options, bool has_script = true);
  language::SessionOptions session_options() const;

  std::vector<std::string> settings;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> threads;
  std::string backend = "auto";
  std::string device = "cpu";
  std::vector<std::string> dumps;
};

// Whatever went wrong, in words for the user.
Errors as_error(const std::exception& fault);

// Fails if anything that was written to standard output has been lost, as on a full disk.
void flush_output();

Command run_command();
Command check_command();
Command fmt_command();
Command lsp_command();
Command solve_command();
Command compile_command();
Command devices_command();
Command help_command();
// What `nnp` alone does.
Command repl_command();

}  // namespace nnp::tool
