#include <algorithm>
#include <filesystem>
#include <iostream>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/format.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/file.h"
#include "tools/nnp/command.h"

namespace nnp::tool {
namespace {

// A file stands for itself, whatever its name. In a folder, what is hidden is passed over.
std::vector<std::string> scripts_at(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code failure;
  if (!fs::is_directory(path, failure)) return {path};
  std::vector<std::string> scripts;
  for (fs::recursive_directory_iterator entry(path, failure), end; !failure && entry != end; entry.increment(failure)) {
    check_interrupt();
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code dangling; entry->path().extension() == ".nnp" && entry->is_regular_file(dangling)) {
      scripts.push_back(entry->path());
    }
  }
  if (failure) fail("cannot look through {:?}: {}", path, failure.message());
  std::ranges::sort(scripts);
  return scripts;
}

// False if `--check` finds something to change.
bool format_file(const std::string& path, bool only_checks) {
  const bool is_piped = path == "-";
  std::error_code ignored;
  if (!is_piped && std::filesystem::is_other(path, ignored))
    fail("{:?} is no ordinary file; `nnp fmt -` reads standard input", path);
  const std::string name = is_piped ? "<input>" : path;
  const std::string script =
      is_piped ? std::string(std::istreambuf_iterator<char>(std::cin), {}) : io::read_file(path).bytes;
  check_interrupt();
  const std::string formatted = syntax::format_script(name, script, check_interrupt);
  if (is_piped && !only_checks) std::cout << formatted;
  if (formatted == script) return true;
  if (only_checks) std::cout << text("`nnp fmt` would change {}\n", name);
  if (!only_checks && !is_piped) io::write_file(path, formatted);
  return !only_checks;
}

}  // namespace

Command fmt_command() {
  struct Arguments {
    std::vector<std::string> paths;
    bool only_checks = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  const auto run = [arguments] {
    bool is_clean = true;
    // A fault in one file does not keep the others from their turn.
    const auto attempt = [&](const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        check_interrupt();
        std::cerr << render(error);
        is_clean = false;
      }
    };
    for (const std::string& path : arguments->paths) {
      attempt([&] {
        for (const std::string& script : scripts_at(path))
          attempt([&] { is_clean = format_file(script, arguments->only_checks) && is_clean; });
      });
    }
    return is_clean ? 0 : 1;
  };
  return {"fmt",
          "Lay scripts out in the standard style",
          {{"PATH", "Scripts, folders of them, or - for standard input and output", &arguments->paths, {}, true},
           {"--check", "Change nothing, but name the files that would change, and fail", &arguments->only_checks}},
          run};
}

}  // namespace nnp::tool
