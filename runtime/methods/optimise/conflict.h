#pragma once

#include "runtime/methods/optimise/pace.h"

namespace nnp::optimise {

// For a network that is known to have no feasible state: a few requirements that already allow none, by their indices.
// The first `given` constraints always count, and are not listed. Given the time, none of the few can be left out.
std::vector<std::size_t> find_conflict(const model::Network& network, std::size_t given,
                                       std::optional<Clock::time_point> deadline);

}  // namespace nnp::optimise
