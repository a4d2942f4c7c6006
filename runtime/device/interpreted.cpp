// The interpreter as a device. One thread is a team too, and gives the same bits as any other.

#include <algorithm>

#include "runtime/device/driver.h"
#include "runtime/execute/executable.h"

namespace nnp::device {
namespace {

std::byte* bytes_in(const Memory& memory) { return static_cast<std::byte*>(memory.handle.get()); }

class InterpretedFleet final : public Fleet {
 public:
  InterpretedFleet(std::shared_ptr<const kernel::Program> program, std::size_t instances, const Context& context)
      : Fleet(std::move(program)), context_(context) {
    const Executable executable(*program_, context);
    // Without scratch memory nothing lasts from one call to the next.
    keeps_state_ = std::ranges::count(program_->buffers, kernel::Storage::scratch, &kernel::BufferInfo::storage) > 0;
    for (std::size_t left = keeps_state_ ? instances : worker_count(context); left > 0; --left)
      instances_.emplace_back(executable);
  }

  void replace_table(std::uint32_t buffer, const kernel::BufferInfo& table) override {
    for (Instance& instance : instances_) instance.replace_table(buffer, table);
  }

  void call(std::size_t instances) override {
    parallel_for(context_, instances, [&](std::size_t index, std::size_t worker) {
      Instance& instance = instances_[keeps_state_ ? index : worker];
      for (std::size_t id = 0; id < bound_.size(); ++id) {
        const kernel::BufferInfo& buffer = program_->buffers[id];
        if (!bound_[id].handle) continue;
        const std::size_t size = size_of(buffer.element);
        instance.bind_bytes(buffer.name, buffer.element, bytes_in(bound_[id]) + index * buffer.count * size,
                            buffer.count > 0 ? buffer.count : bound_[id].bytes / size);
      }
      instance.call();
    });
  }

 private:
  Context context_;
  bool keeps_state_ = true;
  std::vector<Instance> instances_;
};

class Interpreted final : public Device {
 public:
  explicit Interpreted(const Context& context) : context_(context) { context_.dumps = {}; }

  Memory allocate(std::size_t bytes) override { return {std::make_shared<std::uint64_t[]>(bytes / 8 + 1), bytes}; }
  void write(const Memory& memory, std::span<const std::byte> bytes, std::size_t offset) override {
    std::ranges::copy(bytes, bytes_in(memory) + offset);
  }
  void read(const Memory& memory, std::span<std::byte> bytes) override {
    std::copy_n(bytes_in(memory), bytes.size(), bytes.begin());
  }
  std::unique_ptr<Fleet> make_fleet(std::shared_ptr<const kernel::Program> program, std::size_t instances) override {
    return std::make_unique<InterpretedFleet>(std::move(program), instances, context_);
  }

 private:
  Context context_;
};

}  // namespace

std::shared_ptr<Device> make_interpreted(const Context& context) { return std::make_shared<Interpreted>(context); }

}  // namespace nnp::device
