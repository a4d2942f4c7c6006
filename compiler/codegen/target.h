#pragma once

#include <memory>
#include <string>

#include "compiler/kernel/ir.h"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace nnp::codegen {

enum class Output { llvm_ir, assembly, object };

// A CPU to make code for.
class Target {
 public:
  // An empty triple is this machine's, and the cpu "native" is this machine's with all its features.
  explicit Target(const std::string& triple = "", const std::string& cpu = "native");
  ~Target();

  const llvm::TargetMachine& target() const { return *machine_; }
  // Machines with the same identity make the same code from a program.
  std::string identity() const;

  // The program alone, as `void SYMBOL(void* const* buffers)`.
  std::string compile(const kernel::Program& program, const std::string& symbol, Output output) const;
  // Optimises the module and writes it out.
  std::string emit(llvm::Module& module, Output output) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace nnp::codegen
