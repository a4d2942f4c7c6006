#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/kernel/ir.h"
#include "runtime/base/context.h"

namespace nnp {

// A kernel, ready to run on the back end that the context asks for. Under `auto` it is interpreted until it
// has taken about as long as compiling would, and compiled from the next call on, unless it was
// compiled along with nnp. Copies share the code,
// and threads may share a copy.
class Executable {
 public:
  // `expected_instructions` is a rough count of those that all the calls will execute. When it is clearly
  // large, `auto` compiles at once.
  Executable(kernel::Program program, const Context& context, double expected_instructions = 0);

  const kernel::Program& program() const;
  bool is_prebuilt() const;

 private:
  friend class Instance;
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// An executable with scratch memory and arguments of its own, for one thread at a time.
class Instance {
 public:
  explicit Instance(Executable executable);
  ~Instance();
  Instance(Instance&&) noexcept;
  Instance& operator=(Instance&&) noexcept;

  // The memory must outlive the calls. The interpreter checks every access against its size.
  template <typename T>
  void bind(std::string_view argument, std::span<T> memory) {
    bind_bytes(argument, kernel::element_of<std::remove_const_t<T>>(), memory.data(), memory.size());
  }
  void bind_bytes(std::string_view argument, kernel::Element element, const void* memory, std::size_t count);

  // By a table of the same element and size.
  void replace_table(std::uint32_t buffer, const kernel::BufferInfo& table);

  template <typename T>
  std::span<T> scratch(std::string_view name) const {
    const std::span<std::byte> bytes = scratch_bytes(name, kernel::element_of<T>());
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  void call();

 private:
  struct Memory;

  std::size_t find(std::string_view name, kernel::Storage storage, kernel::Element element) const;
  std::span<std::byte> scratch_bytes(std::string_view name, kernel::Element element) const;

  Executable executable_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace nnp
