#pragma once

#include "runtime/methods/inference/chains.h"

// Chains pass through states that break requirements, at a penalty. Among the feasible states that changes no ratio of
// probabilities, so a chain that is watched only while it is feasible follows the network's distribution exactly.
namespace nnp::inference {

// Whether some `require` can be broken.
bool has_requirements(const model::Analysis& analysis);

// For each constraint. They are low, so that chains still move freely.
std::vector<double> first_penalties(const TargetDistribution& target);

// Raises the penalties of the requirements that are broken, a little at a time, until at least that share of the
// states is feasible under each clamp and at each temperature. It fails if it finds none.
void tune_penalties(Chains& chains, double wanted_share = 0.5);

// As Chains::record, but of feasible states only. They are at least `every` sweeps apart.
Records record_feasible(Chains& chains, std::size_t records, std::uint64_t every);

}  // namespace nnp::inference
