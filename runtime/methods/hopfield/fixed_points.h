#pragma once

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::hopfield {

inline constexpr std::size_t max_fixed_point_units = 40;
inline constexpr std::size_t max_fixed_points = 1'000'000;

// Every state of binary units and spins that `threshold` leaves as it is: [states, units], counting up.
Array fixed_points(const model::Analysis& analysis, const Context& context);

}  // namespace nnp::hopfield
