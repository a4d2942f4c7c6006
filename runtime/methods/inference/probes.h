#pragma once

#include <span>
#include <vector>

#include "runtime/methods/inference/mixture.h"

namespace nnp::inference {

// Where a scout sets out. It is first quenched with some units held, so that the others fall in with those.
struct Probe {
  enum class Kind {
    random,
    led,      // by the weights of a unit
    derived,  // from the modes that are known
  };

  UnitValues start;
  UnitValues held;  // `?` where a unit is free
  Kind kind = Kind::random;
};

// A mode that has been found.
struct Landmark {
  Shares shares;
  UnitValues state;
  bool wants_another_look = false;
};

// The free units, from the one that can move the others most.
std::vector<Unit> by_influence(const Marginal& marginal);

// Random states all lie in the widest basin, so chains from them can agree and still miss a deeper one. These starts
// are read from the network itself, and so are the same under any gauge or order of the units.
class Probes {
 public:
  Probes(const Marginal& marginal, std::uint64_t seed);

  // The first `heavy` landmarks are those that matter, from the heaviest.
  std::vector<Probe> next(std::size_t count, std::span<const Landmark> landmarks, std::size_t heavy);
  // Whether some value that no heavy mode shows, or the extreme of some sum, is still to be tried.
  bool has_untried() const { return has_untried_; }
  // A value that led nowhere from one mode may do so from a heavier one.
  void forget_tries() {
    tried_.assign(tried_.size(), false);
    has_untried_ = true;
  }

 private:
  UnitValues random_state();
  Unit influential_unit();
  Probe holding(UnitValues start, std::span<const Unit> units) const;
  Probe holding_all(const UnitValues& start) const;
  // Holds the units with the strongest fields, which are for each row, at the values that those favour.
  Probe aligned(UnitValues start, std::span<const double> fields) const;
  Probe aligned_with_sum(std::size_t index);
  // Holds a unit at a choice, and with `leads` also its neighbours at the values that suit it best.
  Probe forced(UnitValues start, Unit unit, std::uint32_t choice, bool leads) const;
  Probe blind(std::size_t turn);
  Probe opposite(const Landmark& landmark, std::size_t turn);
  Probe crossed(const Landmark& base, const Landmark& from, const Landmark& to) const;
  std::vector<Probe> untried(std::size_t most, std::span<const Landmark> heavy);

  const Marginal& marginal_;
  const ScaledNetwork& scaled_;
  Random random_;
  std::vector<Unit> free_;                      // from the most influential
  std::vector<double> chances_;                 // of each of those
  std::vector<const model::Polynomial*> sums_;  // inside functions and preferences
  std::size_t sums_tried_ = 0;                  // two for each
  std::vector<bool> tried_;                     // for each row: off, on
  bool has_untried_ = true;
  std::size_t blind_turns_ = 0;
};

}  // namespace nnp::inference
