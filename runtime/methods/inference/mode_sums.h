#pragma once

#include <cstdint>
#include <optional>

#include "runtime/methods/inference/ais.h"
#include "runtime/methods/inference/mixture.h"

// Z as a sum over modes, without the offset. Each state is divided among the components of a mixture, so nothing counts
// twice however the modes overlap.
namespace nnp::inference {

// Anneals from each component to its own part of the network, which crosses no barrier. Constraints allow only draws
// from the components themselves. It gives nothing where the result is rough, unless set steps made it so.
std::optional<AisEstimate> sum_over_modes(const TargetDistribution& target, const Mixture& mixture,
                                          const AisSettings& settings);

// From a few draws of each component. Log Z is very unlikely to be lower.
double least_log_partition(const Mixture& mixture, std::uint64_t seed);

}  // namespace nnp::inference
