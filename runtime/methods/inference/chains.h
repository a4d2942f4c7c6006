#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/engine/sampler.h"

namespace nnp::inference {

// The distribution to draw from.
struct TargetDistribution {
  const model::Network& network;
  double temperature = 1;
  std::optional<Array> clamp;  // [1, units], or a row for each chain
  Context context;
};

struct Records {
  Array states;    // [chains, records, units]
  Array energies;  // [chains, records]
};

// Independent Markov chains that can be stopped, looked at and run on.
class Chains {
 public:
  virtual ~Chains() = default;

  virtual std::size_t count() const = 0;
  // Of one sweep of them all; see sweep_cost.
  virtual double cost() const = 0;

  virtual void advance(std::uint64_t sweeps) = 0;
  // Each record comes `every` sweeps after the last. Any chains past count() are at other temperatures.
  virtual Records record(std::size_t records, std::uint64_t every) = 0;

  // Whether nothing that the records cannot show speaks against them.
  virtual bool has_explored() const { return true; }
  // A chance to change the method, between a run that is thrown away and the next.
  virtual void adapt() {}
  // Copies of the first few chains, which go their own way from here.
  virtual std::unique_ptr<Chains> first(std::size_t few) = 0;
};

class GibbsChains : public Chains {
 public:
  // `start` has a row for each chain.
  GibbsChains(TargetDistribution target, Array start, std::uint64_t seed);

  std::size_t count() const override { return states_.shape().front(); }
  double cost() const override;
  void advance(std::uint64_t sweeps) override;
  Records record(std::size_t records, std::uint64_t every) override;
  std::unique_ptr<Chains> first(std::size_t few) override;

  // Goes from hot to the target's temperature, which leaves fewer chains in poor local minima than a quench.
  void cool(std::uint64_t sweeps);

  const Array& states() const { return states_; }
  void restart(Array states) { states_ = std::move(states); }

 private:
  engine::Draws run(const model::Schedule& schedule);

  TargetDistribution target_;
  Array states_;
  std::uint64_t seed_;
  std::uint64_t runs_ = 0;
  engine::Sampler sampler_;
};

// States of `?` alone, which start at random.
Array random_starts(const model::Network& network, std::size_t chains);

}  // namespace nnp::inference
