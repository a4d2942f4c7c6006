#pragma once

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::hopfield {

inline constexpr std::size_t max_fixed_point_units = 40;
inline constexpr std::size_t max_fixed_points = 1'000'000;

// Every state of binary units and spins that `threshold` leaves as it is: [states, units], counting up.
Array fixed_points(const model::Network& network, const Context& context);

}  // namespace nnp::hopfield
