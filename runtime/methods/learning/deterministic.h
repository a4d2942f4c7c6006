#pragma once

#include <functional>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// Trains by exact_gradient or pseudolikelihood, for at most settings.epochs iterations. `data` is as for `train`,
// with at least one row. `after_iteration` may be empty.
model::Network fit_to_convergence(model::Network start, const Array& data, const Settings& settings,
                                  const Context& context,
                                  const std::function<void(const model::Network&)>& after_iteration);

}  // namespace nnp::learning
