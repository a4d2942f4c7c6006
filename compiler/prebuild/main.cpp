// Writes CPU.o for each CPU named, the best first, and the definition of prebuild::find.

#include <fmt/os.h>

#include <algorithm>
#include <span>
#include <string>

#include "compiler/codegen/target.h"
#include "compiler/prebuild/common_kernels.h"
#include "compiler/prebuild/layer_kernels.h"

int main(int count, char** words) {
  using namespace nnp;
  std::vector<kernel::Program> programs = prebuild::common_kernels();
  std::ranges::move(prebuild::layer_kernels(), std::back_inserter(programs));
  const std::vector<std::string> cpus(words + 1, words + count);
  std::string declarations;
  std::string cases;
  for (std::size_t level = 0; level < cpus.size(); ++level) {
    std::vector<codegen::NamedProgram> named;
    cases += cpus[level] == "generic" ? "{\n" : fmt::format("if (__builtin_cpu_supports(\"{}\")) {{\n", cpus[level]);
    for (const kernel::Program& program : programs) {
      const std::string symbol = fmt::format("prebuilt_kernel_{}_{}", level, named.size());
      named.push_back({&program, symbol});
      declarations += fmt::format("extern \"C\" void {}(void* const*);\n", symbol);
      cases += fmt::format("  if (digest == \"{}\") return {};\n", codegen::structure_digest(program), symbol);
    }
    cases += "  return nullptr;\n}\n";
    fmt::output_file(cpus[level] + ".o")
        .print("{}", codegen::Target("", cpus[level]).compile(named, codegen::Output::object));
  }
  fmt::output_file("prebuilt_table.cpp")
      .print(
          "#include \"compiler/prebuild/prebuilt.h\"\n{}nnp::prebuild::Entry nnp::prebuild::find(std::string_view "
          "digest) {{\n{}return nullptr;\n}}\n",
          declarations, cases);
}
