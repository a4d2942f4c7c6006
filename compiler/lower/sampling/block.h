#pragma once

#include "compiler/lower/sampling/replicas.h"

namespace nnp::lower {

// The block of chains that one instance of a sampling kernel runs, seen through its layout.
struct Block {
  const KernelContext& context;
  const LayoutCandidate& candidate;
  const Layout& layout;
  const Replicas& replicas;
  Value first_chain;
  Value chain_count;  // of the whole run

  // Where the results of a chain's present replica go.
  Value row_of(Value chain) const {
    return replicas.are_several() ? chain * replicas.rungs() + replicas.rung() : chain;
  }

  // Only those that hold a chain, as the last block may be short.
  Value parts_in_use() const {
    if (candidate.parts == 1) return context.index(1);
    return min((chain_count - first_chain + (candidate.lanes - 1)) / candidate.lanes, candidate.parts);
  }
  void for_each_part(const std::function<void(Value part)>& body) const {
    context.builder.loop(0, parts_in_use(), body);
  }

  void for_each_chain(Value part, const std::function<void(Value lane, Value chain)>& body) const {
    const Value first = first_chain + part * candidate.lanes;
    context.builder.loop(0, min(chain_count - first, candidate.lanes), [&](Value lane) { body(lane, first + lane); });
  }
};

}  // namespace nnp::lower
