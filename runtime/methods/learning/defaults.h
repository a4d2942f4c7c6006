#pragma once

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/methods/learning/settings.h"

namespace nnp::learning {

// Fills in the restarts and, for a stochastic rule, the epochs, batch, rate and chains.
Settings with_defaults(Settings settings, const model::Network& network, const Array& data);

}  // namespace nnp::learning
