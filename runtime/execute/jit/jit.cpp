#include "runtime/execute/jit/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include <bit>
#include <mutex>

#include "compiler/codegen/target.h"
#include "compiler/diagnostics/error.h"
#include "runtime/execute/jit/disk_cache.h"

// ORC is reached through its C interface, as the C++ one takes thirteen seconds to compile.
namespace nnp::jit {
namespace {

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  LLVMConsumeError(error);
  throw Error("compiled code could not be loaded on this machine").with_note("`--backend interp` runs without it");
}

const codegen::Target& host() {
  static const codegen::Target machine;
  return machine;
}

std::string symbol_of(const kernel::Program& program) {
  return "nnp_" + digest_of(host().identity() + structure_key(program));
}

// Never destroyed: taking ORC apart at exit would only cost time.
LLVMOrcLLJITRef make_orc() {
  LLVMOrcLLJITRef orc = nullptr;
  check(LLVMOrcCreateLLJIT(&orc, nullptr));
  // A fault is reported by the lookup that it fails, and ORC would print it as well.
  LLVMOrcExecutionSessionSetErrorReporter(
      LLVMOrcLLJITGetExecutionSession(orc), [](void*, LLVMErrorRef error) { LLVMConsumeError(error); }, nullptr);
  return orc;
}

template <typename T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

std::string structure_key(const kernel::Program& program) {
  std::string key;
  append_bytes(key, program.buffers.size());
  for (const kernel::BufferInfo& buffer : program.buffers) append_bytes(key, buffer.element);
  for (const kernel::Instruction& instruction : program.instructions) {
    append_bytes(key, instruction.op);
    append_bytes(key, instruction.type.element);
    append_bytes(key, instruction.type.lanes);
    append_bytes(key, instruction.operands);
    append_bytes(key, instruction.immediate);
  }
  return key;
}

Entry compile(const kernel::Program& program) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const std::string symbol = symbol_of(program);
  std::optional<std::string> object = read_cached(symbol);
  if (!object) {
    object = host().compile(program, symbol, codegen::Output::object);
    write_cached(symbol, *object);
  }

  static LLVMOrcLLJITRef orc = make_orc();
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(object->data(), object->size(), "kernel");
  check(LLVMOrcLLJITAddObjectFile(orc, LLVMOrcLLJITGetMainJITDylib(orc), buffer));
  LLVMOrcExecutorAddress address = 0;
  check(LLVMOrcLLJITLookup(orc, &address, symbol.c_str()));
  return std::bit_cast<Entry>(address);
}

bool is_cached(const kernel::Program& program) { return read_cached(symbol_of(program)).has_value(); }

}  // namespace nnp::jit
