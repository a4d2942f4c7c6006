#include "compiler/source/gpu_kernel.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"
#include "compiler/source/statements.h"

namespace nnp::source {
namespace {

using kernel::BufferInfo;
using kernel::Lifetime;
using kernel::Storage;

constexpr std::size_t alignment = 16;
// Lone threads walk their memory in step, so each element of that many of them lies side by side.
constexpr std::size_t warp = 32;

std::size_t rounded_up(std::size_t size, std::size_t multiple) { return (size + multiple - 1) / multiple * multiple; }
std::size_t bytes_of(const BufferInfo& buffer) {
  return rounded_up(std::max<std::size_t>(buffer.count, 1) * size_of(buffer.element), alignment);
}

class KernelWriter {
 public:
  KernelWriter(const kernel::Program& program, std::size_t local_bytes)
      : program_(program),
        statements_(print_statements(program, [this](const Access& access) { return element_of(access); })),
        local_left_(has_teams() ? local_bytes - std::min(local_bytes, 8 * statements_.passed_words + alignment) : 0) {
    kernel_.threads = has_teams() ? program.threads : 2 * warp;
    kernel_.has_teams = has_teams();
  }

  GpuKernel write(const std::string& name) && {
    for (std::uint32_t id = 0; id < program_.buffers.size(); ++id) declare(id);
    std::string& source = kernel_.text;
    source = text("KERNEL({}) {}(i64 instances, GLOBAL const u8* RESTRICT tables, GLOBAL u8* scratch{}) {{\n",
                  kernel_.threads, name, parameters_);
    if (has_teams()) {
      source += text("  const i64 instance = TEAM;\n  scratch += instance * {};\n", kernel_.bytes_per_instance);
    } else {
      source += text(
          "  const i64 instance = TEAM * THREADS + THREAD;\n  if (instance >= instances) return;\n"
          "  scratch += instance / {0} * {0} * {1};\n",
          warp, kernel_.bytes_per_instance);
    }
    if (statements_.passed_words > 0) {
      std::string members;
      for (int element = 1; element <= static_cast<int>(kernel::Element::f64); ++element)
        members += text("{0} as_{0}; ", type_name(static_cast<kernel::Element>(element)));
      source += text("  LOCAL union {{ {}}} passed[{}];\n", members, statements_.passed_words);
    }
    const std::string barrier = has_teams() ? "  BARRIER;\n" : "";
    source += declarations_ + barrier + statements_.text + barrier + copies_out_ + "}\n";
    return std::move(kernel_);
  }

 private:
  bool has_teams() const { return program_.threads > 1; }

  std::string element_of(const Access& access) const {
    const BufferInfo& buffer = program_.buffers[access.buffer];
    // A GPU's integers have 32 bits, so a narrow index saves work all along the way to it.
    const bool is_small = buffer.storage != Storage::argument && buffer.count < INT32_MAX / warp;
    const std::string index = text("({}){}", is_small ? "i32" : "i64", access.index);
    const char* lane = access.is_run ? " + l" : "";
    if (!has_teams() && buffer.storage == Storage::scratch)
      return text("b{}[({}{}) * {}]", access.buffer, index, lane, warp);
    const bool starts_aligned =
        buffer.storage == Storage::argument ? buffer.count == 0 : buffer.lifetime != Lifetime::pass;
    if (access.aligned_bytes == 0 || !starts_aligned) return text("b{}[{}{}]", access.buffer, index, lane);
    return text("RUN_AT(b{} + {}, {})[l]", access.buffer, index, access.aligned_bytes);
  }

  void declare(std::uint32_t id) {
    const BufferInfo& buffer = program_.buffers[id];
    const std::string type = type_name(buffer.element);
    kernel_.offsets.push_back(kernel_.table_bytes);
    if (buffer.storage == Storage::table) kernel_.table_bytes += bytes_of(buffer);
    if (!statements_.is_read[id] && !statements_.is_written[id]) return;
    switch (buffer.storage) {
      case Storage::table:
        declarations_ += text("  GLOBAL const {0}* const b{1} = (GLOBAL const {0}*)(tables + {2});\n", type, id,
                              kernel_.offsets.back());
        return;
      case Storage::argument: {
        const bool changes = statements_.is_written[id];
        parameters_ += text(",\n    GLOBAL {}{}* {}b{}", changes ? "" : "const ", type, changes ? "" : "RESTRICT ", id);
        if (buffer.count > 0) declarations_ += text("  b{} += instance * {};\n", id, buffer.count);
        return kernel_.arguments.push_back(id);
      }
      case Storage::scratch:
        return declare_scratch(id, buffer, type);
    }
  }

  void declare_scratch(std::uint32_t id, const BufferInfo& buffer, const std::string& type) {
    const std::size_t count = std::max<std::size_t>(buffer.count, 1);
    if (buffer.lifetime == Lifetime::pass) {
      declarations_ += text("  {} b{}[{}] = {{0}};\n", type, id, count);
      return;
    }
    const bool is_local = bytes_of(buffer) <= local_left_;
    if (is_local) {
      local_left_ -= bytes_of(buffer);
      declarations_ += text("  LOCAL {} b{}[{}];\n", type, id, count);
      if (buffer.lifetime == Lifetime::call) return;
    }
    const std::size_t offset = kernel_.bytes_per_instance;
    kernel_.bytes_per_instance += bytes_of(buffer);
    const std::string home = has_teams()
                                 ? text("((GLOBAL {}*)(scratch + {}))", type, offset)
                                 : text("(GLOBAL {}*)(scratch + {}) + instance % {}", type, offset * warp, warp);
    if (!is_local) {
      declarations_ += text("  GLOBAL {}* const b{} = {};\n", type, id, home);
      return;
    }
    const std::string each = text("  for (i32 i = THREAD; i < {}; i += THREADS) ", count);
    declarations_ += text("{}b{}[i] = {}[i];\n", each, id, home);
    copies_out_ += text("{}{}[i] = b{}[i];\n", each, home, id);
  }

  const kernel::Program& program_;
  Statements statements_;
  std::size_t local_left_;
  GpuKernel kernel_;
  std::string parameters_;
  std::string declarations_;
  std::string copies_out_;
};

}  // namespace

std::size_t GpuKernel::scratch_bytes(std::size_t instances) const {
  return rounded_up(instances, has_teams ? 1 : warp) * bytes_per_instance;
}

GpuKernel print_gpu_kernel(const kernel::Program& program, const std::string& name, std::size_t local_bytes) {
  return KernelWriter(program, local_bytes).write(name);
}

}  // namespace nnp::source
