#pragma once

#include "compiler/lower/sampling/block.h"

namespace nnp::lower {

// What a kernel counts for each rung of each chain, as f64.
enum class ExchangeTally : std::uint8_t {
  offers,    // of a swap with the next rung
  chances,   // the sum of the probabilities that those had
  arrivals,  // on the first rung only: the states that came there from the last rung
  size,
};

// The code of `exchange`. The even pairs of rungs and the odd pairs take turns, so that a state keeps moving one way
// until it is refused (Okabe and others, 2001). Twins swap among themselves.
class Exchanges {
 public:
  explicit Exchanges(const Block& block);

  void reset() const;
  void clear_tallies() const;
  void store_tallies() const;

  // `first` is where the update's temperatures start among the `ladders`.
  void note_temperatures(const Buffer& ladders, Value first) const;
  void exchange() const;

 private:
  void decide(Value rung, Value is_tallied) const;
  void swap(Value lower, Value upper) const;
  void note_arrivals() const;
  Value tally_place(ExchangeTally tally, Value rung) const;

  const Block& block_;
  kernel::Builder& builder_;
  int lanes_;
  int chains_;  // in a block
  Buffer betas_;
  Buffer turn_;
  Buffer energies_;  // of the two replicas at hand
  Buffer swaps_;     // in which chains they swap
  Buffer descends_;  // for each rung and chain: its state has been on the last rung since it was on the first
  Buffer tallies_;
};

// 1 / temperature, kept finite.
Value beta_of(Value temperature);

}  // namespace nnp::lower
