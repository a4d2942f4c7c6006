#pragma once

#include <memory>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/learning/cases.h"
#include "runtime/learning/learner.h"
#include "runtime/learning/settings.h"

namespace nnp::learning {

// cd, pcd and two_phase on any connectivity, with both phases run by the sampler. The rule's chains must be given.
std::unique_ptr<Estimator> make_chain_estimator(const model::Network& network, Cases cases, const Rule& rule,
                                                const Context& context);

}  // namespace nnp::learning
