#pragma once

#include <memory>
#include <vector>

#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/mixture.h"

namespace nnp::inference {

// Gibbs chains that also jump between modes. A chain draws the component of the mixture q that it is in, and another
// by its weight, and is offered the state y that matches its own x there. It accepts with the probability
// min(1, p(y) q(x) / (p(x) q(y))), so the distribution is exact however poor the mixture. A chain that breaks a
// `require` does not jump, and none jumps to such a state.
class JumpingChains : public GibbsChains {
 public:
  JumpingChains(TargetDistribution target, Array start, std::shared_ptr<const Mixture> mixture, std::uint64_t seed);

  double cost() const override;
  void advance(std::uint64_t sweeps) override;
  // There is at least one jump between two records.
  Records record(std::size_t records, std::uint64_t every) override;
  // R-hat goes by single units, which can differ little between two modes of a large network.
  bool has_explored() const override;
  void adapt() override { visits_.assign(visits_.size(), 0); }
  std::unique_ptr<Chains> first(std::size_t few) override;

  // Offers each chain one jump.
  void jump();

 private:
  std::shared_ptr<const Mixture> mixture_;
  Random random_;
  std::vector<double> visits_;  // [chains, components], since the last call of `adapt`
};

}  // namespace nnp::inference
