#pragma once

#include "runtime/engine/chain_batch.h"

namespace nnp::optimise {

// Runs a schedule on any symmetric network, with a penalty for each broken `require` that its moves cannot keep.
// While fewer than half of the first chains end feasible, they are run again with the broken ones' penalties raised.
// A run that samples is then held to `penalties_to_mix`. For `hurries`, see RunInputs.
engine::Draws run_chains(const model::Analysis& analysis, const model::Schedule& schedule, std::size_t chains,
                         std::uint64_t seed, engine::Starts starts, const Context& context, bool hurries = false);

// The penalties that such a run from random states ends up with, for each constraint.
std::vector<double> settled_penalties(const model::Analysis& analysis, const model::Schedule& schedule,
                                      std::size_t chains, std::uint64_t seed, const Context& context);

}  // namespace nnp::optimise
