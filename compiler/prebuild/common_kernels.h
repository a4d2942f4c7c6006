#pragma once

#include <vector>

#include "compiler/kernel/ir.h"

namespace nnp::prebuild {

// A program of each structure that is worth having ready, as compiling it would take longer than its usual job: the
// kernels of `solve`, and those that anneal or sample a few dozen chains of a network with small whole weights.
std::vector<kernel::Program> common_kernels();

}  // namespace nnp::prebuild
