#pragma once

#include "runtime/methods/optimise/run_chains.h"

namespace nnp::optimise {

// run_chains for networks with the same units, with the draws of one after those of another. They share the starts,
// unless `start` has a row for each row of the draws.
engine::Draws run_batch(const std::vector<const model::Analysis*>& batch, const model::Schedule& schedule,
                        std::size_t chains, std::uint64_t seed, engine::Starts starts, const Context& context);

}  // namespace nnp::optimise
