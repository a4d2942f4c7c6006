#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace nnp::codegen {

// The module's function that says whether the CPU and the system run x86-64-v3. A virtual machine takes many
// microseconds to answer, so it keeps the answer in a byte.
llvm::Function* avx2_test(llvm::Module& module);

}  // namespace nnp::codegen
