#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/inference/chains.h"

namespace nnp::inference {

// Parallel tempering. Each chain is the coldest rung of a ladder of its own, on which a replica of the network runs
// at each temperature. Neighbours offer to swap temperatures, the even pairs and the odd pairs in turn, so that a
// replica keeps moving one way until it is refused.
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
  bool has_explored() const override { return descents_ >= replicas_.size(); }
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
  Array states();
  void sweep(std::uint64_t sweeps);
  void offer_swaps();
  void note_descents();
  void forget_swaps();

  Options options_;
  std::size_t ladders_;
  Random random_;

  Array energies_;                     // for each replica
  std::vector<std::size_t> replicas_;  // which one stands at each of [rungs, ladders]

  std::uint64_t rounds_ = 0;
  std::vector<double> offers_;
  std::vector<double> acceptances_;  // the sum of the probabilities
  std::vector<bool> descending_;     // for each replica: it has been at the hottest rung since it was at the coldest
  std::size_t descents_ = 0;
};

}  // namespace nnp::inference
