#pragma once

#include <cstddef>
#include <cstdint>

namespace nnp::language {

// The usual 8 MB would run out before the limit on recursion is reached.
inline constexpr std::size_t full_stack_bytes = 96 << 20;

// The lowest address that this thread's stack may safely reach.
std::uintptr_t stack_floor();
[[noreturn]] void refuse_depth();

// Throws an Error when this thread's stack is nearly full. The limit on calls is not enough by itself: each
// call may nest its expressions deep, and a program that embeds nnp may give it a small stack.
[[gnu::always_inline]] inline void check_stack(std::uintptr_t floor = stack_floor()) {
  if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < floor) refuse_depth();
}

}  // namespace nnp::language
