#include "tools/nnp/command.h"

namespace nnp::tool {
namespace {

Command script_command(std::string name, std::string summary, bool only_checks) {
  struct Arguments {
    std::string file;
    SessionFlags flags;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command{std::move(name), std::move(summary), {{"FILE", "The script", &arguments->file, {}, true}}};
  arguments->flags.add_to(command.options);
  command.run = [arguments, only_checks] {
    language::SessionOptions options = arguments->flags.session_options();
    options.only_checks = only_checks;
    language::Session(std::move(options)).run_file(arguments->file);
    return 0;
  };
  return command;
}

}  // namespace

Command run_command() { return script_command("run", "Run a script", false); }

Command check_command() {
  return script_command("check", "Find a script's faults, without sampling or training", true);
}

}  // namespace nnp::tool
