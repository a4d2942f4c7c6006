#pragma once

#include "runtime/base/array.h"

namespace nnp {

// Joins one or more arrays along an axis that they have.
Array concatenate(std::span<const Array> parts, std::size_t axis = 0);
// Joins one or more arrays of one shape along a new axis. This is [a, b, c].
Array stack(std::span<const Array> parts, std::size_t axis = 0);

}  // namespace nnp
