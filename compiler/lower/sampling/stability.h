#pragma once

#include <vector>

#include "compiler/lower/sampling/block.h"

namespace nnp::lower {

// The code of `until stable`. After each pass a chain is compared with earlier copies of itself, and is
// frozen when it matches one, while the others in its block go on.
class Stability {
 public:
  // `periods` gets a u32 for each chain.
  Stability(const Block& block, Buffer periods);

  // Lets every chain of a new block move.
  void start() const;
  void begin(Value depth) const;
  // Whether any chain needs another pass.
  Value end_pass(Value depth) const;

 private:
  Value place_of_copy(Value depth, Value part, Value row) const;
  Value place_of_flags(Value depth, Value part) const;
  Value find_periods(Value depth, Value part) const;

  const Block& block_;
  kernel::Builder& builder_;
  Buffer periods_;
  // The state before this pass. Where there can be cycles, also the one before that, as most cycles have
  // two states, and Brent's checkpoint for the longer ones.
  std::vector<Buffer> copies_;
  Buffer moving_;  // outside all loops, then at each depth
  Buffer passes_;  // at each depth: how many so far, and how many at the checkpoint
  Buffer found_;
};

}  // namespace nnp::lower
