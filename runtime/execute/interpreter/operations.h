#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "compiler/kernel/ir.h"

namespace nnp::interpreter {

// What a running kernel can reach.
struct Frame {
  std::byte* registers = nullptr;
  void* const* buffers = nullptr;
  const std::size_t* buffer_counts = nullptr;
  const kernel::Program* program = nullptr;
};

// An instruction with its types resolved to a handler, and its values to offsets among the registers.
struct Step {
  // Gives the step to run next.
  using Handler = const Step* (*)(const Step&, const Frame&);

  Handler handler = nullptr;
  std::uint32_t result = 0;
  std::array<std::uint32_t, 3> operands{};
  std::uint32_t count = 0;  // of lanes; of bytes for a copy
  std::int32_t target = 0;  // a buffer, or the distance of a jump
};

// For the operations that work lane by lane. `operand` is the element of the last operand.
Step::Handler lane_handler(kernel::Op op, kernel::Element result, kernel::Element operand);
// For loads, gathers and stores.
Step::Handler memory_handler(kernel::Op op, kernel::Element element, kernel::Element index);

const Step* copy_bytes(const Step& step, const Frame& frame);
const Step* jump(const Step& step, const Frame& frame);
const Step* jump_unless(const Step& step, const Frame& frame);

}  // namespace nnp::interpreter
