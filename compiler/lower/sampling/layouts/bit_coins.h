#pragma once

#include <memory>
#include <vector>

#include "compiler/lower/sampling/layouts/bit_planes.h"

namespace nnp::lower {

// Tosses a coin of its own for each chain of a plane: whether the unit goes against its field. The chance
// depends on the size of the field, a small number given in planes.
class BitCoins {
 public:
  // Going against a field of size k raises the energy by first + k * slope.
  struct Scale {
    double first = 0;
    double slope = 0;
  };

  virtual ~BitCoins() = default;

  // Works out the chances.
  virtual void prepare(model::UpdateRule rule, Value beta) const = 0;
  // A plane of the coins that came up. `scale` is an index among the scales.
  virtual Value toss(Value scale, const Planes& size) const = 0;

 protected:
  // For each scale, those of the first sizes.
  static std::vector<double> rises_of(const std::vector<Scale>& scales, int sizes);
};

// No size is above `largest`.
std::unique_ptr<BitCoins> make_cpu_coins(const KernelContext& context, const std::vector<BitCoins::Scale>& scales,
                                         int largest);
std::unique_ptr<BitCoins> make_gpu_coins(const KernelContext& context, const std::vector<BitCoins::Scale>& scales,
                                         int largest);

}  // namespace nnp::lower
