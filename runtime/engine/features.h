#pragma once

#include <optional>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::engine {

// The mean of each hidden row given each row of data, [rows, visible units], by the kernel that `nnp compile`
// writes. There are none if the data have a `?`, or leave the hidden units dependent on one another.
std::optional<Array> independent_features(const model::Network& network, const Array& data, const Context& context);

}  // namespace nnp::engine
