#pragma once

#include <cstddef>

namespace nnp::language {

// The usual 8 MB would run out before the limit on recursion is reached.
inline constexpr std::size_t full_stack_bytes = 96 << 20;

// Throws an Error when this thread's stack is nearly full. The limit on calls is not enough by itself: each
// call may nest its expressions deep, and a program that embeds nnp may give it a small stack.
void check_stack();

}  // namespace nnp::language
