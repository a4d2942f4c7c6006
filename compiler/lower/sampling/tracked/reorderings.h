#pragma once

#include "compiler/lower/sampling/tracked/group_tables.h"
#include "compiler/lower/sampling/tracked/tracked_chains.h"

namespace nnp::lower {

// Moves of a permutation, for a block of one chain. A line swaps columns with another. In a tour it may instead reverse
// the stretch between them, or shift it by one. Each random move is as likely as the one that undoes it.
class Reorderings {
 public:
  Reorderings(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains);

  // At random a line gets a try for each other line. Otherwise it tries every swap and every reversal.
  Value try_count(Value line, Value is_random) const;
  void choose(Value line, Value turn, Value is_random) const;

  // Of the move chosen. Only neighbouring lines of a tour are connected, so a stretch costs its length, not its square.
  Value is_stretch() const;
  Value pair_cost_of_stretch() const;
  void list() const;
  void note_accepted() const;

 private:
  Value is_tour(Value line) const { return tour_places_.load(line) >= 0; }
  void for_each_line(const std::function<void(Value line, Value column)>& body) const;

  const KernelContext& context_;
  kernel::Builder& builder_;
  const GroupTables& groups_;
  const TrackedChains& chains_;
  Buffer tour_places_;  // where each line's table starts, or -1
  Buffer tour_weights_;
  Buffer new_columns_;
  Variable first_;
  Variable last_;
  Variable way_;
};

}  // namespace nnp::lower
