#pragma once

#include <optional>

#include "runtime/array/elementwise.h"

namespace nnp {

// No axis means all the elements, in row-major order.
using Axis = std::optional<std::size_t>;

// `?` passes on, except that one true element settles `any` and one false element settles `all`.
enum class Reduction { sum, mean, product, min, max, any, all };

// The result lacks the axis, and without one is a single element.
Array reduce(Reduction reduction, const Array& array, Axis axis = {});

// Of one or more numbers, in an order that keeps the rounding of sums small. It takes the operations of `reduce`.
double fold(Operation operation, std::span<const double> values);

// A lane is a run of elements along the axis.

// Gives one number for each lane.
Array reduce_lanes(const Array& array, Axis axis, const std::function<double(std::span<const double>)>& function);
// Replaces each lane by what the function leaves in it.
Array transform_lanes(const Array& array, Axis axis, const std::function<void(std::span<double>)>& function);

}  // namespace nnp
