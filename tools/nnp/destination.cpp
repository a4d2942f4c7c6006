#include "tools/nnp/destination.h"

#include <filesystem>
#include <set>

#include "compiler/diagnostics/error.h"
#include "compiler/export/c_source.h"
#include "compiler/export/header.h"
#include "runtime/io/file.h"

namespace nnp::exporter {
namespace {

namespace fs = std::filesystem;

codegen::Export export_of(Routine routine, const std::string& prefix) {
  using codegen::Passing;
  codegen::Export exported{prefix + "_" + routine.name, std::move(routine.program), {}, routine.scratch_is_on_stack};
  for (const Parameter& parameter : routine.parameters) {
    const Passing needed = parameter.type.ends_with('*') ? Passing::pointer : Passing::value;
    exported.parameters.push_back({parameter.name, parameter.is_optional ? Passing::optional_pointer : needed});
  }
  return exported;
}

}  // namespace

Destination::Destination(OutputOptions options)
    : options_(std::move(options)),
      extension_(fs::path(options_.path).extension()),
      header_path_(fs::path(options_.path).replace_extension(".h")),
      machine_(options_.target, options_.cpu) {
  if (!std::set<std::string>{".o", ".a", ".so", ".ll", ".s", ".c", ".cu"}.contains(extension_))
    fail("the output must end in .o, .a, .so, .ll, .s, .c or .cu, but it is `{}`", options_.path);
  if (is_source() && (!options_.target.empty() || options_.cpu != OutputOptions{}.cpu))
    fail("a {} file is for any machine, so give the target and the cpu to its compiler", extension_);
  if (options_.name.empty()) options_.name = fs::path(options_.path).stem();
  if (!is_c_identifier(options_.name)) {
    throw Error(text("`{}` cannot start the name of a C function", options_.name))
        .with_note("give `--name` a letter from a to z, followed by letters, digits or `_`");
  }
  const auto protect = [](const std::string& path, const char* note) {
    std::error_code ignored;
    if (!fs::exists(path, ignored) || io::read_file(path).bytes.starts_with(header_mark)) return;
    throw Error(text("`{}` would be overwritten, and nnp did not write it", path)).with_note(note);
  };
  protect(header_path_, "the header takes the output's name, so choose another output or move that file");
  if (is_source()) protect(options_.path, "choose another output or move that file");
}

void Destination::write(Interface interface, std::vector<std::string> origin) const {
  std::size_t workspace = 0;
  for (const Routine& routine : interface.routines) {
    workspace = std::max(workspace, routine.workspace_bytes());
  }
  if (workspace > 0) interface.define("WORKSPACE_BYTES", workspace, "enough for any function here");
  if (!is_source())
    origin.push_back(text("CPU: {}{}", options_.cpu, options_.target.empty() ? "" : ", for " + options_.target));
  const std::string header = write_header(interface, options_.name, origin);
  io::write_file(options_.path, encode(std::move(interface.routines)));
  io::write_file(header_path_, header);
}

std::string Destination::encode(std::vector<Routine> routines) const {
  using codegen::Output;
  if (is_source()) return (is_cuda() ? write_cuda : write_c)(routines, options_.name);
  std::vector<codegen::Export> exports;
  exports.reserve(routines.size());
  for (Routine& routine : routines) exports.push_back(export_of(std::move(routine), options_.name));
  const Output output = extension_ == ".ll" ? Output::llvm_ir : extension_ == ".s" ? Output::assembly : Output::object;
  std::string code = compile_exports(machine_, options_.name, exports, output);
  if (extension_ == ".a") return codegen::make_archive(options_.name + ".o", code);
  if (extension_ == ".so") return codegen::link_shared(options_.linker, fs::path(options_.path).filename(), code);
  return code;
}

}  // namespace nnp::exporter
