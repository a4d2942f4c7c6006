#include "tests/sampler/transitions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/problems.h"

namespace nnp::testing {

using engine::ChainPlan;
using engine::ChainProgram;
using engine::Draws;
using engine::RunInputs;
using model::Network;
using model::Schedule;
using model::UpdateOrder;
using model::UpdateRule;
using enum model::Domain;

model::Update sweep(const Network& network, UpdateRule rule, double temperature, UpdateOrder order) {
  return {{{0, network.unit_count()}}, rule, temperature, order};
}

Draws run(const Network& network, const Schedule& schedule, const ChainPlan& plan, const RunInputs& inputs,
          const Context& context) {
  return run_once(ChainProgram(model::Analysis(network), schedule, plan, context), schedule, inputs);
}

double penalised_energy(const Network& network, const State& state) {
  return naive_whole_energy(network, state) + naive_penalty(network, state, penalty_weight);
}

State row_of(const Array& states, std::size_t row) {
  State state(states.shape().back());
  states.copy_to(row * state.size(), state);
  return state;
}

std::map<double, double> transition(const Network& network, State state, model::Unit unit, UpdateRule rule,
                                    double temperature) {
  const model::Group& group = network.groups[unit];
  const double present = state[unit];
  std::map<double, double> energies;
  for (const double value : group.domain == categorical ? group.values : State{1, group.domain == spin ? -1.0 : 0.0}) {
    state[unit] = value;
    energies[value] = penalised_energy(network, state);
    // A directed weight pulls on its target alone, from the state as it was.
    for (const model::Edge& arc : network.arcs) {
      if (arc.to == unit) energies[value] -= arc.weight * value * (arc.from == unit ? present : state[arc.from]);
    }
  }
  std::map<double, double> chances;
  double lowest = energies[present];
  double total = 0;
  for (const auto& [value, energy] : energies) {
    lowest = std::min(lowest, energy);
    total += std::exp((energies[present] - energy) / temperature);
  }
  std::optional<double> best;
  for (const auto& [value, energy] : energies) {
    const double ratio = std::exp((energies[present] - energy) / temperature);
    if (energy < lowest + 1e-12 && (!best || group.domain != categorical)) best = value;
    if (rule == UpdateRule::gibbs) chances[value] = ratio / total;
    if (rule == UpdateRule::metropolis && value != present) {
      const double taken = std::min(ratio, 1.0) / static_cast<double>(energies.size() - 1);
      chances[value] = taken;
      chances[present] += 1 / static_cast<double>(energies.size() - 1) - taken;
    }
  }
  if (!is_stochastic(rule))
    chances[rule == UpdateRule::descent && energies[present] < lowest + 1e-12 ? present : *best] = 1;
  return chances;
}

namespace {

// `before` is what the fields see, when that is not the state itself.
Distribution after_units(const Network& network, const Distribution& start, const std::vector<model::Unit>& units,
                         UpdateRule rule, double temperature, const State* before = nullptr) {
  Distribution now = start;
  for (const model::Unit unit : units) {
    Distribution next;
    for (const auto& [state, weight] : now) {
      for (const auto& [value, chance] : transition(network, before ? *before : state, unit, rule, temperature)) {
        State changed = state;
        changed[unit] = value;
        next[changed] += weight * chance;
      }
    }
    now = next;
  }
  return now;
}

}  // namespace

Distribution after_sweep(const Network& network, const Distribution& start, std::vector<model::Unit> units,
                         UpdateRule rule, double temperature, UpdateOrder order) {
  if (order == UpdateOrder::by_index) return after_units(network, start, units, rule, temperature);
  Distribution mixed;
  if (order == UpdateOrder::synchronously) {
    for (const auto& [state, weight] : start) {
      for (const auto& [next, chance] : after_units(network, {{state, weight}}, units, rule, temperature, &state))
        mixed[next] += chance;
    }
    return mixed;
  }
  if (order == UpdateOrder::with_replacement) {
    const std::size_t count = network.unit_count();
    Distribution now = start;
    for (std::size_t turn = 0; turn < count; ++turn) {
      for (model::Unit unit = 0; unit < count; ++unit) {
        // A clamped unit is drawn too, and stays.
        const std::vector<model::Unit> drawn(std::ranges::count(units, unit), unit);
        for (const auto& [next, chance] : after_units(network, now, drawn, rule, temperature))
          mixed[next] += chance / count;
      }
      now = std::exchange(mixed, {});
    }
    return now;
  }
  do {
    for (const auto& [next, chance] : after_units(network, start, units, rule, temperature)) {
      mixed[next] += chance / std::tgamma(units.size() + 1);
    }
  } while (std::ranges::next_permutation(units).found);
  return mixed;
}

void expect_drawn_from(const Distribution& expected, const Array& states) {
  const std::size_t rows = states.size() / states.shape().back();
  Distribution counts;
  for (const auto& [state, chance] : expected) counts[state] = 0;
  for (std::size_t row = 0; row < rows; ++row) ++counts[row_of(states, row)];
  for (const auto& [state, count] : counts) {
    const double chance = expected.contains(state) ? expected.at(state) : 0;
    const double slack = chance > 0 ? 3 : 0;
    ASSERT_NEAR(count, chance * rows, 5 * std::sqrt(std::abs(chance * (1 - chance)) * rows) + slack);
  }
}

}  // namespace nnp::testing
