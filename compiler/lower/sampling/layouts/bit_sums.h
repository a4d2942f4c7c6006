#pragma once

#include "compiler/lower/sampling/layouts/bit_planes.h"
#include "compiler/lower/scoring/expression_code.h"

namespace nnp::lower {

// Sums a run of terms for all the chains of a plane at once, and gives i16 for each of the first `parts`. The factors
// are all spins, or all binary.
void sum_in_planes(const ExpressionCode::Run& run, bool are_spins, const std::function<Value(Value row)>& plane_of,
                   Value parts, const ExpressionCode::Take& take);

}  // namespace nnp::lower
