#include "runtime/methods/optimise/method.h"

#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {

Landscape::Landscape(const model::Analysis& analysis, const Context& context, bool relaxes)
    : magnitude(Coefficients(analysis.network).total),
      energy(analysis, magnitude),
      relaxation(relaxes ? relax(energy) : std::nullopt),
      program(analysis, context) {
  // Where no move was seen to change the energy, it is still less than 2^60 quanta.
  const double guess = 0x1p50 * energy.quantum;
  temperatures = measure_scales(program).energy.value_or(Temperatures{guess, guess});
}

Finding Landscape::descended(const Features& features, std::uint64_t seed, const Stops& stops) const {
  SearchChain chain(program, seed, &features);
  chain.descend(stops, magnitude);
  return finding_at(chain.best_features());
}

Finding Landscape::finding_at(Features features) const {
  const Score score = energy.score_of(features);
  return {std::move(features), score};
}

}  // namespace nnp::optimise
