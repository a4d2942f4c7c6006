#pragma once

#include <array>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// The hard part of a pairwise network of binary units and spins, as spins. A spin with few couplings has a best
// value for each state of its neighbours, so it is replaced by couplings among them. That leaves nothing of a tree
// or a ring, and a fraction of a sparse graph. A spin with one overwhelming coupling goes too.
class SpinCore {
 public:
  explicit SpinCore(const model::Network& whole, bool removes = true);

  // Each of its states has the energy of the best state of the whole that agrees with it.
  const model::Network& network() const { return core_; }
  // That best state, in the whole network's own domains.
  std::vector<double> whole_state(const Features& core_spins) const;
  Features core_spins(const Features& whole) const;

  static constexpr std::size_t most_couplings = 3;

  // A spin's couplings when it was taken out. A bias is a coupling to a last spin that is always up.
  struct Removal {
    Row row = 0;
    std::array<Row, most_couplings> neighbours{};
    std::array<double, most_couplings> weights{};  // zero where there is none
  };

 private:
  model::Network core_;
  std::vector<Row> core_rows_;
  std::vector<Removal> removals_;
  std::vector<bool> is_binary_;
};

}  // namespace nnp::optimise
