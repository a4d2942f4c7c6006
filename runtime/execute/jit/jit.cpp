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
  return "nnp_" + digest_of(host().identity() + codegen::structure_digest(program));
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

}  // namespace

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
