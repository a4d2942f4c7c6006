#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "compiler/kernel/ir.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace nnp::codegen {

enum class Output { llvm_ir, assembly, object };

// Programs with the same digest have the same code.
std::string structure_digest(const kernel::Program& program);

struct NamedProgram {
  const kernel::Program* program = nullptr;
  std::string symbol;
};

// A CPU to make code for.
class Target {
 public:
  // An empty triple is this machine's, and the cpu "native" is this machine's with all its features.
  explicit Target(const std::string& triple = "", const std::string& cpu = "native");
  ~Target();

  const llvm::TargetMachine& target() const { return *machine_; }
  // Targets with the same identity make the same code from a program.
  std::string identity() const;

  // Each program as `void SYMBOL(void* const* buffers)`.
  std::string compile(std::span<const NamedProgram> programs, Output output) const;
  std::string compile(const kernel::Program& program, const std::string& symbol, Output output) const {
    return compile(std::array{NamedProgram{&program, symbol}}, output);
  }
  // Whether it is the default for x86-64, which assumes nothing of the CPU.
  bool is_any_x86() const;
  void assign_to(llvm::Function& function) const;
  // Optimises the module and writes it out. Functions that have no target get this one.
  std::string emit(llvm::Module& module, Output output) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace nnp::codegen
