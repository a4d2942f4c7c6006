#pragma once

#include "runtime/base/context.h"

namespace nnp::testing {

inline constexpr Context jit{.backend = Backend::jit};

}  // namespace nnp::testing
