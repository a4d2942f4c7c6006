#pragma once

#include "compiler/kernel/ir.h"
#include "compiler/model/network.h"

namespace nnp::lower {

// Whether there are hidden units, and the visible ones leave them independent, as in an RBM.
bool has_independent_features(const model::Network& network);

// The mean of each hidden row, in such a network. Its arguments:
//   rows      i64 [1]
//   data      f64 [rows, visible units], with no unknown
//   features  f64 [rows, hidden rows], written
kernel::Program lower_features(const model::Network& network);

}  // namespace nnp::lower
