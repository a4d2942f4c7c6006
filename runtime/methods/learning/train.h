#pragma once

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/methods/learning/loop.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// `data` is [rows, visible units], with values that the caller has checked against the units' domains. It may
// hold `?`, and probabilities for binary units. The result depends on the context only by its device.
Trained train(const model::Network& network, const Array& data, const Settings& settings, const Context& context);

// For a directed network, by L-BFGS. The rows are series as in series.h, and a row's weight is that of the step to it.
Trained train_on_series(const model::Network& network, const Array& rows, std::size_t length, Settings settings,
                        const Context& context);

}  // namespace nnp::learning
