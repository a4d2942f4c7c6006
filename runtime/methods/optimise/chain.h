#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/model/schedule.h"
#include "runtime/base/random.h"
#include "runtime/methods/optimise/pace.h"
#include "runtime/methods/optimise/proposer.h"
#include "runtime/methods/optimise/walker.h"

namespace nnp::optimise {

// How moves are accepted. One that costs 1 has the odds exp(-1) under a stochastic rule.
struct Acceptance {
  model::UpdateRule rule = model::UpdateRule::descent;
  double per_energy = 1;  // for each quantum
  double per_penalty = 1;
};

// A walker that is updated site by site, under any of the rules of a schedule.
class Chain {
 public:
  Chain(const Problem& problem, const Sites& sites, Features start, Random& random);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  void update(std::size_t site, const Acceptance& acceptance);
  // Each site decides from the state before any has changed. None may be a line of a permutation.
  void update_together(std::span<const std::uint32_t> sites, const Acceptance& acceptance);
  void sweep(const Acceptance& acceptance);
  // Goes on until no flip, choice or reordering lowers the penalties, or keeps them and lowers the energy.
  // It makes a few sweeps even when a stop is due.
  void descend(const Stops& stops);

  Walker walker;
  Proposer proposer;

 private:
  double cost_of(const Move& move, const Acceptance& acceptance);
  bool accepts(const Move& move, const Acceptance& acceptance);
  void attempt(const Move& move, const Acceptance& acceptance);
  // The one move that a flip or a choice makes under the rule, or null.
  const Move* decide(std::size_t site, const Acceptance& acceptance);
  std::uint32_t pick_row(std::size_t site, const Acceptance& acceptance);

  const Sites& sites_;
  Random& random_;
  bool trades_;
  std::uint64_t moves_made_ = 0;
  std::vector<double> costs_;
};

}  // namespace nnp::optimise
