#pragma once

#include <optional>
#include <vector>

#include "runtime/engine/chain_batch.h"

// A penalty that keeps chains feasible can also wall the feasible states off from each other. Each chain then stays
// where it first became feasible, and the run follows no distribution of the network.
namespace nnp::optimise {

// A run with a penalty for each constraint, and what it gave.
struct PenalisedRun {
  const model::Analysis& analysis;
  const model::Schedule& schedule;
  const engine::ChainProgram& program;
  const engine::RunInputs& inputs;
  const engine::Draws& draws;
  std::size_t chains = 1;  // of the whole run, where the draws are of its first ones
};

struct Unmixed {
  Error error;
};

// If the run samples, and does not search, this tries its updates on chains from scattered starts. It gives nothing if
// they mix, or if they would not mix without the requirements either. It gives lower penalties if those let them mix
// within the schedule while nearly all their states stay feasible. Otherwise it throws Unmixed.
std::optional<std::vector<double>> penalties_to_mix(const PenalisedRun& run);

}  // namespace nnp::optimise
