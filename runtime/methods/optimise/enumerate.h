#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "runtime/methods/optimise/bounded_state.h"
#include "runtime/methods/optimise/linear/relaxation.h"
#include "runtime/methods/optimise/pace.h"

namespace nnp::optimise {

// Goes through every state, depth first, passing over those that the requirements or a lower bound under the energy
// rule out.
class Enumeration {
 public:
  // With a `guide`, the states nearest to that one come first.
  Enumeration(const QuantisedEnergy& energy, std::optional<Relaxation> relaxation, Features guide = {});

  // Goes on for about that many steps, or until a stop is due. Each feasible state that beats the bar goes to `take`,
  // which gives the bar from then on. True when it is through, so that no other state beats it.
  bool advance(Score bar, double steps, const Stops& stops, const std::function<Score(Finding)>& take);
  double steps_taken() const { return state_.work() + own_steps_; }

 private:
  // A decision whose other side is still to be seen.
  struct Branch {
    Row row = 0;
    std::int8_t feature = 0;
    std::size_t decided_before = 0;
    std::size_t place_in_order = 0;
  };

  bool may_beat(Score best);
  double price_of(Row row) const;
  std::optional<Row> row_of_narrowest_one_hot();
  void branch();
  bool take_other_side();

  const QuantisedEnergy& energy_;
  const model::Forms& forms_;
  BoundedState state_;
  std::optional<Relaxation> relaxation_;
  Features guide_;
  std::vector<double> relaxed_bounds_;  // after each number of decisions
  std::vector<std::uint32_t> one_hots_;
  std::vector<Row> order_;
  std::size_t place_in_order_ = 0;  // the rows before it are decided
  std::vector<Branch> open_;
  double energy_step_;
  double own_steps_ = 0;
};

// A bar that any feasible state beats.
inline constexpr Score no_bar{.broken = 1};

}  // namespace nnp::optimise
