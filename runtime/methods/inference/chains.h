#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"
#include "runtime/engine/chain_batch.h"

namespace nnp::inference {

// The distribution to draw from.
struct TargetDistribution {
  const model::Analysis& analysis;
  double temperature = 1;
  std::optional<Array> clamp;  // [1, units], or a row for each chain
  Context context;
  std::size_t chains_per_clamp = 1;  // where there is a row for each: how many in turn have the same
  std::vector<double> penalties;     // for each constraint; feasibility.h sets them
  const model::Network& network = analysis.network;
};

struct Records {
  Array states;    // [chains, records, units]
  Array energies;  // [chains, records], without the offset and with any penalties
};

// Independent Markov chains that can be stopped, looked at and run on.
class Chains {
 public:
  explicit Chains(TargetDistribution target);
  virtual ~Chains() = default;

  const TargetDistribution& target() const { return target_; }
  const std::vector<double>& penalties() const { return target_.penalties; }
  void set_penalties(std::vector<double> penalties);

  virtual std::size_t count() const = 0;
  // How many of the recorded chains in turn have the same distribution.
  virtual std::size_t peer_count() const = 0;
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
  // With a row for each of the recorded chains.
  virtual void restart(Array states) = 0;

 protected:
  // Makes the batch anew, with a start for each of its chains.
  void make_batch(Array start);

  TargetDistribution target_;
  std::optional<engine::ChainBatch> batch_;
};

class GibbsChains : public Chains {
 public:
  // `start` has a row for each chain.
  GibbsChains(TargetDistribution target, Array start, std::uint64_t seed);

  std::size_t count() const override { return batch_->count(); }
  std::size_t peer_count() const override;
  double cost() const override;
  void advance(std::uint64_t sweeps) override;
  Records record(std::size_t records, std::uint64_t every) override;
  std::unique_ptr<Chains> first(std::size_t few) override;

  // Goes from hot to the target's temperature, which leaves fewer chains in poor local minima than a quench.
  void cool(std::uint64_t sweeps);

  Array states() { return run({}, engine::ChainBatch::Gives::final_states_too).final_states; }
  void restart(Array states) override { batch_->load({std::move(states), target_.clamp}); }

 private:
  engine::Draws run(const model::Schedule& schedule,
                    engine::ChainBatch::Gives gives = engine::ChainBatch::Gives::records);

  std::uint64_t seed_;
  std::uint64_t runs_ = 0;
};

// States of `?` alone, which start at random.
Array random_starts(const model::Network& network, std::size_t chains);

}  // namespace nnp::inference
