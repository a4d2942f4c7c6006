#pragma once

#include <limits>

namespace nnp::optimise {

inline constexpr double unlimited = std::numeric_limits<double>::infinity();

}  // namespace nnp::optimise
