#pragma once

#include <vector>

#include "compiler/kernel/ir.h"

namespace nnp::prebuild {

// Those by which a binary RBM is trained with the usual settings, and by which inference samples it.
std::vector<kernel::Program> layer_kernels();

}  // namespace nnp::prebuild
