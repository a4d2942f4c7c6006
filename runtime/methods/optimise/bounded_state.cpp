#include "runtime/methods/optimise/bounded_state.h"

#include <algorithm>

namespace nnp::optimise {

BoundedState::BoundedState(const QuantisedEnergy& energy)
    : energy_(energy), partial_(energy.forms, energy.quantum), fields_(energy.linear), is_shifted_(energy.row_count()) {
  for (Row row = 0; row < energy.row_count(); ++row) {
    pairs_bound_ += bound_of_row(row);
    energy.for_each_coupling(row, [&](Row other, Amount coupling) {
      pairs_bound_ += other > row ? bound_of_pair(row, other, coupling) : 0;
    });
  }
}

Amount BoundedState::bound_of_row(Row row) const {
  return std::min(fields_[row], fields_[row] * energy_.forms.off[row]);
}

Amount BoundedState::bound_of_pair(Row row, Row other, Amount coupling) const {
  const Features& off = energy_.forms.off;
  return off[row] == 0 && off[other] == 0 ? std::min(coupling, Amount{0}) : -std::abs(coupling);
}

// Moves a row's couplings into the fields of its undecided neighbours, or with a direction of -1 back again.
void BoundedState::shift_pairs(Row row, int direction) {
  const std::int8_t feature = partial_.features()[row];
  is_shifted_[row] = direction > 0 ? 1 : 0;
  pairs_bound_ += direction * (fields_[row] * feature - bound_of_row(row));
  energy_.for_each_coupling(row, [&](Row other, Amount coupling) {
    if (is_shifted_[other] != 0) return;
    pairs_bound_ -= bound_of_row(other) + direction * bound_of_pair(row, other, coupling);
    fields_[other] += direction * coupling * feature;
    pairs_bound_ += bound_of_row(other);
  });
  work_ += 1 + energy_.degree(row);
}

bool BoundedState::propagate() {
  if (!partial_.propagate()) return false;
  if (std::ranges::any_of(partial_.decided().subspan(shifted_), [&](Row row) { return partial_.misspells(row); }))
    return false;
  while (shifted_ < partial_.decided().size()) shift_pairs(partial_.decided()[shifted_++], 1);
  return true;
}

void BoundedState::undo_to(std::size_t count) {
  while (shifted_ > count) shift_pairs(partial_.decided()[--shifted_], -1);
  partial_.undo_to(count);
}

}  // namespace nnp::optimise
