#include "runtime/methods/optimise/run_chains.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/reach.h"
#include "runtime/methods/optimise/temperatures.h"

namespace nnp::optimise {
namespace {

constexpr int most_raises = 5;
constexpr double raise_factor = 3;

bool needs_penalties(const model::Analysis& analysis, const engine::ChainProgram& program) {
  const auto& groups = program.kernel().groups;
  for (std::size_t form = 0; groups && form < groups->is_live.size(); ++form) {
    if (groups->is_live[form] && analysis.forms()[form].is_hard()) return true;
  }
  return false;
}

// It is enough to hold against both the objective and the schedule's lowest temperature.
double starting_weight(const model::Analysis& analysis, const model::Schedule& schedule, const Context& context) {
  double coldest = std::numeric_limits<double>::infinity();
  for (std::size_t step = 0; step < schedule.size(); ++step) {
    const auto* update = std::get_if<model::Update>(&schedule.shapes()[schedule.shape_numbers()[step]]);
    if (update == nullptr || !is_stochastic(update->rule)) continue;
    // Every rung of a ladder gives results, so it must hold on the hottest.
    double temperature = schedule.values()[step];
    for (const double rung : update->ladder) temperature = std::isinf(rung) ? temperature : std::max(temperature, rung);
    coldest = std::min(coldest, temperature);
  }
  const double penalty = first_penalty(measure_scales(SearchChain::Program(analysis, context)));
  return std::max(penalty, std::isinf(coldest) ? 0 : frozen_cost * coldest);
}

// True if any was raised.
bool raise_if_infeasible(const model::Network& network, const Array& states, std::vector<double>& penalties) {
  std::vector<bool> is_infeasible(states.shape().front());
  std::vector<double> raised = penalties;
  engine::for_each_broken(network, states, [&](std::size_t chain, std::size_t constraint) {
    if (network.constraints[constraint].penalty) return;
    is_infeasible[chain] = true;
    raised[constraint] = raise_factor * penalties[constraint];
  });
  if (2 * static_cast<std::size_t>(std::ranges::count(is_infeasible, false)) >= is_infeasible.size()) return false;
  penalties = std::move(raised);
  return true;
}

// Leaves the penalties that it settles on in the inputs. The program may be for the first few of the run's chains.
engine::Draws run_with_penalties(const model::Analysis& analysis, const model::Schedule& schedule,
                                 const engine::ChainProgram& program, std::size_t chains, engine::RunInputs& inputs) {
  const model::Network& network = analysis.network;
  const double weight = starting_weight(analysis, schedule, program.context);
  for (const model::Constraint& constraint : network.constraints)
    inputs.penalties.push_back(constraint.penalty ? 0 : weight);
  engine::RunInputs reviewed = inputs;
  const bool can_change = !program.summary.updates.empty();
  reviewed.review = [&, raises = can_change ? 0 : most_raises](const Array& states,
                                                               std::vector<double>& penalties) mutable {
    const bool goes_on = raises++ < most_raises && raise_if_infeasible(network, states, penalties);
    inputs.penalties = penalties;
    return goes_on;
  };
  engine::Draws draws = engine::run_once(program, schedule, std::move(reviewed));
  std::optional<std::vector<double>> lowered;
  try {
    lowered = penalties_to_mix({analysis, schedule, program, inputs, draws, chains});
  } catch (Unmixed& unmixed) {
    draws.unmixed = std::move(unmixed.error);
  }
  if (!lowered) return draws;
  inputs.penalties = std::move(*lowered);
  draws = {};
  return engine::run_once(program, schedule, inputs);
}

}  // namespace

engine::Draws run_chains(const model::Analysis& analysis, const model::Schedule& schedule, std::size_t chains,
                         std::uint64_t seed, engine::Starts starts, const Context& context, bool hurries) {
  const engine::ChainProgram program(analysis, schedule, engine::plan_for(analysis.network, chains, starts.clamp),
                                     context);
  engine::RunInputs inputs{.seed = seed, .starts = std::move(starts), .hurries = hurries};
  if (!needs_penalties(analysis, program)) return engine::run_once(program, schedule, std::move(inputs));
  return run_with_penalties(analysis, schedule, program, chains, inputs);
}

std::vector<double> settled_penalties(const model::Analysis& analysis, const model::Schedule& schedule,
                                      std::size_t chains, std::uint64_t seed, const Context& context) {
  if (!analysis.needs_forms()) return {};
  // No block holds more, so the first chains are those of the whole run.
  constexpr std::size_t most_chains = 32;
  const engine::ChainProgram program(analysis, schedule, {.chains = std::min(chains, most_chains)}, context);
  engine::RunInputs inputs{seed};
  if (!needs_penalties(analysis, program)) return {};
  const engine::Draws draws = run_with_penalties(analysis, schedule, program, chains, inputs);
  if (draws.unmixed) throw Error(*draws.unmixed);
  return inputs.penalties;
}

}  // namespace nnp::optimise
