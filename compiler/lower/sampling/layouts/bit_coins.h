#pragma once

#include <vector>

#include "compiler/lower/sampling/layouts/bit_planes.h"

namespace nnp::lower {

// Tosses a coin of its own for each of 256 chains: whether the unit goes against its field. The chance
// depends on the size of the field, a small number given in planes.
//
// A coin is a uniform number compared with the chance, digit by digit in base 256, and a digit is drawn only
// while all before it have tied. So the chance is met in full, for about nine random bits a coin.
class BitCoins {
 public:
  // Going against a field of size k raises the energy by first + k * slope.
  struct Scale {
    double first = 0;
    double slope = 0;
  };

  BitCoins(const KernelContext& context, const std::vector<Scale>& scales, int digits);

  // Works out the chances, unless they are those of the last call.
  void prepare(model::UpdateRule rule, Value beta) const;
  // A plane of the coins that came up. `scale` is an index among the scales.
  Value toss(Value scale, const Planes& size) const;

 private:
  Value toss_page(Value page, const Planes& size, Value wanted, const Planes& full_size) const;
  Value settle_ties(Value page, const Planes& size, Value ties, Value second_digit_used) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  int entries_;  // for each scale
  Value entry_count_;
  Buffer rises_;
  Buffer prepared_for_;
  Buffer first_digits_;
  Buffer second_digits_;
  Buffer remainders_;  // what is left of the chance after one digit, and after two
  Buffer page_is_open_;
  Buffer spill_;
};

}  // namespace nnp::lower
