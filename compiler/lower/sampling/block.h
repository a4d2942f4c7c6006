#pragma once

#include "compiler/lower/sampling/layout.h"

namespace nnp::lower {

// The block of chains that one instance of a sampling kernel runs, seen through its layout.
struct Block {
  const KernelContext& context;
  const LayoutCandidate& candidate;
  const Layout& layout;
  Value first_chain;
  Value chain_count;  // of the whole run

  // Only those that hold a chain, as the last block may be short.
  void for_each_part(const std::function<void(Value part)>& body) const {
    const Value needed = (chain_count - first_chain + (candidate.lanes - 1)) / candidate.lanes;
    context.builder.loop(0, candidate.parts == 1 ? context.index(1) : min(needed, candidate.parts), body);
  }

  void for_each_chain(Value part, const std::function<void(Value lane, Value chain)>& body) const {
    const Value first = first_chain + part * candidate.lanes;
    context.builder.loop(0, min(chain_count - first, candidate.lanes), [&](Value lane) { body(lane, first + lane); });
  }
};

}  // namespace nnp::lower
