#pragma once

#include "compiler/model/analysis/partial_state.h"
#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// A partial state, with a lower bound on its whole energy.
class BoundedState {
 public:
  explicit BoundedState(const QuantisedEnergy& energy);

  const model::PartialState& partial() const { return partial_; }

  // As for a PartialState. The two below hold once `propagate` has given true.
  void decide(Row row, std::int8_t feature) { partial_.decide(row, feature); }
  bool propagate();
  void undo_to(std::size_t count);

  // No way to decide the rest has less energy. It is the energy itself once all rows are decided.
  Amount lower_bound() const { return partial_.lower_bound() + pairs_bound_; }
  // What turning an undecided row on would add, given the decided ones.
  Amount field(Row row) const { return fields_[row]; }

  // The terms and couplings visited so far.
  double work() const { return partial_.work() + static_cast<double>(work_); }

 private:
  Amount bound_of_row(Row row) const;
  Amount bound_of_pair(Row row, Row other, Amount coupling) const;
  void shift_pairs(Row row, int direction);

  const QuantisedEnergy& energy_;
  model::PartialState partial_;
  std::vector<Amount> fields_;
  std::vector<std::uint8_t> is_shifted_;  // true of the first `shifted_` rows decided
  std::size_t shifted_ = 0;
  Amount pairs_bound_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace nnp::optimise
