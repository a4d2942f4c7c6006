#pragma once

#include "compiler/kernel/builder.h"

namespace nnp::kernel {

// The seed of the index-th part of a job, as nnp::derive_seed gives it. All are u64.
Value derive_seed(Value seed, Value index);

}  // namespace nnp::kernel
