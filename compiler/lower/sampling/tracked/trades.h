#pragma once

#include "compiler/lower/sampling/tracked/group_tables.h"
#include "compiler/lower/sampling/tracked/tracked_chains.h"

namespace nnp::lower {

// Moves that change a group together with another in the same constraint, such that the two offset each other: one
// item leaves a knapsack as another enters, two choices swap their values, or an integer makes up for a flip or for a
// step of another. A trade is its own reverse, so the usual rules of acceptance keep the distribution exact.
//
// Partners come in a fixed sequence that has nothing to do with the seed, as the order of a sweep does. So all lanes
// can try the same pair, and still be independent.
class Trades {
 public:
  Trades(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains);

  static bool are_needed(const SamplingSpec& spec, const model::MoveGroups& groups);

  void restart() const { sequence_.store(0, 0); }
  // Lists a trade of a flip or a choice as the chains' move, in the lanes that have one.
  void propose(Value group) const;

 private:
  void propose_flips(Value row, Value partner, Value are_alike) const;
  void propose_offset(Value group, Value coefficient, Value integer, Value slope, Value is_exact) const;
  void propose_choices(Value group, Value partner) const;

  const KernelContext& context_;
  const GroupTables& groups_;
  const TrackedChains& chains_;
  Buffer sequence_;
  Buffer member_starts_;  // for each form
  Buffer members_;        // twice the row, and 1 more if its coefficient is negative
  Buffer member_slopes_;  // for a digit, what its term gains as the integer rises by one
};

}  // namespace nnp::lower
