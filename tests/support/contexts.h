#pragma once

#include "runtime/base/context.h"

namespace nnp::testing {

inline constexpr Context jit{.backend = Backend::jit};
inline constexpr Context as_gpu{.backend = Backend::interpreter, .device = DeviceKind::gpu};
// Suites that use this are named OnDriver, and ctest runs them apart, with a driver in their environment.
inline constexpr Context opencl{.device = DeviceKind::opencl};

}  // namespace nnp::testing
