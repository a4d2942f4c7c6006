#pragma once

#include <memory>

#include "compiler/model/network.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/cases.h"
#include "runtime/methods/learning/learner.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// cd, pcd and two_phase on any connectivity, with both phases run by the sampler. The rule's chains must be given.
std::unique_ptr<Estimator> make_chain_estimator(const model::Network& network, Cases cases, const LearningRule& rule,
                                                const Context& context);

// The highest rate that the spread of the higher terms' products keeps stable.
double stable_rate_of_higher_terms(const model::Network& network, const Array& data, const RowWeights& weights);

}  // namespace nnp::learning
