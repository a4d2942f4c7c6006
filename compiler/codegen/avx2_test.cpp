#include "compiler/codegen/avx2_test.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

namespace nnp::codegen {
namespace {

enum Answer : std::uint8_t { unasked, lacks_it, has_it };
enum Register : std::uint8_t { eax, ebx, ecx };

// From Intel's manual, volume 2A, under CPUID.
constexpr std::uint32_t fma_movbe_osxsave_avx_f16c = 1U << 12 | 1U << 22 | 1U << 27 | 1U << 28 | 1U << 29;
constexpr std::uint32_t bmi1_avx2_bmi2 = 1U << 3 | 1U << 5 | 1U << 8;
constexpr std::uint32_t lzcnt = 1U << 5;
constexpr std::uint32_t saves_vector_registers = 6;

}  // namespace

llvm::Function* avx2_test(llvm::Module& module) {
  if (llvm::Function* made = module.getFunction("nnp.has_avx2")) return made;
  llvm::IRBuilder<> ir(module.getContext());
  auto* test = llvm::Function::Create(llvm::FunctionType::get(ir.getInt1Ty(), false), llvm::Function::InternalLinkage,
                                      "nnp.has_avx2", module);
  test->setDoesNotThrow();
  auto* known = new llvm::GlobalVariable(module, ir.getInt8Ty(), false, llvm::GlobalValue::InternalLinkage,
                                         ir.getInt8(unasked), "nnp.avx2_answer");
  const auto block = [&] { return llvm::BasicBlock::Create(ir.getContext(), "", test); };
  const auto answer = [&](Answer given) {
    ir.CreateStore(ir.getInt8(given), known)->setAtomic(llvm::AtomicOrdering::Monotonic);
    ir.CreateRet(ir.getInt1(given == has_it));
  };
  const auto go_on_if = [&](llvm::Value* holds, const auto& otherwise) {
    llvm::BasicBlock* next = block();
    llvm::BasicBlock* away = block();
    ir.CreateCondBr(holds, next, away);
    ir.SetInsertPoint(away);
    otherwise();
    ir.SetInsertPoint(next);
  };
  const auto ask = [&](const char* instruction, std::uint32_t leaf, Register wanted) {
    llvm::Type* word = ir.getInt32Ty();
    auto* type = llvm::FunctionType::get(llvm::StructType::get(word, word, word, word), {word, word}, false);
    auto* code = llvm::InlineAsm::get(type, instruction, "={ax},={bx},={cx},={dx},0,2", /*hasSideEffects=*/true);
    return ir.CreateExtractValue(ir.CreateCall(code, {ir.getInt32(leaf), ir.getInt32(0)}), wanted);
  };
  const auto need = [&](llvm::Value* found, std::uint32_t bits) {
    go_on_if(ir.CreateICmpEQ(ir.CreateAnd(found, bits), ir.getInt32(bits)), [&] { answer(lacks_it); });
  };

  ir.SetInsertPoint(block());
  llvm::LoadInst* before = ir.CreateLoad(ir.getInt8Ty(), known);
  before->setAtomic(llvm::AtomicOrdering::Monotonic);
  go_on_if(ir.CreateICmpEQ(before, ir.getInt8(unasked)),
           [&] { ir.CreateRet(ir.CreateICmpEQ(before, ir.getInt8(has_it))); });
  // A CPU with the first of these has the other leaves, and xgetbv.
  need(ask("cpuid", 1, ecx), fma_movbe_osxsave_avx_f16c);
  need(ask("xgetbv", 0, eax), saves_vector_registers);
  need(ask("cpuid", 7, ebx), bmi1_avx2_bmi2);
  need(ask("cpuid", 0x80000001, ecx), lzcnt);
  answer(has_it);
  return test;
}

}  // namespace nnp::codegen
