#include "runtime/device/driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/diagnostics/error.h"

namespace nnp::device {
namespace {

class DrivenFleet final : public Fleet {
 public:
  DrivenFleet(Driver& driver, std::shared_ptr<const kernel::Program> program, source::GpuKernel kernel,
              Driver::Compiled compiled, std::size_t instances)
      : Fleet(std::move(program)),
        driver_(driver),
        kernel_(std::move(kernel)),
        compiled_(std::move(compiled)),
        tables_(driver.allocate(kernel_.table_bytes)),
        scratch_(driver.allocate(kernel_.scratch_bytes(instances))) {
    for (std::uint32_t id = 0; id < program_->buffers.size(); ++id) {
      if (program_->buffers[id].storage == kernel::Storage::table) replace_table(id, program_->buffers[id]);
    }
  }

  void replace_table(std::uint32_t buffer, const kernel::BufferInfo& table) override {
    driver_.write(tables_, std::as_bytes(std::span<const char>(table.bytes())), kernel_.offsets[buffer]);
  }

  void call(std::size_t instances) override {
    if (instances == 0) return;
    std::vector memories{tables_, scratch_};
    // An argument that this call does not reach may be left unbound.
    for (const std::uint32_t id : kernel_.arguments) memories.push_back(bound_[id].handle ? bound_[id] : scratch_);
    const std::size_t threads = std::min<std::size_t>(kernel_.threads, compiled_.most_threads);
    driver_.launch(compiled_, kernel_.groups(instances, threads), threads, static_cast<std::int64_t>(instances),
                   memories);
  }

 private:
  Driver& driver_;
  source::GpuKernel kernel_;
  Driver::Compiled compiled_;
  Memory tables_;
  Memory scratch_;
};

}  // namespace

void Fleet::bind(std::string_view argument, const Memory& memory) {
  const auto found = std::ranges::find_if(program_->buffers, [&](const kernel::BufferInfo& buffer) {
    return buffer.storage == kernel::Storage::argument && buffer.name == argument;
  });
  if (found == program_->buffers.end()) throw std::logic_error(text("kernel {}: no @{}", program_->name, argument));
  bound_[found - program_->buffers.begin()] = memory;
}

std::unique_ptr<Fleet> Driver::make_fleet(std::shared_ptr<const kernel::Program> program, std::size_t instances) {
  source::GpuKernel kernel =
      source::print_gpu_kernel(*program, kernel_name, std::min(description.local_bytes, source::usual_local_bytes));
  if (kernel.table_bytes + kernel.scratch_bytes(instances) > description.memory_bytes)
    refuse_memory(kernel.table_bytes + kernel.scratch_bytes(instances));
  const std::scoped_lock lock(mutex_);
  Compiled& compiled = compiled_[kernel.text];
  if (!compiled.handle) compiled = compile(prelude(description.dialect) + kernel.text);
  return std::make_unique<DrivenFleet>(*this, std::move(program), std::move(kernel), compiled, instances);
}

void Driver::refuse_memory(std::size_t bytes) const {
  throw Error(text("the device `{}` has no room for {} MB more; it has {} MB in all", description.name,
                   (bytes + 999'999) / 1'000'000, description.memory_bytes / 1'000'000))
      .with_note("ask for fewer chains or records at a time, or use the device `cpu`");
}

void Driver::report_fault(const std::string& cause) const {
  throw Error(text("the device `{}` has failed or is lost: {}", description.name, cause))
      .with_note("a new process opens it again, and the device `cpu` needs no driver");
}

void* load_library(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* find_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) fail("the driver is too old, as it lacks {}", name);
  return symbol;
}

}  // namespace nnp::device
