#pragma once

#include <functional>

#include "compiler/lower/sampling/kernel_context.h"
#include "compiler/lower/sampling/layouts/byte_gains.h"

namespace nnp::lower {

// What turns the size of a rounded gain into odds, at one temperature. All are u16.
struct OddsScale {
  Value error;     // the true size is nearer than this
  Value cap;       // past this size the odds are as good as 0
  Value whole;     // the rise that a size of 1 stands for, in 4096ths of the temperature
  Value fraction;  // and what is left of it, in 65536ths of those
  Value shrink;    // the least odds over the greatest, in 65536ths
};
// `rise` is the energy of a quantum over the temperature, as f64.
OddsScale odds_scale(Value rise, Value error);

struct RoughCoin {
  Value is_heads;
  Value is_unsure;
};
// The coin of `flips_under`, as far as the first 16 bits of its uniform number settle it. The gain is i16.
RoughCoin toss_roughly(model::UpdateRule rule, Value gain, Value drawn, const OddsScale& scale);

// The rules of the `bytes` layout for gains that are rounded to 16 bits. Bounds on the gain and on its chance decide
// all but about one update in a thousand. Those are made again from the true gain and more random bits, so the
// distribution is exact.
class RoundedRule {
 public:
  // Units are known by their places in the order.
  RoundedRule(const KernelContext& context, const ByteGains& gains, const std::vector<model::Unit>& order, int lanes);

  // Before each sweep by a stochastic rule.
  void prepare(Value beta) const;
  // `old` is all ones where the unit is on. `true_gain` gives an energy, as f64.
  Value flips(model::UpdateRule rule, Value beta, Value unit, Value old, Value gain,
              const std::function<Value(Value lane)>& true_gain) const;

 private:
  Value flips_exactly(model::UpdateRule rule, Value beta, Value is_on, Value gain, Value drawn) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Buffer quanta_;
  Buffer errors_;
  std::array<Buffer, 4> scales_;
  Buffer spill_;
};

}  // namespace nnp::lower
