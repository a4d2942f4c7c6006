#pragma once

#include "runtime/base/array.h"

namespace nnp {

// The shapes of the results below, for joining lists of other values. They fail where the parts do not fit.
Shape concatenated_shape(std::span<const Shape> parts, std::size_t axis);
Shape stacked_shape(std::span<const Shape> parts, std::size_t axis);

// Joins one or more arrays along an axis that they have.
Array concatenate(std::span<const Array> parts, std::size_t axis = 0);
// Joins one or more arrays of one shape along a new axis. This is [a, b, c].
Array stack(std::span<const Array> parts, std::size_t axis = 0);

}  // namespace nnp
