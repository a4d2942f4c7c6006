#pragma once

#include <cstdint>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/learning/settings.h"

// Hashes by which a checkpoint knows the run that it belongs to.
namespace nnp::learning {

std::uint64_t fingerprint_of(const model::Network& network, const Array& data);
// Of all that changes the result but the seed, which a run takes from its checkpoint.
std::uint64_t fingerprint_of(const Settings& settings);

}  // namespace nnp::learning
