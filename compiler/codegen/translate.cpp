#include "compiler/codegen/translate.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>

#include <numeric>
#include <utility>

namespace nnp::codegen {
namespace {

using kernel::Element;
using kernel::Instruction;
using kernel::Op;
using llvm::Value;

// An instruction of the CPU that LLVM has no portable name for.
struct Intrinsic {
  const char* name = nullptr;
  int lanes = 0;
};

Intrinsic find_byte_shuffle(const llvm::TargetMachine& machine, int lanes) {
  if (lanes % 16 != 0) return {};
  if (machine.getTargetTriple().isAArch64()) return {"llvm.aarch64.neon.tbl1.v16i8", 16};
  const llvm::MCSubtargetInfo& cpu = *machine.getMCSubtargetInfo();
  if (lanes % 32 == 0 && cpu.checkFeatures("+avx2")) return {"llvm.x86.avx2.pshuf.b", 32};
  if (cpu.checkFeatures("+ssse3")) return {"llvm.x86.ssse3.pshuf.b.128", 16};
  return {};
}

// LLVM finds this one by itself only while the operands are widened next to the product, which it does not keep to.
Intrinsic find_high_product(const llvm::TargetMachine& machine, int lanes) {
  if (!machine.getTargetTriple().isX86() || lanes % 8 != 0) return {};
  const llvm::MCSubtargetInfo& cpu = *machine.getMCSubtargetInfo();
  if (lanes % 32 == 0 && cpu.checkFeatures("+avx512bw")) return {"llvm.x86.avx512.pmulhu.w.512", 32};
  if (lanes % 16 == 0 && cpu.checkFeatures("+avx2")) return {"llvm.x86.avx2.pmulhu.w", 16};
  return {"llvm.x86.sse2.pmulhu.w", 8};
}

class Translator {
 public:
  Translator(const kernel::Program& program, llvm::Function& function, const llvm::TargetMachine& machine)
      : program_(program), function_(function), machine_(machine), ir_(function.getContext()) {}

  void run() {
    ir_.SetInsertPoint(new_block("entry"));
    for (const Instruction& instruction : program_.instructions) values_.push_back(translate(instruction));
    ir_.CreateRetVoid();
  }

 private:
  struct Region {
    llvm::BasicBlock* head;  // of a loop
    llvm::BasicBlock* after;
  };

  Value* translate(const Instruction& instruction) {
    if (instruction.op <= Op::iota) return constant(instruction);
    if (instruction.op <= Op::select) return arithmetic(instruction);
    if (instruction.op <= Op::mask_bits) return rearrangement(instruction);
    if (instruction.op <= Op::write) return access(instruction);
    control(instruction);
    return nullptr;
  }

  Value* constant(const Instruction& instruction) {
    llvm::Type* element = type_of({instruction.type.element});
    std::vector<llvm::Constant*> lanes(instruction.type.lanes);
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if (instruction.op == Op::constant) {
        llvm::Constant* bits = ir_.getIntN(element->getScalarSizeInBits(), instruction.immediate);
        lanes[lane] = llvm::ConstantExpr::getBitCast(bits, element);
      } else if (is_float(instruction.type.element)) {
        lanes[lane] = llvm::ConstantFP::get(element, static_cast<double>(lane));
      } else {
        lanes[lane] = llvm::ConstantInt::get(element, lane);
      }
    }
    return lanes.size() == 1 ? lanes[0] : llvm::ConstantVector::get(lanes);
  }

  Value* arithmetic(const Instruction& instruction) {
    Value* a = operand(instruction, 0);
    Value* b = operand(instruction, 1);
    const Element element = operand_type(instruction, 0).element;
    const auto pick = [&](auto for_float, auto for_signed, auto for_unsigned) {
      if (is_float(element)) return for_float;
      return is_signed(element) ? for_signed : for_unsigned;
    };
    using Code = llvm::Instruction;
    using Test = llvm::CmpInst;
    const auto less = pick(Test::FCMP_OLT, Test::ICMP_SLT, Test::ICMP_ULT);
    switch (instruction.op) {
      case Op::add:
        return ir_.CreateBinOp(pick(Code::FAdd, Code::Add, Code::Add), a, b);
      case Op::subtract:
        return ir_.CreateBinOp(pick(Code::FSub, Code::Sub, Code::Sub), a, b);
      case Op::multiply:
        return ir_.CreateBinOp(pick(Code::FMul, Code::Mul, Code::Mul), a, b);
      case Op::multiply_high:
        return multiply_high(a, b, instruction.type.lanes);
      case Op::divide:
        return ir_.CreateBinOp(pick(Code::FDiv, Code::SDiv, Code::UDiv), a, b);
      case Op::remainder:
        return is_signed(element) ? ir_.CreateSRem(a, b) : ir_.CreateURem(a, b);
      case Op::min:
        return ir_.CreateSelect(ir_.CreateCmp(less, a, b), a, b);
      case Op::max:
        return ir_.CreateSelect(ir_.CreateCmp(less, b, a), a, b);
      case Op::bit_and:
        return ir_.CreateAnd(a, b);
      case Op::bit_or:
        if (Value* carry = as_majority(instruction)) return carry;
        return ir_.CreateOr(a, b);
      case Op::bit_xor:
        return ir_.CreateXor(a, b);
      case Op::shift_left:
        return ir_.CreateShl(a, b);
      case Op::shift_right:
        return is_signed(element) ? ir_.CreateAShr(a, b) : ir_.CreateLShr(a, b);
      case Op::add_exact_product:
        return ir_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {a->getType()}, {b, operand(instruction, 2), a});
      case Op::abs:
        return is_float(element) ? ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a)
                                 : ir_.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, ir_.getFalse());
      case Op::sqrt:
        return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
      case Op::trailing_zeros:
        return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, a, ir_.getFalse());
      case Op::equal:
        return ir_.CreateCmp(pick(Test::FCMP_OEQ, Test::ICMP_EQ, Test::ICMP_EQ), a, b);
      case Op::less:
        return ir_.CreateCmp(less, a, b);
      case Op::less_equal:
        return ir_.CreateCmp(pick(Test::FCMP_OLE, Test::ICMP_SLE, Test::ICMP_ULE), a, b);
      default:
        return ir_.CreateSelect(a, b, operand(instruction, 2));
    }
  }

  // (x & y) | ((x ^ y) & z), the carry of a full adder, is one instruction of AVX-512. LLVM misses that, as the sum
  // uses x ^ y too.
  Value* as_majority(const Instruction& carry) {
    const auto part = [&](const Instruction& whole, int position, Op op) {
      const Instruction& found = program_.instructions[whole.operands[position]];
      return found.op == op ? &found : nullptr;
    };
    const Instruction* both = part(carry, 0, Op::bit_and);
    const Instruction* passed = part(carry, 1, Op::bit_and);
    const Instruction* odd = passed ? part(*passed, 0, Op::bit_xor) : nullptr;
    if (!both || !odd || both->operands != odd->operands || carry.type != kernel::Type{Element::u64, 4} ||
        !machine_.getTargetTriple().isX86() || !machine_.getMCSubtargetInfo()->checkFeatures("+avx512vl"))
      return nullptr;
    constexpr int majority = 0xe8;
    llvm::Type* type = type_of(carry.type);
    const llvm::FunctionCallee logic = function_.getParent()->getOrInsertFunction(
        "llvm.x86.avx512.pternlog.q.256", type, type, type, type, ir_.getInt32Ty());
    return ir_.CreateCall(logic, {operand(*both, 0), operand(*both, 1), operand(*passed, 1), ir_.getInt32(majority)});
  }

  Value* rearrangement(const Instruction& instruction) {
    Value* a = operand(instruction, 0);
    const kernel::Type from = operand_type(instruction, 0);
    const kernel::Type to = instruction.type;
    switch (instruction.op) {
      case Op::convert: {
        const auto cast = llvm::CastInst::getCastOpcode(a, is_signed(from.element), type_of(to), is_signed(to.element));
        return ir_.CreateCast(cast, a, type_of(to));
      }
      case Op::bitcast:
        return ir_.CreateBitCast(a, type_of(to));
      case Op::splat:
        return ir_.CreateVectorSplat(to.lanes, a);
      case Op::slice:
        return slice(a, static_cast<int>(instruction.immediate), to.lanes);
      case Op::concat:
        return concat(a, operand(instruction, 1));
      case Op::lookup:
        return lookup(a, operand(instruction, 1), to.lanes);
      default:
        return ir_.CreateZExt(ir_.CreateBitCast(a, ir_.getIntNTy(from.lanes)), ir_.getInt64Ty());
    }
  }

  Value* slice(Value* vector, int first, int lanes) {
    if (lanes == 1) return ir_.CreateExtractElement(vector, first);
    return ir_.CreateShuffleVector(vector, run_of(first, lanes));
  }

  Value* concat(Value* low, Value* high) {
    if (const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(low->getType())) {
      return ir_.CreateShuffleVector(low, high, run_of(0, 2 * static_cast<int>(type->getNumElements())));
    }
    return ir_.CreateInsertElement(ir_.CreateVectorSplat(2, low), high, 1);
  }

  Value* call(Intrinsic intrinsic, Value* a, Value* b) {
    llvm::Type* type = a->getType();
    return ir_.CreateCall(function_.getParent()->getOrInsertFunction(intrinsic.name, type, type, type), {a, b});
  }

  Value* multiply_high(Value* a, Value* b, int lanes) {
    const Intrinsic product = find_high_product(machine_, lanes);
    if (product.lanes == lanes) return call(product, a, b);
    if (product.lanes == 0) {
      llvm::Type* wide = a->getType()->getWithNewBitWidth(32);
      return ir_.CreateTrunc(ir_.CreateLShr(ir_.CreateMul(ir_.CreateZExt(a, wide), ir_.CreateZExt(b, wide)), 16),
                             a->getType());
    }
    const int half = lanes / 2;
    Value* low = multiply_high(slice(a, 0, half), slice(b, 0, half), half);
    return concat(low, multiply_high(slice(a, half, half), slice(b, half, half), half));
  }

  Value* lookup(Value* table, Value* indices, int lanes) {
    const Intrinsic shuffle = find_byte_shuffle(machine_, lanes);
    if (shuffle.lanes == lanes) return call(shuffle, lanes == 32 ? concat(table, table) : table, indices);
    if (shuffle.lanes != 0) {
      Value* low = lookup(table, slice(indices, 0, lanes / 2), lanes / 2);
      return concat(low, lookup(table, slice(indices, lanes / 2, lanes / 2), lanes / 2));
    }
    if (lanes == 1) return ir_.CreateExtractElement(table, indices);
    Value* found = llvm::Constant::getNullValue(indices->getType());
    for (int entry = 0; entry < 16; ++entry) {
      Value* matches = ir_.CreateICmpEQ(indices, llvm::ConstantInt::get(indices->getType(), entry));
      found = ir_.CreateSelect(matches, ir_.CreateVectorSplat(lanes, ir_.CreateExtractElement(table, entry)), found);
    }
    return found;
  }

  Value* access(const Instruction& instruction) {
    Value* a = operand(instruction, 0);
    llvm::Type* type = type_of(instruction.type);
    if (instruction.op == Op::read) return ir_.CreateLoad(type, a);
    if (instruction.op == Op::write) return ir_.CreateStore(operand(instruction, 1), a);
    if (instruction.op == Op::variable) {
      llvm::BasicBlock& entry = function_.getEntryBlock();
      Value* place = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
      ir_.CreateStore(a, place);
      return place;
    }

    const Element element = program_.buffers[instruction.immediate].element;
    const llvm::Align alignment(size_of(element));
    const kernel::Type index = operand_type(instruction, 0);
    Value* offset = ir_.CreateIntCast(a, type_of({Element::i64, index.lanes}), is_signed(index.element));
    Value* address = ir_.CreateGEP(type_of({element}), function_.getArg(instruction.immediate), offset);
    if (instruction.op == Op::store) return ir_.CreateAlignedStore(operand(instruction, 1), address, alignment);
    if (instruction.op == Op::prefetch) {
      return ir_.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                                 {address, ir_.getInt32(0), ir_.getInt32(3), ir_.getInt32(1)});
    }
    if (index.lanes > 1) return ir_.CreateMaskedGather(type, address, alignment);
    return ir_.CreateAlignedLoad(type, address, alignment);
  }

  void control(const Instruction& instruction) {
    const Op op = instruction.op;
    llvm::BasicBlock* next = op == Op::when || op == Op::loop || op == Op::exit_unless ? new_block("body") : nullptr;
    if (op == Op::when || op == Op::loop) regions_.push_back({op == Op::loop ? next : nullptr, new_block("after")});
    Region& region = regions_.back();
    if (op == Op::loop) {
      ir_.CreateBr(next);
    } else if (op == Op::when || op == Op::exit_unless) {
      llvm::MDNode* odds =
          instruction.immediate != 0 ? llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights() : nullptr;
      ir_.CreateCondBr(operand(instruction, 0), next, region.after, odds);
    } else if (op == Op::otherwise) {
      next = std::exchange(region.after, new_block("after"));
      ir_.CreateBr(region.after);
    } else {
      ir_.CreateBr(region.head != nullptr ? region.head : region.after);
      next = region.after;
      regions_.pop_back();
    }
    ir_.SetInsertPoint(next);
  }

  static std::vector<int> run_of(int first, int count) {
    std::vector<int> run(count);
    std::iota(run.begin(), run.end(), first);
    return run;
  }

  llvm::BasicBlock* new_block(const char* name) { return llvm::BasicBlock::Create(ir_.getContext(), name, &function_); }

  llvm::Type* type_of(kernel::Type type) {
    llvm::Type* element = ir_.getIntNTy(type.element == Element::boolean ? 1 : 8 * size_of(type.element));
    if (is_float(type.element)) element = type.element == Element::f32 ? ir_.getFloatTy() : ir_.getDoubleTy();
    return type.lanes == 1 ? element : llvm::FixedVectorType::get(element, type.lanes);
  }

  Value* operand(const Instruction& instruction, int position) const {
    const kernel::ValueId id = instruction.operands[position];
    return id == kernel::no_value ? nullptr : values_[id];
  }

  kernel::Type operand_type(const Instruction& instruction, int position) const {
    return program_.instructions[instruction.operands[position]].type;
  }

  const kernel::Program& program_;
  llvm::Function& function_;
  const llvm::TargetMachine& machine_;
  llvm::IRBuilder<> ir_;
  std::vector<Value*> values_;
  std::vector<Region> regions_;
};

}  // namespace

llvm::Function* translate(const kernel::Program& program, llvm::Module& module, const llvm::TargetMachine& machine) {
  llvm::LLVMContext& context = module.getContext();
  const std::vector<llvm::Type*> pointers(program.buffers.size(), llvm::PointerType::getUnqual(context));
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), pointers, false);
  auto* function = llvm::Function::Create(type, llvm::Function::InternalLinkage, program.name + ".body", module);
  function->setDoesNotThrow();
  for (llvm::Argument& buffer : function->args()) {
    buffer.addAttr(llvm::Attribute::NoAlias);
    buffer.setName(program.buffers[buffer.getArgNo()].name);
  }
  Translator(program, *function, machine).run();
  return function;
}

}  // namespace nnp::codegen
