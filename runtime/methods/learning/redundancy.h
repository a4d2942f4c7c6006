#pragma once

#include <cstddef>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::learning {

// For each of [rows, columns], how many rows differ from it in at most so many columns, counting itself. A `?` is a
// value like any other.
std::vector<double> neighbour_counts(const Array& rows, std::size_t most_differences, const Context& context);

}  // namespace nnp::learning
