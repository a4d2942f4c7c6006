#pragma once

#include "compiler/lower/sampling/block.h"

namespace nnp::lower {

// The rule `cluster`, after Swendsen and Wang (1987), on a model::Potts. A coupling that is satisfied becomes a bond
// with probability 1 - exp(-|coupling| / T). Each cluster of bonded units then moves as one, in a way that keeps its
// bonds satisfied. Biases may refuse the move, as under `metropolis`, and a unit that may not change always does.
//
// A cluster's places all move round by one random step. With more than two places that would break a negative
// coupling's bond, so there the step is Wolff's (1989): each chain draws a reflection, which a cluster takes or leaves.
class Clusters {
 public:
  // More lanes would only crowd the cache.
  static constexpr int most_lanes = 16;
  static bool suit(const SamplingSpec& spec, const LayoutCandidate& candidate);
  static double cycles(const SamplingSpec& spec, const LayoutCandidate& candidate);

  explicit Clusters(const Block& block);

  void set_free(Value unit, Value mask) const;
  void update(Value target, Value beta) const;

 private:
  void draw_bonds(Value beta, Value mirror) const;
  void join_trees() const;
  void draw_moves() const;
  void follow_parents() const;
  void refuse_moves(Value target, Value beta, Value mirror) const;
  Value moved(Value places, Value moves, Value mirror) const;
  Value reflected(Value places, Value mirror) const;

  const KernelContext& context_;
  const Layout& layout_;
  kernel::Builder& builder_;
  const model::Potts& potts_;
  int lanes_;
  bool has_negative_;
  bool reflects_;
  Value size_;
  // A node is a unit in one lane.
  Value node_count_;

  // Each coupling is listed at the later of its units.
  Buffer starts_;
  Buffer ends_;  // for each coupling: its earlier and its later unit
  Buffer strengths_;
  std::optional<Buffer> biases_;

  Buffer parents_;  // of each node, in a forest where no parent comes after its child
  Buffer joins_;    // a bit for each coupling in each lane: it is a bond that the forest may not show yet
  Buffer queue_;
  Buffer moves_;
  std::optional<Buffer> costs_;
  std::optional<Buffer> free_;
};

}  // namespace nnp::lower
