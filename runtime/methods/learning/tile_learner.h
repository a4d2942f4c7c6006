#pragma once

#include <memory>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// cd, pcd and two_phase on a dense network, whose weights live in the very tiles that the sampler reads. It is null for
// a network or a schedule that tiles do not suit. The settings' batch and chains must be given.
std::unique_ptr<Learner> make_tile_learner(const model::Network& start, const Array& data, const Settings& settings,
                                           const Context& context);

}  // namespace nnp::learning
