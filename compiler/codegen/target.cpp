#include "compiler/codegen/target.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <mutex>
#include <stdexcept>

#include "compiler/codegen/translate.h"
#include "compiler/diagnostics/error.h"

namespace nnp::codegen {
namespace {

// Kernels arrive vectorised and unrolled, so most of LLVM's usual pipeline would only cost time.
constexpr const char* passes =
    "function(sroa,early-cse,simplifycfg,loop-mssa(loop-rotate,licm),instcombine<no-verify-fixpoint>,adce,simplifycfg)";

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeX86AsmParser();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
}

// LLVM ends the process on most other formats, and sizes in the header assume 64-bit pointers.
bool has_usual_objects(const llvm::Triple& triple) {
  if (triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32) return false;
  return triple.isOSBinFormatELF() || triple.isOSBinFormatMachO() ||
         (triple.isOSBinFormatCOFF() && triple.isOSWindows());
}

bool is_cpu_of(const llvm::Target& target, const llvm::Triple& triple, const std::string& cpu) {
  const auto describe = [&](const std::string& name) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(target.createMCSubtargetInfo(triple, name, ""));
  };
  // LLVM's list for x86_64 has the 32-bit processors too.
  return describe("")->isCPUStringValid(cpu) && (!triple.isX86() || describe(cpu)->checkFeatures("+64bit"));
}

void optimise(llvm::Module& module, llvm::TargetMachine& target) {
  // Through the C interface, as the C++ one takes ten seconds to compile.
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(wrap(&module), passes, reinterpret_cast<LLVMTargetMachineRef>(&target), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw std::logic_error(toString(llvm::unwrap(error)));
}

}  // namespace

std::string structure_digest(const kernel::Program& program) {
  std::vector<std::uint64_t> words{program.buffers.size()};
  words.reserve(1 + program.buffers.size() + 3 * program.instructions.size());
  for (const kernel::BufferInfo& buffer : program.buffers) words.push_back(static_cast<std::uint64_t>(buffer.element));
  for (const auto& [op, type, operands, immediate] : program.instructions) {
    const std::uint64_t kind =
        (static_cast<std::uint64_t>(op) << 8 | static_cast<std::uint64_t>(type.element)) << 16 | type.lanes;
    words.insert(words.end(), {kind << 32 | operands[0], std::uint64_t{operands[1]} << 32 | operands[2], immediate});
  }
  const llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits({reinterpret_cast<const std::uint8_t*>(words.data()), 8 * words.size()});
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

Target::Target(const std::string& triple_name, const std::string& cpu) {
  static std::once_flag registered;
  std::call_once(registered, register_targets);

  const llvm::Triple host(llvm::sys::getProcessTriple());
  const llvm::Triple triple = triple_name.empty() ? host : llvm::Triple(llvm::Triple::normalize(triple_name));
  std::string ignored;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, ignored);
  if (target == nullptr || !triple.isArch64Bit() || !triple.isLittleEndian()) {
    fail("nnp makes code for x86_64 and aarch64, not for `{}`", triple_name);
  }
  if (!has_usual_objects(triple))
    fail("nnp makes 64-bit ELF, Mach-O and Windows code, and `{}` is none of them", triple_name);

  llvm::SubtargetFeatures features;
  if (cpu == "native") {
    if (triple.getArch() != host.getArch()) fail("the cpu `native` is this machine's, which is not `{}`", triple_name);
    for (const auto& feature : llvm::sys::getHostCPUFeatures()) features.AddFeature(feature.first(), feature.second);
  } else if (!is_cpu_of(*target, triple, cpu)) {
    fail("`{}` is not a cpu of {}", cpu, triple.getArchName().str());
  }
  machine_.reset(target->createTargetMachine(triple, cpu == "native" ? llvm::sys::getHostCPUName() : cpu,
                                             features.getString(), {}, llvm::Reloc::PIC_));
}

Target::~Target() = default;

std::string Target::identity() const {
  return text("{} {} {} {} {}", NNP_CODEGEN_DIGEST, LLVM_VERSION_STRING, machine_->getTargetTriple().str(),
              machine_->getTargetCPU().str(), machine_->getTargetFeatureString().str());
}

std::string Target::compile(std::span<const NamedProgram> programs, Output output) const {
  llvm::LLVMContext context;
  context.setDiscardValueNames(output != Output::llvm_ir);
  llvm::Module module(programs.front().program->name, context);
  for (const auto& [program, symbol] : programs) {
    llvm::Function* body = translate(*program, module, *machine_);
    llvm::IRBuilder<> ir(context);
    auto* type = llvm::FunctionType::get(ir.getVoidTy(), {ir.getPtrTy()}, false);
    auto* entry = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
    entry->setDoesNotThrow();
    ir.SetInsertPoint(llvm::BasicBlock::Create(context, "", entry));
    std::vector<llvm::Value*> buffers(program->buffers.size());
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      buffers[index] = ir.CreateLoad(ir.getPtrTy(), ir.CreateConstGEP1_64(ir.getPtrTy(), entry->getArg(0), index));
    }
    ir.CreateCall(body, buffers);
    ir.CreateRetVoid();
  }
  return emit(module, output);
}

bool Target::is_any_x86() const { return machine_->getTargetTriple().isX86() && machine_->getTargetCPU() == "generic"; }

void Target::assign_to(llvm::Function& function) const {
  function.addFnAttr("target-cpu", machine_->getTargetCPU());
  function.addFnAttr("target-features", machine_->getTargetFeatureString());
}

std::string Target::emit(llvm::Module& module, Output output) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() && !function.hasFnAttribute("target-cpu")) assign_to(function);
  }
  optimise(module, *machine_);

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (output == Output::llvm_ir) {
    module.print(stream, nullptr);
  } else {
    llvm::legacy::PassManager backend;
    const auto kind =
        output == Output::object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    machine_->addPassesToEmitFile(backend, stream, nullptr, kind);
    backend.run(module);
  }
  return std::string(bytes);
}

}  // namespace nnp::codegen
