#pragma once

#include "compiler/lower/sampling/chain_plan.h"
#include "compiler/model/schedule.h"

// The two kernels that `solve` runs. They are described here so that they can be compiled along with nnp.
namespace nnp::lower {

inline model::Update sweep_of(const model::Network& network, model::UpdateRule rule) {
  return {{{0, network.unit_count()}}, rule};
}

// One chain of any network.
inline ChainPlan tracked_search_plan() { return {.search = 0, .layout = "tracked"}; }
inline model::Schedule tracked_search_repertoire(const model::Network& network) {
  return {sweep_of(network, model::UpdateRule::descent), sweep_of(network, model::UpdateRule::gibbs),
          sweep_of(network, model::UpdateRule::metropolis)};
}

// A pairwise network of spins, by `metropolis`. Its one block has as many chains as the weights leave room for.
inline ChainPlan lane_search_plan(double coldest) { return {.chains = 32, .search = coldest, .layout = "bytes"}; }

}  // namespace nnp::lower
