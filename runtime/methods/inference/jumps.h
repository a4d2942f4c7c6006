#pragma once

#include <memory>
#include <vector>

#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/mixture.h"

namespace nnp::inference {

// How often each chain has been seen in each mode.
class Visits {
 public:
  Visits(std::size_t chains, std::size_t modes) : modes_(modes), counts_(chains * modes) {}

  void add(std::size_t chain, std::size_t mode) { ++counts_[chain * modes_ + mode]; }
  // The part of the variance of being in a mode that lies between the chains, for the worst mode. It is near 1 if no
  // chain ever leaves its own, and near 0 if all have gone back and forth, or have gathered in one.
  double stickiness() const;

 private:
  std::size_t modes_;
  std::vector<double> counts_;
};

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
  void adapt() override { visits_ = Visits(count(), mixture_->size()); }
  std::unique_ptr<Chains> first(std::size_t few) override;

 private:
  void jump();

  std::shared_ptr<const Mixture> mixture_;
  Random random_;
  Visits visits_;
};

}  // namespace nnp::inference
