#include "compiler/export/c_source.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <sstream>

#include "compiler/export/header.h"
#include "compiler/source/gpu_kernel.h"
#include "compiler/source/preludes.h"
#include "compiler/source/statements.h"

namespace nnp::exporter {
namespace {

using kernel::BufferInfo;
using kernel::Storage;
using source::type_name;

// As unsigned numbers of that size, which spell any float exactly.
std::string listing_of(std::string_view bytes, std::size_t size) {
  constexpr std::size_t line_width = 100;
  std::string lines;
  for (std::size_t place = 0, line_start = 0; place < bytes.size(); place += size) {
    std::uint64_t number = 0;
    std::memcpy(&number, &bytes[place], std::min(size, bytes.size() - place));
    if (lines.size() - line_start > line_width) line_start = (lines += '\n').size();
    lines += number > INT16_MAX ? text("{:#x},", number) : text("{},", number);
  }
  return lines.empty() ? "0" : lines;
}

class HostWriter {
 public:
  explicit HostWriter(std::string prefix) : prefix_(std::move(prefix)) {}

  std::string tables;
  std::string functions;

  // `ending` takes the place of returning the result, if it is given.
  void add(const Routine& routine, const std::string& linkage, const std::string& ending = "") {
    const kernel::Program& program = routine.program;
    const source::Statements body = source::print_statements(program, [](const source::Access& at) {
      return text("b{}[{}{}]", at.buffer, at.index, at.is_run ? " + l" : "");
    });
    const std::vector<std::size_t> offsets = codegen::workspace_offsets(program);
    std::vector<std::string> formal;
    std::vector<std::string> actual;
    std::string locals;
    for (std::size_t id = 0; id < program.buffers.size(); ++id) {
      const BufferInfo& buffer = program.buffers[id];
      if (!body.is_read[id] && !body.is_written[id]) continue;
      const std::string type = type_name(buffer.element);
      formal.push_back(text("{}{}* RESTRICT b{}", body.is_written[id] ? "" : "const ", type, id));
      actual.push_back(text("b{}", id));
      if (buffer.storage == Storage::table) {
        actual.back() = table(buffer);
      } else if (buffer.storage == Storage::argument) {
        locals += receive(routine, buffer, actual.back());
      } else if (routine.scratch_is_on_stack) {
        locals += text("  {} b{}[{}];\n", type, id, std::max<std::size_t>(buffer.count, 1));
      } else {
        actual.back() = text("({}*)ALIGNED_IN(workspace, {})", type, offsets[id]);
      }
    }
    const std::string name = text("{}_{}", prefix_, routine.name);
    const std::string head = linkage + signature_of(routine, prefix_);
    for (const Parameter& parameter : routine.all_parameters()) locals += text("  (void){};\n", parameter.name);
    const bool has_result = routine.result_type != "void";
    functions += text("\nstatic void {}_body({}) {{\n{}}}\n", name, fmt::join(formal, ",\n    "), body.text);
    functions += text("\n{0};\n{0} {{\n{1}  {2}_body({3});\n{4}}}\n", head, locals, name, fmt::join(actual, ",\n    "),
                      !ending.empty() ? ending
                      : has_result    ? "  return result;\n"
                                      : "");
  }

 private:
  // Sets how the body is given the argument, and returns any declaration that this needs.
  static std::string receive(const Routine& routine, const BufferInfo& buffer, std::string& actual) {
    const std::string type = type_name(buffer.element);
    if (buffer.name == "result") {
      actual = "&result";
      return text("  {} result = 0;\n", type);
    }
    const auto parameter = std::ranges::find(routine.parameters, buffer.name, &Parameter::name);
    const bool says_if_given = parameter == routine.parameters.end();
    if (!says_if_given && parameter->type.ends_with('*')) {
      actual = buffer.name;
      return "";
    }
    const std::string value = says_if_given ? buffer.name.substr(0, buffer.name.rfind('_')) + " != NULL" : buffer.name;
    return text("  const {0} {1}[] = {{({0})({2})}};\n", type, actual, value);
  }

  std::string table(const BufferInfo& buffer) {
    const std::size_t size = size_of(buffer.element);
    const auto [found, is_new] = numbers_.try_emplace({buffer.element, buffer.bytes()}, numbers_.size());
    const std::string name = text("{}_table_{}", prefix_, found->second);
    if (is_new) {
      tables += text("\nstatic const union {{ u{0} bits[{1}]; {2} at[{1}]; }} {3} = {{{{\n{4}}}}};\n", 8 * size,
                     std::max<std::size_t>(buffer.count, 1), type_name(buffer.element), name,
                     listing_of(buffer.bytes(), size));
    }
    return name + ".at";
  }

  std::string prefix_;
  std::map<std::pair<kernel::Element, std::string_view>, std::size_t> numbers_;
};

std::string opening(const char* first_lines = "") {
  return text("{} Compile again instead of editing it. */\n{}{}\n", header_mark, first_lines,
              prelude(source::Dialect::c99)) +
         "#define ALIGNED_IN(memory, offset) (void*)((u8*)(memory) + ((0 - (uintptr_t)(memory)) & 63) + (offset))\n";
}

// It does not know a pragma that is for the host's compiler.
constexpr const char* quiet_nvcc = "#ifdef __NVCC__\n#pragma nv_diag_suppress 1675\n#endif\n";

// The memory of one launch, and whether all has gone well.
constexpr const char* device_memory = R"(
namespace {
struct Launch {
  void* held[16];
  int count = 0;
  bool works = true;

  void check(cudaError_t status) { works = works && status == cudaSuccess; }
  void* copy(const void* given, size_t bytes) {
    void* memory = nullptr;
    if (works) check(cudaMalloc(&memory, bytes + 1));
    if (!works) return nullptr;
    check(given != nullptr ? cudaMemcpy(memory, given, bytes, cudaMemcpyHostToDevice) : cudaMemset(memory, 0, bytes));
    return held[count++] = memory;
  }
  void fetch(void* wanted, const void* memory, size_t bytes) {
    if (works && wanted != nullptr) check(cudaMemcpy(wanted, memory, bytes, cudaMemcpyDeviceToHost));
  }
  ~Launch() {
    while (count > 0) cudaFree(held[--count]);
  }
};
}
)";

// The kernel, and a function `launch` with the routine's parameters.
std::string gpu_part(const Routine& routine, const std::string& prefix) {
  const Launch& launch = *routine.launch;
  const std::string name = text("{}_{}_kernel", prefix, routine.name);
  const source::GpuKernel kernel = source::print_gpu_kernel(launch.program, name);
  std::string tables(kernel.table_bytes, '\0');
  for (std::size_t id = 0; id < launch.program.buffers.size(); ++id) {
    const BufferInfo& buffer = launch.program.buffers[id];
    if (buffer.storage == Storage::table) std::ranges::copy(buffer.bytes(), &tables[kernel.offsets[id]]);
  }
  std::string copies_in =
      text("  const u8* tables = (const u8*)gpu.copy(table_words, {});\n  u8* scratch = (u8*)gpu.copy(nullptr, {});\n",
           tables.size(), kernel.scratch_bytes(launch.instances));
  std::string arguments;
  std::string copies_out;
  for (const std::uint32_t id : kernel.arguments) {
    const BufferInfo& buffer = launch.program.buffers[id];
    const auto& [count, from, to] = launch.arrays.at(buffer.name);
    const std::size_t bytes = count * size_of(buffer.element);
    copies_in += text("  {0}* b{1} = ({0}*)gpu.copy({2}, {3});\n", type_name(buffer.element), id,
                      from.empty() ? "nullptr" : from, bytes);
    arguments += text(", b{}", id);
    if (!to.empty()) copies_out += text("  gpu.fetch({}, b{}, {});\n", to, id, bytes);
  }
  return text(
      "{}\n{}\nstatic const u64 table_words[] = {{\n{}}};\n{}\nstatic {} {{\n  Launch gpu;\n{}{}"
      "  if (gpu.works) {}<<<{}, {}>>>({}, tables, scratch{});\n  gpu.check(cudaGetLastError());\n{}"
      "  return gpu.works ? 0 : -2;\n}}\n",
      prelude(source::Dialect::cuda), kernel.text, listing_of(tables, 8), device_memory,
      signature_of(routine, "launch"), launch.preparation, copies_in, name,
      kernel.groups(launch.instances, kernel.threads), kernel.threads, launch.instances, arguments, copies_out);
}

}  // namespace

std::string write_c(std::span<const Routine> routines, const std::string& prefix) {
  HostWriter writer(prefix);
  for (const Routine& routine : routines) writer.add(routine, "");
  return opening() + writer.tables + writer.functions;
}

std::string write_cuda(std::span<const Routine> routines, const std::string& prefix) {
  HostWriter writer(prefix);
  std::string declarations;
  std::string on_gpu;
  for (const Routine& routine : routines) {
    std::string ending;
    if (routine.launch) {
      std::vector<std::string> names;
      for (const Parameter& parameter : routine.all_parameters()) names.push_back(parameter.name);
      ending = text("  return result != 0 ? result : on_gpu::launch_{}({});\n", routine.name, fmt::join(names, ", "));
      declarations += text("namespace on_gpu {{ static {}; }}\n", signature_of(routine, "launch"));
      on_gpu += gpu_part(routine, prefix);
    }
    writer.add(routine, "extern \"C\" ", ending);
  }
  // The two preludes give the same names other meanings.
  std::string forgetting;
  std::istringstream words(prelude(source::Dialect::cuda));
  for (std::string word; words >> word;) {
    if (word == "#define" && words >> word) forgetting += text("#undef {}\n", word.substr(0, word.find('(')));
  }
  return text("{}#include <numeric>\n#include <vector>\n\n{}{}{}\n{}\nnamespace on_gpu {{\n{}}}\n", opening(quiet_nvcc),
              declarations, writer.tables, writer.functions, forgetting, on_gpu);
}

}  // namespace nnp::exporter
