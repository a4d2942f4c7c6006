#pragma once

#include <optional>

#include "runtime/base/array.h"

namespace nnp {

// No axis means all the elements, in row-major order.
using Axis = std::optional<std::size_t>;

// `?` passes on, except that one true element settles `any` and one false element settles `all`.
enum class Reduction { sum, mean, product, min, max, any, all };

// The result lacks the axis, and without one is a single element.
Array reduce(Reduction reduction, const Array& array, Axis axis = {});

// A lane is a run of elements along the axis. The functions below get a copy of each, which they may change.

// Gives one number for each lane.
Array reduce_lanes(const Array& array, Axis axis, const std::function<double(std::span<double>)>& function);
// Replaces each lane by what the function leaves in it.
Array transform_lanes(const Array& array, Axis axis, const std::function<void(std::span<double>)>& function);

}  // namespace nnp
