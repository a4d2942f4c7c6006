#pragma once

#include <cstdint>
#include <span>

#include "runtime/base/random.h"
#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/conditional.h"

// Independent draws from the sums that give the log partition, in memory that does not grow with the number of states.
namespace nnp::inference {

// Costs of exact sums, in multiplications. A quick one takes no longer than chains do on an easy network, and a
// bearable one no longer than they do on a hard one.
inline constexpr double quick_sum = 0x1p26;
inline constexpr double bearable_sum = 0x1p33;

// As Conditional::work, but allowing for how slow a listing is.
double summing_cost(const model::Network& network, const Conditional& conditional);
double summing_cost(const TargetDistribution& target);

// The target's one clamp, or a `?` for every unit.
std::vector<double> clamp_of(const TargetDistribution& target);

// As [rows, units]. The target has at most one clamp, and a finite summing cost.
Array draw_exactly(const TargetDistribution& target, std::size_t rows, std::uint64_t seed);

// Draws, into the state, the free units that are joined to no other free unit. The network is pairwise.
void draw_lone_units(const ScaledNetwork& scaled, const Conditional& conditional, std::span<double> state,
                     Random& random);

}  // namespace nnp::inference
