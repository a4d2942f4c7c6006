#pragma once

#include "runtime/methods/optimise/run_chains.h"

namespace nnp::optimise {

// run_chains for networks with the same units, with the draws of one after those of another. They share the starts,
// unless `start` has a row for each row of the draws.
engine::Draws run_batch(const std::vector<const model::Analysis*>& batch, const model::Schedule& schedule,
                        std::size_t chains, std::uint64_t seed, engine::Starts starts, const Context& context);

// run_chains for chains that are no ladders, with only the draws of the `keep` best, and the best first. A chain is as
// good as its best state, and one that is feasible beats any that is not. The chains run in rounds, so memory does not
// grow with their number.
engine::Draws run_keeping(const model::Analysis& analysis, const model::Schedule& schedule, std::size_t chains,
                          std::size_t keep, std::uint64_t seed, const engine::Starts& starts, const Context& context,
                          bool hurries);

}  // namespace nnp::optimise
