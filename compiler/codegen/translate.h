#pragma once

#include "compiler/kernel/ir.h"

namespace llvm {
class Function;
class Module;
class TargetMachine;
}  // namespace llvm

namespace nnp::codegen {

// Adds the program to the module as an internal function that takes a pointer for each buffer.
llvm::Function* translate(const kernel::Program& program, llvm::Module& module, const llvm::TargetMachine& machine);

}  // namespace nnp::codegen
