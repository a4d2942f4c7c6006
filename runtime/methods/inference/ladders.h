#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/inference/chains.h"

namespace nnp::inference {

// Parallel tempering. Each chain is the coldest rung of a ladder of its own. The sweeps and the swaps are a schedule's;
// what is added here is the spacing of the rungs, and the judgement of whether states cross them.
class Ladders : public Chains {
 public:
  struct Options {
    std::vector<double> temperatures;  // rising
    bool adapts = true;                // the temperatures between the first and the last may change
    bool records_all_rungs = false;    // as further chains, rung after rung
  };

  // `start` has a row for each ladder.
  Ladders(TargetDistribution target, Options options, const Array& start, std::uint64_t seed);

  // From the target's temperature to one where the network melts, or to `hottest`.
  static std::vector<double> first_guess(const TargetDistribution& target, std::optional<double> hottest);

  std::size_t count() const override { return ladders_; }
  std::size_t peer_count() const override { return ladders_; }
  double cost() const override;
  void advance(std::uint64_t sweeps) override;
  Records record(std::size_t records, std::uint64_t every) override;
  // Replicas that are frozen in different states can swap for ever and look like a well mixed chain. So on average
  // each must have come down from the hottest rung.
  bool has_explored() const override { return descents_ >= static_cast<double>(rungs() * ladders_); }
  // Spaces the rungs so that every pair swaps about as often.
  void adapt() override;
  std::unique_ptr<Chains> first(std::size_t few) override;
  void restart(Array states) override;

  // Adapts a few times, on short runs. It gives up, with false, once the ladder is so long that exploring it is sure
  // to cost more than the budget.
  bool tune(double budget = std::numeric_limits<double>::infinity());

  const std::vector<double>& temperatures() const { return options_.temperatures; }
  // For each pair of neighbouring rungs, since the last call of `adapt`.
  std::vector<double> swap_rates() const;

 private:
  std::size_t rungs() const { return options_.temperatures.size(); }
  // `states` has a row for each replica, rung after rung.
  void rebuild(Array states);
  Array states() { return batch_->read(); }
  model::Schedule rounds(std::uint64_t sweeps) const;
  engine::Draws run(const model::Schedule& schedule, engine::ChainBatch::Gives gives);
  void forget_swaps();

  Options options_;
  std::size_t ladders_;
  Random random_;

  std::vector<double> offers_;
  std::vector<double> acceptances_;  // the sum of the probabilities
  double descents_ = 0;
};

}  // namespace nnp::inference
