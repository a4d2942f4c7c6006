#pragma once

#include <cstdint>
#include <memory>

#include "runtime/methods/optimise/pace.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::optimise {

// What the runs of one search share.
struct Landscape {
  Landscape(const model::Analysis& analysis, const Context& context);

  // The local minimum below a state.
  Finding descended(const Features& features, std::uint64_t seed, const Stops& stops) const;

  double magnitude;
  QuantisedEnergy energy;
  SearchChain::Program program;
  Temperatures temperatures;
};

// A way to cool from random states to a local minimum. Runs are independent, and threads may share an annealer.
class Annealer {
 public:
  virtual ~Annealer() = default;

  // Very roughly in nanoseconds, and the same on every machine.
  virtual double work_per_sweep() const = 0;
  virtual Finding run(std::uint64_t seed, Pace& pace) const = 0;
  // Improves a finding with what it can take from another.
  virtual void combine(Finding& /*finding*/, const Features& /*other*/) const {}
};

// For any problem: one chain, whose penalties follow how often it breaks each requirement.
std::unique_ptr<Annealer> make_guided_annealer(const Landscape& landscape);

// For spins and no forms: a vector of chains in integer lanes, whose best parts are put together at the end.
std::unique_ptr<Annealer> make_lane_annealer(const Landscape& landscape);

}  // namespace nnp::optimise
