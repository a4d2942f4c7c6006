#pragma once

#include <memory>

#include "compiler/lower/sampling/kernel_context.h"
#include "compiler/lower/sampling/layouts/byte_gains.h"

namespace nnp::lower {

// Tosses a coin for each lane of the `bytes` layout: whether a unit goes against a gain of that size.
class ByteCoins {
 public:
  virtual ~ByteCoins() = default;

  // Before each sweep.
  virtual void prepare(model::UpdateRule rule, Value beta) const = 0;
  virtual Value toss(Value size) const = 0;
};

// Each coin has random bits of its own, and meets its chance in full.
std::unique_ptr<ByteCoins> exact_coins(const KernelContext& context, const ByteGains& gains, int lanes);

// For `metropolis` alone. The lanes take their thresholds from a random place in one table, which is nearly free. That
// is good enough to search with, but not to sample with.
std::unique_ptr<ByteCoins> table_coins(const KernelContext& context, const ByteGains& gains, int lanes);

}  // namespace nnp::lower
