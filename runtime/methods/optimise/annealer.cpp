#include "runtime/methods/optimise/annealer.h"

#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {

Landscape::Landscape(const model::Analysis& analysis, const Context& context)
    : magnitude(Coefficients(analysis.network).total), energy(analysis, magnitude), program(analysis, context) {
  // Where no move was seen to change the energy, it is still less than 2^60 quanta.
  const double guess = 0x1p50 * energy.quantum;
  temperatures = measure_scales(program).energy.value_or(Temperatures{guess, guess});
}

Finding Landscape::descended(const Features& features, std::uint64_t seed, const Stops& stops) const {
  SearchChain chain(program, seed, &features);
  chain.descend(stops, magnitude);
  Finding finding{chain.best_features()};
  finding.score = energy.score_of(finding.features);
  return finding;
}

}  // namespace nnp::optimise
