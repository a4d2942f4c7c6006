#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/kernel/ir.h"
#include "runtime/base/context.h"

// Running the programs that are lowered for a GPU. Work is done in the order in which it is asked for, and only a read
// waits for it. A fault of the device is an Error.
namespace nnp::device {

// Copies share the bytes.
struct Memory {
  std::shared_ptr<void> handle;
  std::size_t bytes = 0;
};

// Many instances of one program, each with scratch memory of its own. It is for one thread at a time.
class Fleet {
 public:
  virtual ~Fleet() = default;

  void bind(std::string_view argument, const Memory& memory);
  // By a table of the same element and size.
  virtual void replace_table(std::uint32_t buffer, const kernel::BufferInfo& table) = 0;
  // Calls the first so many.
  virtual void call(std::size_t instances) = 0;

 protected:
  explicit Fleet(std::shared_ptr<const kernel::Program> program)
      : program_(std::move(program)), bound_(program_->buffers.size()) {}

  std::shared_ptr<const kernel::Program> program_;
  std::vector<Memory> bound_;  // for each buffer
};

// Threads may share one.
class Device {
 public:
  virtual ~Device() = default;

  // It is zero at first.
  virtual Memory allocate(std::size_t bytes) = 0;
  virtual void write(const Memory& memory, std::span<const std::byte> bytes, std::size_t offset) = 0;
  virtual void read(const Memory& memory, std::span<std::byte> bytes) = 0;
  virtual std::unique_ptr<Fleet> make_fleet(std::shared_ptr<const kernel::Program> program, std::size_t instances) = 0;

  Memory copy_of(const auto& elements) {
    const auto bytes = std::as_bytes(std::span(elements));
    Memory memory = allocate(bytes.size());
    write(memory, bytes, 0);
    return memory;
  }
  void send(const Memory& memory, const auto& elements) { write(memory, std::as_bytes(std::span(elements)), 0); }
  void fetch(const Memory& memory, auto&& elements) { read(memory, std::as_writable_bytes(std::span(elements))); }
};

// The one that the context asks for, which has passed its check. Under the interpreter's back end it is the
// interpreter, and needs no driver.
std::shared_ptr<Device> open(const Context& context);

// The warning for work that Context::on_cpu was told of.
inline std::string left_on_cpu_text(const std::string& work) {
  return work + " has no GPU layout, so it runs on the CPU";
}

// For `nnp devices`: a line for each device, and for each driver that is missing.
std::string describe_devices();

}  // namespace nnp::device
