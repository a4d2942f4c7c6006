#include "runtime/jit/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>

#include <bit>
#include <mutex>

#include "compiler/codegen/machine.h"
#include "compiler/diagnostics/error.h"

// ORC is reached through its C interface, as the C++ one takes thirteen seconds to compile.
namespace nnp::jit {
namespace {

void check(LLVMErrorRef error) {
  if (error == nullptr) return;
  LLVMConsumeError(error);
  throw Error("compiled code could not be loaded on this machine").with_note("`--backend interp` runs without it");
}

class Linker {
 public:
  Linker() { check(LLVMOrcCreateLLJIT(&orc_, nullptr)); }

  Entry add(const kernel::Program& program) {
    const std::string symbol = text("nnp_{}_{}", program.name, kernels_++);
    const std::string object = machine_.compile(program, symbol, codegen::Output::object);
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), symbol.c_str());
    check(LLVMOrcLLJITAddObjectFile(orc_, LLVMOrcLLJITGetMainJITDylib(orc_), buffer));
    LLVMOrcExecutorAddress address = 0;
    check(LLVMOrcLLJITLookup(orc_, &address, symbol.c_str()));
    return std::bit_cast<Entry>(address);
  }

 private:
  codegen::Machine machine_;  // first, as it registers the target that ORC looks for
  LLVMOrcLLJITRef orc_ = nullptr;
  int kernels_ = 0;
};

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
  // Never destroyed: taking ORC apart at exit would only cost time.
  static Linker& linker = *new Linker;
  return linker.add(program);
}

}  // namespace nnp::jit
