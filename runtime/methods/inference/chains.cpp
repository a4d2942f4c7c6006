#include "runtime/methods/inference/chains.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/random.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::uint64_t max_cooling_stages = 256;

model::Schedule recording(const TargetDistribution& target, std::size_t records, std::uint64_t every) {
  model::Steps body{gibbs_sweeps(target.network, target.temperature, every), {model::RecordState{}}, record_energy()};
  return {{{model::Repeat{.count = records, .body = std::move(body)}}}};
}

}  // namespace

GibbsChains::GibbsChains(TargetDistribution target, Array start, std::uint64_t seed)
    : target_(std::move(target)),
      states_(std::move(start)),
      seed_(seed),
      sampler_(target_.network, recording(target_, 2, 2),
               {.chains = states_.shape().front(), .clamps = target_.clamp.has_value()}, target_.context) {}

double GibbsChains::cost() const { return count() * sweep_cost(target_.network); }

engine::Draws GibbsChains::run(const model::Schedule& schedule) {
  engine::Draws draws =
      sampler_.run(schedule, {.seed = derive_seed(seed_, runs_++), .start = states_, .clamp = target_.clamp});
  states_ = draws.final_states;
  return draws;
}

void GibbsChains::advance(std::uint64_t sweeps) { run({{gibbs_sweeps(target_.network, target_.temperature, sweeps)}}); }

Records GibbsChains::record(std::size_t records, std::uint64_t every) {
  engine::Draws draws = run(recording(target_, records, every));
  return {std::move(draws.states), std::move(draws.numbers.at(energy_record))};
}

std::unique_ptr<Chains> GibbsChains::first(std::size_t few) {
  return std::make_unique<GibbsChains>(target_, cycle_rows(states_, few), derive_seed(seed_, runs_++));
}

// Even steps in 1 / T.
void GibbsChains::cool(std::uint64_t sweeps) {
  const std::uint64_t stages = std::min(sweeps, max_cooling_stages);
  model::Schedule schedule;
  for (std::uint64_t stage = 1; stage <= stages; ++stage) {
    const std::uint64_t length = sweeps * stage / stages - sweeps * (stage - 1) / stages;
    schedule.steps.push_back(gibbs_sweeps(target_.network, target_.temperature * stages / stage, length));
  }
  run(schedule);
}

Array random_starts(const model::Network& network, std::size_t chains) {
  const Shape shape{chains, network.unit_count()};
  return Array::from_int8(shape, std::vector(element_count(shape), static_cast<std::uint8_t>(unknown_int8)));
}

}  // namespace nnp::inference
