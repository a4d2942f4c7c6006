#pragma once

#include <cstdint>
#include <memory>

#include "runtime/methods/optimise/linear/relaxation.h"
#include "runtime/methods/optimise/pace.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::optimise {

// What the runs of one search share.
struct Landscape {
  Landscape(const model::Analysis& analysis, const Context& context);

  const model::MoveGroups& groups() const { return *program.kernel().groups; }
  Finding finding_at(Features features) const;
  // The local minimum below a state.
  Finding descended(const Features& features, std::uint64_t seed, const Stops& stops) const;

  double magnitude;
  QuantisedEnergy energy;

  SearchChain::Program program;
  Temperatures temperatures;
};

// A way to search. Runs are independent, and threads may share a method.
class Method {
 public:
  virtual ~Method() = default;

  // Of what it does for each of a Pace's sweeps: very roughly in nanoseconds, and the same on every machine.
  virtual double work_per_sweep() const = 0;
  virtual Finding run(std::uint64_t seed, Pace& pace) const = 0;
  // It searches only a part of the states, in which there may be nothing more to find.
  virtual bool is_partial() const { return false; }
  // Improves a finding with what it can take from another.
  virtual void combine(Finding& /*finding*/, const Features& /*other*/) const {}
};

using Methods = std::vector<std::shared_ptr<const Method>>;

// For any problem: one chain, whose penalties follow how often it breaks each requirement. From a `start` it begins
// cool.
std::unique_ptr<Method> make_guided_annealer(const Landscape& landscape, std::optional<Features> start = {});

// For spins and no forms: a vector of chains in integer lanes, whose best parts are put together at the end.
std::unique_ptr<Method> make_lane_annealer(const Landscape& landscape, const Context& context);

// Each of these adds its methods if the problem suits them.
void add_weighting_searches(const Landscape& landscape, Methods& methods);
void add_flip_search(const Landscape& landscape, Methods& methods);
void add_arrangement_search(const Landscape& landscape, Methods& methods);
// It takes about that much work to prepare.
void add_block_search(const Landscape& landscape, double work, Methods& methods);
void add_core_searches(const Landscape& landscape, const Relaxation& relaxation, Methods& methods);

}  // namespace nnp::optimise
