#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runtime/engine/chain_batch.h"
#include "runtime/methods/inference/chains.h"
#include "runtime/methods/inference/importance.h"

namespace nnp::inference {

// The distributions exp(-beta E / T - (1 - beta) E0), from independent units with the energy E0 to a network at its
// temperature. E includes the penalties of broken requirements, and a chain that ends infeasible has a weight of zero.
class AnnealingPath {
 public:
  struct Run {
    ImportanceEstimate estimate;  // of the log partition
    std::uint64_t steps = 0;
    Array final_states;
    std::vector<double> log_weights;
    double strayed_share = 0;  // of the chains, which ended outside the part
  };

  // The log of how much of a state counts, where only a part of Z is wanted.
  using LogPart = std::function<double(std::span<const double> state)>;

  // The biases of E0, for each row. The target must outlive the path.
  AnnealingPath(const TargetDistribution& target, std::vector<double> reference_biases, LogPart log_part = {});

  // Each run learns where along the path the weights gain their variance, and the next takes smaller steps there.
  Run run(std::size_t chains, std::uint64_t steps, std::uint64_t seed);

  const std::vector<double>& reference_biases() const { return reference_biases_; }

 private:
  double beta_at(std::uint64_t step, std::uint64_t steps) const;
  model::Schedule schedule_of(std::uint64_t first_step, std::uint64_t end_step, std::uint64_t steps) const;
  double reference_log_partition(const model::MoveGroups* groups) const;
  void respace(std::span<const double> gains, std::span<const double> log_weights);

  const TargetDistribution& target_;
  std::vector<double> reference_biases_;
  LogPart log_part_;
  double temperature_;
  model::RecordNumber record_gap_;  // E / T - E0
  std::vector<double> knots_;       // values of beta, with as many steps between each pair
};

// The moves that serve constraints know no other reference than the uniform one.
inline bool takes_any_reference(const TargetDistribution& target) {
  return target.network.constraints.empty() || !target.analysis.needs_forms();
}

}  // namespace nnp::inference
