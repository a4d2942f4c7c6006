#include "compiler/codegen/exports.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/Program.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "compiler/codegen/avx2_test.h"
#include "compiler/codegen/translate.h"
#include "compiler/diagnostics/error.h"

namespace nnp::codegen {
namespace {

using kernel::BufferInfo;
using kernel::Storage;

constexpr std::size_t cache_line = 64;

// An empty buffer has an address of its own too.
std::size_t whole_lines(const BufferInfo& buffer) {
  return llvm::alignTo(std::max<std::size_t>(buffer.count, 1) * size_of(buffer.element), cache_line);
}

class Exporter {
 public:
  Exporter(llvm::Module& module, const Target& machine) : module_(module), machine_(machine), ir_(module.getContext()) {
    if (machine.is_any_x86()) with_avx2_.emplace(machine.target().getTargetTriple().str(), "x86-64-v3");
  }

  void add(const Export& exported) {
    llvm::Function* body = translate(exported.program, module_, machine_.target());
    llvm::Function* entry = declare(exported);
    ir_.SetInsertPoint(llvm::BasicBlock::Create(ir_.getContext(), "", entry));
    std::map<std::string, llvm::Value*> arguments = receive(exported, *entry);
    llvm::Type* result_type = entry->getReturnType();
    if (!result_type->isVoidTy()) arguments["result"] = ir_.CreateAlloca(result_type);
    llvm::Value* workspace = nullptr;
    if (const std::size_t bytes = workspace_bytes(exported.program); bytes > 0) {
      workspace = exported.scratch_is_on_stack ? ir_.CreateAlloca(ir_.getInt8Ty(), ir_.getInt64(bytes))
                                               : static_cast<llvm::Value*>(entry->arg_end() - 1);
      workspace = align(workspace);
    }

    std::vector<llvm::Value*> buffers;
    const std::vector<std::size_t> offsets = workspace_offsets(exported.program);
    for (const BufferInfo& buffer : exported.program.buffers) {
      if (buffer.storage == Storage::scratch) {
        buffers.push_back(ir_.CreatePtrAdd(workspace, ir_.getInt64(offsets[buffers.size()])));
      } else {
        buffers.push_back(buffer.storage == Storage::table ? constant(buffer) : arguments.at(buffer.name));
      }
    }
    ir_.CreateCall(best_of(body, exported.program), buffers);
    ir_.CreateRet(result_type->isVoidTy() ? nullptr : ir_.CreateLoad(result_type, arguments["result"]));
  }

 private:
  llvm::FunctionCallee best_of(llvm::Function* plain, const kernel::Program& program) {
    const auto is_wide = [](const kernel::Instruction& each) { return each.type.bytes() > 16; };
    if (!machine_.is_any_x86() || std::ranges::none_of(program.instructions, is_wide)) return plain;
    llvm::Function* wide = translate(program, module_, with_avx2_->target());
    with_avx2_->assign_to(*wide);
    return {plain->getFunctionType(), ir_.CreateSelect(ir_.CreateCall(avx2_test(module_)), wide, plain)};
  }

  llvm::Function* declare(const Export& exported) {
    const auto type_of_argument = [&](const std::string& name) {
      for (const BufferInfo& buffer : exported.program.buffers) {
        if (buffer.storage == Storage::argument && buffer.name == name) return type_of(buffer.element);
      }
      return ir_.getVoidTy();
    };
    std::vector<llvm::Type*> types;
    types.reserve(exported.parameters.size() + 1);
    for (const auto& [name, passing] : exported.parameters) {
      types.push_back(passing == Passing::value ? type_of_argument(name) : ir_.getPtrTy());
    }
    if (workspace_bytes(exported.program) > 0 && !exported.scratch_is_on_stack) types.push_back(ir_.getPtrTy());
    auto* entry = llvm::Function::Create(llvm::FunctionType::get(type_of_argument("result"), types, false),
                                         llvm::Function::ExternalLinkage, exported.symbol, module_);
    entry->setDoesNotThrow();
    return entry;
  }

  std::map<std::string, llvm::Value*> receive(const Export& exported, llvm::Function& entry) {
    std::map<std::string, llvm::Value*> arguments;
    llvm::Argument* given = entry.arg_begin();
    for (const auto& [name, passing] : exported.parameters) {
      given->setName(name);
      arguments[name] = passing == Passing::value ? on_stack(given) : given;
      if (passing == Passing::optional_pointer) {
        arguments[name + "_given"] = on_stack(ir_.CreateZExt(ir_.CreateIsNotNull(given), ir_.getInt8Ty()));
      }
      ++given;
    }
    return arguments;
  }

  llvm::Value* on_stack(llvm::Value* value) {
    llvm::Value* place = ir_.CreateAlloca(value->getType());
    ir_.CreateStore(value, place);
    return place;
  }

  llvm::Value* align(llvm::Value* workspace) {
    workspace->setName("workspace");
    llvm::Value* address = ir_.CreatePtrToInt(workspace, ir_.getInt64Ty());
    return ir_.CreatePtrAdd(workspace, ir_.CreateAnd(ir_.CreateNeg(address), cache_line - 1));
  }

  // LLVM keeps one copy of equal constants, so equal tables are stored once.
  llvm::Value* constant(const BufferInfo& table) {
    llvm::Constant* contents = llvm::ConstantDataArray::getRaw(table.bytes(), table.count, type_of(table.element));
    llvm::GlobalVariable*& global = tables_[contents];
    if (global == nullptr) {
      global = new llvm::GlobalVariable(module_, contents->getType(), true, llvm::GlobalValue::PrivateLinkage, contents,
                                        "table." + table.name);
      global->setAlignment(llvm::Align(cache_line));
    }
    return global;
  }

  llvm::Type* type_of(kernel::Element element) {
    if (!is_float(element)) return ir_.getIntNTy(8 * size_of(element));
    return element == kernel::Element::f32 ? ir_.getFloatTy() : ir_.getDoubleTy();
  }

  llvm::Module& module_;
  const Target& machine_;
  std::optional<Target> with_avx2_;
  llvm::IRBuilder<> ir_;
  std::map<llvm::Constant*, llvm::GlobalVariable*> tables_;
};

class TemporaryFile {
 public:
  explicit TemporaryFile(const char* extension, const std::string& contents = "") {
    int descriptor = -1;
    check(llvm::sys::fs::createTemporaryFile("nnp", extension, descriptor, path_));
    remover_.setFile(path_);
    llvm::raw_fd_ostream stream(descriptor, true);
    stream << contents;
    stream.close();
    const std::error_code error = stream.error();
    stream.clear_error();
    check(error);
  }

  llvm::StringRef path() const { return path_; }

  std::string read() const {
    const auto contents = llvm::MemoryBuffer::getFile(path_);
    check(contents.getError());
    return (*contents)->getBuffer().str();
  }

 private:
  static void check(std::error_code error) {
    if (error) fail("cannot use a temporary file for the linker: {}", error.message());
  }

  llvm::SmallString<128> path_;
  llvm::FileRemover remover_;
};

}  // namespace

std::size_t workspace_bytes(const kernel::Program& program) {
  const std::size_t bytes = workspace_offsets(program).back();
  // The extra line leaves room to align it.
  return bytes == 0 ? 0 : bytes + cache_line;
}

std::vector<std::size_t> workspace_offsets(const kernel::Program& program) {
  std::vector<std::size_t> offsets{0};
  for (const BufferInfo& buffer : program.buffers)
    offsets.push_back(offsets.back() + (buffer.storage == Storage::scratch ? whole_lines(buffer) : 0));
  return offsets;
}

std::string compile_exports(const Target& machine, const std::string& name, std::span<const Export> exports,
                            Output output) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(output != Output::llvm_ir);
  llvm::Module module(name, context);
  Exporter exporter(module, machine);
  for (const Export& exported : exports) exporter.add(exported);
  return machine.emit(module, output);
}

std::string make_archive(const std::string& member_name, const std::string& object) {
  const llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, member_name));
  auto archive = llvm::writeArchiveToBuffer(member, llvm::SymtabWritingMode::NormalSymtab,
                                            member.detectKindFromObject(), /*Deterministic=*/true, /*Thin=*/false);
  if (!archive) throw std::logic_error(toString(archive.takeError()));
  return (*archive)->getBuffer().str();
}

std::string link_shared(const std::string& linker, const std::string& soname, const std::string& object) {
  const auto program = llvm::sys::findProgramByName(linker);
  if (!program || !llvm::sys::fs::can_execute(*program)) {
    throw Error(text("a shared library needs a linker, and `{}` is not found", linker))
        .with_note("`--linker` names another; a .o or a .a file needs none");
  }
  const TemporaryFile input("o", object);
  const TemporaryFile output("so");
  const TemporaryFile messages("txt");
  const int status = llvm::sys::ExecuteAndWait(
      *program, {linker, "-shared", "-z", "defs", "-soname", soname, "-o", output.path(), input.path()}, std::nullopt,
      {std::nullopt, messages.path(), messages.path()});
  if (status != 0) {
    throw Error(text("the linker `{}` failed: {}", linker, llvm::StringRef(messages.read()).trim().str()))
        .with_note("code for another target needs its own linker, such as `--linker ld.lld`");
  }
  return output.read();
}

}  // namespace nnp::codegen
