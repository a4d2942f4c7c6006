#pragma once

#include <cstddef>
#include <vector>

#include "compiler/kernel/ir.h"
#include "runtime/execute/interpreter/operations.h"

namespace nnp::interpreter {

// A kernel, decoded once into steps. The program must outlive it.
class Interpreter {
 public:
  explicit Interpreter(const kernel::Program& program);

  // What a caller's registers start as. They may be kept from one run to the next.
  const std::vector<std::byte>& initial_registers() const { return registers_; }

  // An access outside a buffer's count of elements throws std::logic_error.
  void run(std::byte* registers, void* const* buffers, const std::size_t* buffer_counts) const;

 private:
  void decode(kernel::ValueId id);
  void decode_control(const kernel::Instruction& instruction);
  std::uint32_t allocate(kernel::Type type);
  void add_copy(std::size_t to, std::size_t from, std::size_t bytes);

  struct Region {
    std::size_t first_step;
    bool loops;
    std::vector<std::size_t> jumps_to_end;
  };

  const kernel::Program* program_;
  std::vector<Step> steps_;
  std::vector<std::byte> registers_;
  std::vector<std::uint32_t> offsets_;  // of each value among the registers
  std::vector<Region> open_regions_;
};

}  // namespace nnp::interpreter
