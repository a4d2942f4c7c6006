#pragma once

#include <memory>

#include "compiler/lower/sampling/kernel_context.h"

// One chain of a sparse network, with units in the lanes. A unit's level is one more than that of any neighbour before
// it, so the units of a level are independent, and taking the levels in turn has just the effect of taking the units by
// index. Each level is cut into slices, which have a slot for each lane.
namespace nnp::lower {

inline constexpr int slice_width = 16;

struct Slices;

bool may_suit_slices(const SamplingSpec& spec);
// Null where the connections between the units do not suit.
std::shared_ptr<const Slices> find_slices(const SamplingSpec& spec, const model::Adjacency& adjacency);

// To update one unit in all the chains, if a slice sums its fields `sums` times and spends so much besides.
double cycles_in_slices(const SamplingSpec& spec, const Slices& slices, double sums, double cycles_per_slice);

class SliceCode {
 public:
  SliceCode(const KernelContext& context, std::shared_ptr<const Slices> slices, Element state);

  // A number for each slot.
  const Buffer& state() const { return state_; }
  Value slot_of(Value unit) const { return slot_of_.load(unit); }
  std::vector<double> by_slot(const std::vector<double>& by_unit) const;
  std::size_t slot_count() const;
  std::size_t most_terms() const;

  void set_free(Value unit, Value mask) const;

  // Slices are known by their first slots.
  void for_each_slice(const std::function<void(Value first)>& body) const;
  // The slots of the target that are not clamped.
  Value movable(Value target, Value first) const;
  // Gives the state of a neighbour of each slot, and its weight, until all have been given.
  void for_each_term(Value first, const std::function<void(Value states, Value weights)>& visit) const;

 private:
  struct Terms {
    Buffer starts;
    Buffer places;
    Buffer weights;
  };

  Value gather(Value first, int lanes) const;

  kernel::Builder& builder_;
  std::shared_ptr<const Slices> slices_;
  Value slot_count_;
  Buffer slot_of_;
  Buffer state_;
  Buffer members_;
  Terms runs_;
  Terms gathers_;
  std::optional<Buffer> free_;
};

}  // namespace nnp::lower
