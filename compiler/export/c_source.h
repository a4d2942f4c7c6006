#pragma once

#include <span>
#include <string>

#include "compiler/export/interface.h"

namespace nnp::exporter {

// The routines as freestanding C99, with names that start with `prefix`.
std::string write_c(std::span<const Routine> routines, const std::string& prefix);

// The same as CUDA C++, in which a routine with a Launch runs that on the GPU.
std::string write_cuda(std::span<const Routine> routines, const std::string& prefix);

}  // namespace nnp::exporter
