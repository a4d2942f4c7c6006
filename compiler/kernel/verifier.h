#pragma once

#include "compiler/kernel/ir.h"

namespace nnp::kernel {

// Checks types, regions and scopes. A fault is nnp's own, so it throws std::logic_error, with the
// instructions that lead up to it.
void verify(const Program& program);

}  // namespace nnp::kernel
