#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "compiler/kernel/ir.h"
#include "runtime/base/context.h"

namespace nnp {

// A kernel, ready to run on the back end that the context asks for. Under `auto` it is interpreted until it
// has taken about as long as compiling would, and compiled from the next call on. Copies share the code,
// and threads may share a copy.
class Executable {
 public:
  // `expected_instructions` is a rough count of those that all the calls will execute. When it is clearly
  // large, `auto` compiles at once.
  Executable(kernel::Program program, const Context& context, double expected_instructions = 0);

  const kernel::Program& program() const;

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

  void call();

 private:
  struct Memory;
  Executable executable_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace nnp
