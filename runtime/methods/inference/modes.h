#pragma once

#include "runtime/methods/inference/chains.h"

// Finding the modes that chains from random states would miss.
namespace nnp::inference {

// Random states all lie in the widest basin, so chains from them can agree and still miss a deeper one. A quarter of
// the chains therefore start with all units alike, and a quarter as far as can be from where another has settled.
// Low penalties would let them all slide into one mode, so the penalties are tuned first, to that feasible share.
void disperse(GibbsChains& chains, double feasible_share = 0.5);

// The units that weigh several times the average in some `require`, as y does in sum(x) <= 100 * y. No one trade makes
// up for a change in such a gate, so chains seldom cross it. Those that are clamped are left out.
std::vector<model::Unit> gates_of(const TargetDistribution& target);

}  // namespace nnp::inference
