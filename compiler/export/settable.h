#pragma once

#include <functional>
#include <span>

#include "compiler/export/interface.h"

namespace nnp::exporter {

// The interface in which each routine that depends on the biases and weights takes them as its first parameter: the
// bias of each row, and then the weights in the order of for_each_connection. `interface_for` gives the usual one
// for such values.
Interface with_settable_weights(const model::Network& network,
                                const std::function<Interface(std::span<const double> weights)>& interface_for);

}  // namespace nnp::exporter
