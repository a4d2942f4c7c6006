#pragma once

#include <map>

#include "runtime/engine/chain_batch.h"
#include "tests/support/contexts.h"
#include "tests/support/networks.h"

// What the rules do to small networks, by brute force.
namespace nnp::testing {

inline constexpr double penalty_weight = 0.9;

using Distribution = std::map<State, double>;

model::Update sweep(const model::Network& network, model::UpdateRule rule, double temperature = 1,
                    model::UpdateOrder order = model::UpdateOrder::by_index);
engine::Draws run(const model::Network& network, const model::Schedule& schedule, const engine::ChainPlan& plan,
                  const engine::RunInputs& inputs = {}, const Context& context = jit);
State row_of(const Array& states, std::size_t row);

double penalised_energy(const model::Network& network, const State& state);
// One step of a rule from its definition, by comparing energies: the chance of each value of the unit.
std::map<double, double> transition(const model::Network& network, State state, model::Unit unit,
                                    model::UpdateRule rule, double temperature);
Distribution after_sweep(const model::Network& network, const Distribution& start, std::vector<model::Unit> units,
                         model::UpdateRule rule, double temperature, model::UpdateOrder order);

// Each count lies within five standard deviations, and a state that cannot occur never does.
void expect_drawn_from(const Distribution& expected, const Array& states);

}  // namespace nnp::testing
