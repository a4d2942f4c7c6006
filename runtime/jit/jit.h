#pragma once

#include <string>

#include "compiler/kernel/ir.h"

namespace nnp::jit {

using Entry = void (*)(void* const* buffers);

// Programs with the same key have the same code.
std::string structure_key(const kernel::Program& program);

// Compiles for this machine. The code lives as long as the process. Safe from any thread.
Entry compile(const kernel::Program& program);

}  // namespace nnp::jit
