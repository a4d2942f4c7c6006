#pragma once

#include "compiler/model/network.h"

namespace nnp::io {

// Refuses a network from a file that breaks a promise of network.h. Its rows are already known to be in range.
void check_network(const model::Network& network);

}  // namespace nnp::io
