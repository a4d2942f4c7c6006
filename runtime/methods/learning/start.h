#pragma once

#include <cstdint>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/methods/learning/row_weights.h"

namespace nnp::learning {

// Where training starts; whatever the network already holds is kept. A visible unit with no bias and no weight
// gets the bias that fits its column of the data. Hidden units with no weight, or with the same weights as
// another, get small random ones, as otherwise they would all learn the same thing.
model::Network starting_network(model::Network network, const Array& data, const RowWeights& weights,
                                std::uint64_t seed);

// Whether that start has random weights.
bool starts_at_random(const model::Network& network);

}  // namespace nnp::learning
