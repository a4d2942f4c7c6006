#pragma once

#include <cstdint>
#include <optional>

#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/convergence.h"

namespace nnp::inference {

// What to draw once the chains are ready.
struct DrawRequest {
  std::size_t chains = 1;
  std::size_t records = 1;
  std::optional<std::uint64_t> every;
};

struct Drawn {
  Array states;  // [chains, records, units]
  Convergence convergence;
  std::uint64_t burn = 0;
  std::uint64_t every = 1;
};

// Burns chains in, over longer and longer trial runs, until they agree.
class BurnIn {
 public:
  struct Limits {
    double cost = 0;
    double hopeful_cost = 0;            // for chains that look set to agree within it
    std::uint64_t first_spacing = 1;    // the sweeps between the records of a trial
    std::uint64_t assured_spacing = 0;  // reached whatever the cost
    std::uint64_t last_spacing = ~0ULL;
  };

  explicit BurnIn(TargetDistribution target) : target_(std::move(target)) {}

  // Nothing if the chains still disagree at the limits.
  std::optional<Drawn> settle_and_draw(Chains& chains, const DrawRequest& draws, const Limits& limits);
  // Runs exactly these sweeps, and reports what it finds.
  Drawn draw_after(Chains& chains, std::uint64_t burn, const DrawRequest& draws);

  // From now on a state and its mirror image count as one, and each draw is mirrored or not at the toss of a coin.
  // That is exact where the energy is the same for both, and there is no other way between the two halves of an
  // ordered magnet.
  void identify_mirror_images(std::uint64_t seed);

  std::uint64_t sweeps() const { return sweeps_; }
  const Convergence& last_trial() const { return last_trial_; }

 private:
  Convergence run_trial(Chains& chains, std::uint64_t spacing);
  Drawn draw(Chains& chains, std::size_t records, std::uint64_t every);
  std::optional<Drawn> draw_after_trial(Chains& chains, const DrawRequest& draws, std::uint64_t spacing, double budget);

  TargetDistribution target_;
  std::uint64_t sweeps_ = 0;
  Convergence last_trial_;
  std::optional<Unit> pivot_;
  std::uint64_t mirror_seed_ = 0;
};

// Whether every state has the energy of its mirror image, in which all the spins are flipped.
bool has_mirror_symmetry(const TargetDistribution& target);

}  // namespace nnp::inference
