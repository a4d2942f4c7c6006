#pragma once

#include "runtime/engine/sampler.h"

namespace nnp::optimise {

// Runs a schedule on any symmetric network. A pairwise one goes to engine::Sampler. Otherwise each update sees the
// whole energy as written, with no helper units, plus a penalty for each broken `require` that its moves cannot keep.
// While fewer than half of the first chains end feasible, they are run again with the broken ones' penalties raised.
engine::Draws run_chains(const model::Network& network, const model::Schedule& schedule, std::size_t chains,
                         const engine::RunInputs& inputs, const Context& context);

}  // namespace nnp::optimise
