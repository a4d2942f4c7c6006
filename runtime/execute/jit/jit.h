#pragma once

#include <string>

#include "compiler/kernel/ir.h"

namespace nnp::jit {

using Entry = void (*)(void* const* buffers);

// Compiles for this machine, or loads from the cache on disk. The code lives as long as the process, so each
// structure is asked for once. Both functions are safe from any thread.
Entry compile(const kernel::Program& program);
bool is_cached(const kernel::Program& program);

}  // namespace nnp::jit
