#pragma once

#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {

// Anneals a vector of chains of spins at once, in integer lanes.
class Lanes {
 public:
  // On a GPU each lane is the best of many chains.
  explicit Lanes(const Landscape& landscape, const Context& context = {});

  double work_per_sweep() const;
  // Where the chains end, or a single state that is good enough before then. With `starts`, one for each chain, it
  // may skip a share of the way from hot to cold.
  std::vector<Finding> anneal(std::uint64_t seed, Pace& pace, std::span<const Finding> starts = {},
                              double skipped = 0) const;
  // The best that the parts of those states make together.
  Finding gather(std::span<const Finding> ends, const Stops& stops) const;
  // Takes from the other state each cluster that does better there.
  void combine(Finding& finding, const Features& other) const;

 private:
  double temperature_at(const Pace& pace, double skipped) const;
  std::vector<Finding> anneal_on_gpu(std::uint64_t seed, Pace& pace, const std::optional<Array>& start,
                                     double skipped) const;
  Finding finding_in(const Array& states, std::size_t lane) const;

  const Landscape& landscape_;
  const QuantisedEnergy& energy_;
  engine::ChainProgram program_;
  Context context_;
};

}  // namespace nnp::optimise
