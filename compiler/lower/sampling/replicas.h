#pragma once

#include "compiler/lower/sampling/layout.h"

namespace nnp::lower {

// A chain has a replica on each rung of its ladder, and each of those may have a twin. So a block is there several
// times over, with the layout's scratch memory in banks, and the layout's code works on whichever replica was entered
// last. Replicas are numbered rung after rung, and a twin comes just before the replica that it belongs to.
class Replicas {
 public:
  Replicas(const KernelContext& context, const LayoutCandidate& candidate);

  bool are_several() const { return bank_.has_value(); }
  // Calls `declare`, with the scratch buffers that it makes repeated for each replica.
  void for_each_declare(const std::function<void()>& declare) const;
  // Before a new block is loaded.
  void reset() const;

  Value count() const { return count_; }
  Value rungs() const { return rungs_; }
  int per_rung() const { return per_rung_; }

  void enter(Value replica) const;
  Value current() const;
  Value rung() const { return current() >> (per_rung_ - 1); }

  // These enter each in turn.
  void for_each(Value begin, Value end, const std::function<void()>& body) const;
  void for_each(const std::function<void()>& body) const { for_each(context_.index(0), count_, body); }
  void for_each_but_twins(const std::function<void()>& body) const;

  // In a block of one chain, two replicas swap states by swapping banks.
  bool swap_banks() const { return banks_.has_value(); }
  void swap(Value a, Value b) const;

 private:
  const KernelContext& context_;
  int per_rung_;
  Value rungs_;
  Value count_;
  std::optional<Variable> current_;
  std::optional<Variable> bank_;
  std::optional<Buffer> banks_;
};

}  // namespace nnp::lower
