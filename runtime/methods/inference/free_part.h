#pragma once

#include <vector>

#include "runtime/methods/inference/conditional.h"

namespace nnp::inference {

// The free units of a pairwise network as a network of their own, whose biases take in what the known units send.
// Its chains spend nothing on those.
struct FreePart {
  FreePart(const model::Network& whole, const Conditional& conditional);

  model::Network network;
  std::vector<Row> whole_rows;  // for each of its rows
};

}  // namespace nnp::inference
