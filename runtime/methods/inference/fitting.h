#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/methods/inference/sightings.h"

namespace nnp::inference {

// Fits a mixture to longer runs of these chains from each of the modes, and weighs its components. Modes that
// overlap become one, and those that the chains soon leave are dropped.
std::vector<Mixture::Component> fit_to_modes(const std::shared_ptr<const Marginal>& marginal, GibbsChains& chains,
                                             std::span<const Sighting> modes, Random& random);

}  // namespace nnp::inference
