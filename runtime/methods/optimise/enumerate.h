#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/methods/optimise/bounded_state.h"
#include "runtime/methods/optimise/pace.h"
#include "runtime/methods/optimise/relaxation.h"

namespace nnp::optimise {

// Goes through every state, depth first, passing over those that the requirements or a lower bound under the energy
// rule out.
class Enumeration {
 public:
  explicit Enumeration(const QuantisedEnergy& energy);

  // Goes on for about that many steps, or until a stop is due, and puts any better feasible state in `best`.
  // True when it is through, so that nothing beats `best`.
  bool advance(Finding& best, double steps, const Stops& stops);

 private:
  // A decision whose other side is still to be seen.
  struct Branch {
    Row row = 0;
    std::int8_t feature = 0;
    std::size_t decided_before = 0;
    std::size_t place_in_order = 0;
  };

  double steps_taken() const { return state_.work() + own_steps_; }
  bool may_beat(Score best);
  double price_of(Row row) const;
  std::optional<Row> row_of_narrowest_one_hot();
  void branch();
  bool take_other_side();

  const QuantisedEnergy& energy_;
  const model::Forms& forms_;
  BoundedState state_;
  std::optional<Relaxation> relaxation_;
  std::vector<double> relaxed_bounds_;  // after each number of decisions
  std::vector<std::uint32_t> one_hots_;
  std::vector<Row> order_;
  std::size_t place_in_order_ = 0;  // the rows before it are decided
  std::vector<Branch> open_;
  Amount energy_step_;
  double own_steps_ = 0;
};

}  // namespace nnp::optimise
