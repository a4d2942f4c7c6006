#include "tools/nnp/command.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <limits>

namespace nnp::tool {
namespace {

const std::vector<std::string> devices{"cpu", "gpu", "cuda", "opencl"};  // as in DeviceKind

}  // namespace

Errors as_error(const std::exception& fault) {
  if (const auto* several = dynamic_cast<const Errors*>(&fault)) return *several;
  if (const auto* error = dynamic_cast<const Error*>(&fault)) return Errors(*error);
  if (dynamic_cast<const std::bad_alloc*>(&fault)) return Errors(Error("there is not enough memory for this"));
  return Errors(Error(text("nnp itself is at fault here; please report this: {}", fault.what())));
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail("cannot write to standard output");
}

void SessionFlags::add_to(std::vector<Option>& options, bool has_script) {
  if (has_script) options.push_back({"--set NAME=VALUE", "In place of a param's default; may be repeated", &settings});
  options.push_back({"--seed N", "The seed of all random numbers; it wins over seed(n)", &seed});
  options.push_back({"--threads N", "How many threads to use; by default one for each core", &threads});
  options.push_back({"--backend", "Whether kernels are interpreted or compiled", &backend, {"auto", "interp", "jit"}});
  options.push_back({"--device", "Where chains run; `nnp devices` lists them", &device, devices});
  options.push_back(
      {"--dump", "Print a stage of compilation on standard error", &dumps, {"model", "kernel", "llvm", "asm"}});
}

language::SessionOptions SessionFlags::session_options() const {
  const auto dumps_stage = [&](const char* stage) { return std::ranges::find(dumps, stage) != dumps.end(); };
  if (threads == 0) throw language::UsageError("--threads must be at least 1");
  language::SessionOptions options;
  options.context = {
      .backend = backend == "jit"      ? Backend::jit
                 : backend == "interp" ? Backend::interpreter
                                       : Backend::automatic,
      .threads = static_cast<int>(std::min<std::uint64_t>(threads.value_or(0), std::numeric_limits<int>::max())),
      .show_progress = isatty(STDERR_FILENO) != 0,
      .dumps = {dumps_stage("model"), dumps_stage("kernel"), dumps_stage("llvm"), dumps_stage("asm")},
      .device = static_cast<DeviceKind>(std::ranges::find(devices, device) - devices.begin())};
  options.seed = seed;
  options.writes_to_terminal = isatty(STDOUT_FILENO) != 0;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos || equals == 0)
      throw language::UsageError(text("--set needs NAME=VALUE, but it is given `{}`", setting));
    options.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return options;
}

}  // namespace nnp::tool
