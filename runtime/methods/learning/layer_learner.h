#pragma once

#include <memory>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// A learner that uses mean field has this in its memory.
inline constexpr const char* mean_field_mark = "mean_field";

bool runs_in_layers(const LearningRule& rule, const model::Network& network);

// cd and pcd in kernels, where runs_in_layers. The settings' epochs, batch and chains must be given.
std::unique_ptr<Learner> make_layer_learner(model::Network start, Cases cases, const Settings& settings,
                                            const Context& context);

}  // namespace nnp::learning
