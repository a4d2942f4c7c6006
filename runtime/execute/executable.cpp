#include "runtime/execute/executable.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <unordered_map>

#include "compiler/codegen/target.h"
#include "compiler/diagnostics/error.h"
#include "compiler/kernel/printer.h"
#include "compiler/prebuild/prebuilt.h"
#include "runtime/execute/interpreter/interpreter.h"
#include "runtime/execute/jit/jit.h"

namespace nnp {
namespace {

constexpr double seconds_to_interpret_an_instruction = 5e-9;
constexpr double seconds_to_load = 3e-3;
constexpr std::size_t cache_line = 64;

double seconds_to_compile(const kernel::Program& program) {
  return seconds_to_load + 45e-6 * static_cast<double>(program.instructions.size());
}

// As where the system denies executable memory. From then on `auto` interprets, which gives the same bits.
std::atomic<bool> loading_has_failed = false;

// What all programs of one structure share.
struct Code {
  jit::Entry prebuilt = nullptr;
  std::once_flag compiled;
  std::once_flag dumped;
  std::atomic<bool> sought_on_disk = false;
  std::atomic<jit::Entry> entry = nullptr;
  std::exception_ptr fault;
  std::atomic<double> seconds_interpreted = 0;
};

Code& code_for(const kernel::Program& program) {
  static std::mutex mutex;
  static std::unordered_map<std::string, Code> cache;
  const std::string key = codegen::structure_digest(program);
  const std::scoped_lock lock(mutex);
  const auto [found, is_new] = cache.try_emplace(key);
  if (is_new) found->second.prebuilt = prebuild::find(key);
  return found->second;
}

void dump(const kernel::Program& program, const Dumps& dumps) {
  const auto compiled = [&](codegen::Output output) {
    return codegen::Target().compile(program, program.name, output);
  };
  if (dumps.kernel) std::fputs(print(program).c_str(), stderr);
  if (dumps.llvm) std::fputs(compiled(codegen::Output::llvm_ir).c_str(), stderr);
  if (dumps.assembly) std::fputs(compiled(codegen::Output::assembly).c_str(), stderr);
}

}  // namespace

struct Executable::Shared {
  Shared(kernel::Program given, Backend chosen, bool pays)
      : program(std::move(given)), backend(chosen), compiling_pays(pays) {}

  bool has_earned_compiling() {
    const double spent = code.seconds_interpreted;
    if (compiling_pays || spent > seconds_to_compile(program)) return true;
    return spent > seconds_to_load && !code.sought_on_disk.exchange(true) && jit::is_cached(program);
  }

  // Null while the program is to be interpreted.
  jit::Entry entry() {
    if (backend == Backend::interpreter) return nullptr;
    if (code.prebuilt != nullptr) return code.prebuilt;
    if (backend == Backend::jit || (!loading_has_failed && has_earned_compiling())) {
      std::call_once(code.compiled, [&] {
        try {
          code.entry = jit::compile(program);
        } catch (const Error&) {
          loading_has_failed = true;
          code.fault = std::current_exception();
        }
      });
      if (code.fault && backend == Backend::jit) std::rethrow_exception(code.fault);
    }
    return code.entry;
  }

  kernel::Program program;
  Backend backend;
  bool compiling_pays;
  Code& code = code_for(program);
  std::once_flag decoded;
  std::optional<interpreter::Interpreter> interpreter;
};

Executable::Executable(kernel::Program program, const Context& context, double expected_instructions) {
  const bool compiling_pays = expected_instructions * seconds_to_interpret_an_instruction > seconds_to_compile(program);
  shared_ = std::make_shared<Shared>(std::move(program), context.backend, compiling_pays);
  std::call_once(shared_->code.dumped, [&] { dump(shared_->program, context.dumps); });
}

const kernel::Program& Executable::program() const { return shared_->program; }

bool Executable::is_prebuilt() const { return shared_->code.prebuilt != nullptr; }

struct Instance::Memory {
  std::vector<void*> buffers;
  std::vector<std::size_t> counts;
  std::vector<std::vector<std::byte>> scratch;
  std::map<std::uint32_t, std::shared_ptr<const void>> own_tables;
  std::vector<std::byte> registers;
};

Instance::Instance(Executable executable) : executable_(std::move(executable)), memory_(std::make_unique<Memory>()) {
  for (const kernel::BufferInfo& buffer : executable_.program().buffers) {
    void* address = const_cast<void*>(buffer.data.get());
    if (buffer.storage == kernel::Storage::scratch) {
      // The spare line after it keeps two threads' scratch from sharing one.
      const std::size_t bytes = buffer.count * size_of(buffer.element);
      std::size_t space = bytes + 2 * cache_line;
      address = memory_->scratch.emplace_back(space).data();
      std::align(cache_line, bytes, address, space);
    }
    memory_->buffers.push_back(address);
    memory_->counts.push_back(buffer.count);
  }
}

Instance::~Instance() = default;
Instance::Instance(Instance&&) noexcept = default;
Instance& Instance::operator=(Instance&&) noexcept = default;

std::size_t Instance::find(std::string_view name, kernel::Storage storage, kernel::Element element) const {
  const std::vector<kernel::BufferInfo>& buffers = executable_.program().buffers;
  const auto found = std::ranges::find_if(
      buffers, [&](const kernel::BufferInfo& buffer) { return buffer.storage == storage && buffer.name == name; });
  if (found == buffers.end() || found->element != element) {
    throw std::logic_error("kernel " + executable_.program().name + ": no @" + std::string(name) + " of that type");
  }
  return found - buffers.begin();
}

void Instance::bind_bytes(std::string_view argument, kernel::Element element, const void* memory, std::size_t count) {
  const std::size_t buffer = find(argument, kernel::Storage::argument, element);
  memory_->buffers[buffer] = const_cast<void*>(memory);
  memory_->counts[buffer] = count;
}

std::span<std::byte> Instance::scratch_bytes(std::string_view name, kernel::Element element) const {
  const std::size_t buffer = find(name, kernel::Storage::scratch, element);
  return {static_cast<std::byte*>(memory_->buffers[buffer]), memory_->counts[buffer] * size_of(element)};
}

void Instance::replace_table(std::uint32_t buffer, const kernel::BufferInfo& table) {
  const kernel::BufferInfo& old = executable_.program().buffers.at(buffer);
  if (old.element != table.element || old.count != table.count) {
    throw std::logic_error("kernel " + executable_.program().name + ": @" + old.name + " has changed its shape");
  }
  memory_->buffers[buffer] = const_cast<void*>(table.data.get());
  memory_->own_tables[buffer] = table.data;
}

void Instance::call() {
  Executable::Shared& shared = *executable_.shared_;
  if (const jit::Entry entry = shared.entry()) return entry(memory_->buffers.data());

  const auto start = std::chrono::steady_clock::now();
  std::call_once(shared.decoded, [&] { shared.interpreter.emplace(shared.program); });
  if (memory_->registers.empty()) memory_->registers = shared.interpreter->initial_registers();
  shared.interpreter->run(memory_->registers.data(), memory_->buffers.data(), memory_->counts.data());
  shared.code.seconds_interpreted += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace nnp
