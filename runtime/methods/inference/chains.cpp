#include "runtime/methods/inference/chains.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/random.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::uint64_t max_cooling_stages = 256;

model::Schedule recording(const TargetDistribution& target, std::size_t records, std::uint64_t every) {
  return model::repeated(records, {gibbs_sweeps(target.network, target.temperature, every), model::RecordState{},
                                   engine::record_sampled_energy()});
}

}  // namespace

Chains::Chains(TargetDistribution target) : target_(std::move(target)) {
  if (target_.penalties.empty()) target_.penalties = first_penalties(target_);
}

void Chains::set_penalties(std::vector<double> penalties) {
  target_.penalties = std::move(penalties);
  batch_->set_penalties(target_.penalties);
}

void Chains::make_batch(Array start) {
  engine::ChainPlan plan = engine::plan_for(target_.network, start.shape().front(), target_.clamp);

  batch_.emplace(target_.analysis, recording(target_, 2, 2), std::move(plan), target_.context);
  batch_->set_penalties(target_.penalties);
  batch_->load({std::move(start), target_.clamp});
}

GibbsChains::GibbsChains(TargetDistribution target, Array start, std::uint64_t seed)
    : Chains(std::move(target)), seed_(seed) {
  make_batch(std::move(start));
}

std::size_t GibbsChains::peer_count() const {
  return target_.clamp && target_.clamp->shape().front() > 1 ? target_.chains_per_clamp : count();
}

double GibbsChains::cost() const { return count() * sweep_cost(target_.network); }

engine::Draws GibbsChains::run(const model::Schedule& schedule, engine::ChainBatch::Gives gives) {
  return batch_->run(schedule, derive_seed(seed_, runs_++), gives);
}

void GibbsChains::advance(std::uint64_t sweeps) { run(gibbs_sweeps(target_.network, target_.temperature, sweeps)); }

Records GibbsChains::record(std::size_t records, std::uint64_t every) {
  engine::Draws draws = run(recording(target_, records, every));
  return {std::move(draws.states), std::move(draws.numbers.begin()->second)};
}

std::unique_ptr<Chains> GibbsChains::first(std::size_t few) {
  Array start = cycle_rows(states(), few);
  return std::make_unique<GibbsChains>(target_, std::move(start), derive_seed(seed_, runs_++));
}

// Even steps in 1 / T.
void GibbsChains::cool(std::uint64_t sweeps) {
  const std::uint64_t stages = std::min(sweeps, max_cooling_stages);
  model::Schedule schedule;
  for (std::uint64_t stage = 1; stage <= stages; ++stage) {
    const std::uint64_t length = sweeps * stage / stages - sweeps * (stage - 1) / stages;
    schedule.append(gibbs_sweeps(target_.network, target_.temperature * stages / stage, length));
  }
  run(schedule);
}

Array random_starts(const model::Network& network, std::size_t chains) {
  const Shape shape{chains, network.unit_count()};
  return Array::from_int8(shape, std::vector(element_count(shape), static_cast<std::uint8_t>(unknown_int8)));
}

}  // namespace nnp::inference
