#pragma once

namespace nnp::script {

// Throws an Error when this thread's stack is nearly full. The limit on calls is not enough by itself: each
// call may nest its expressions deep, and a program that embeds nnp may give it a small stack.
void check_stack();

}  // namespace nnp::script
