#pragma once

#include <optional>
#include <random>

#include "tests/support/networks.h"

// Random problems with constraints and higher terms, and their answers by brute force. Shares no logic with the
// product.
namespace nnp::testing {

// Every coefficient is a multiple of `step`, so a sum that misses its bound misses by that much.
model::Network random_problem(std::size_t units, double step, std::mt19937& random);

// n by n binary units with one on in each row and each column. `tour` couples only neighbouring rows.
model::Network random_assignment(std::uint32_t n, bool tour, std::mt19937& random);

model::Constraint linear_constraint(const std::vector<model::Row>& rows, const std::vector<double>& coefficients,
                                    model::Relation relation, double bound);

bool naive_feasible(const model::Network& network, const State& state);
// With higher terms and broken preferences.
double naive_whole_energy(const model::Network& network, const State& state);
// None if no state is feasible.
std::optional<double> naive_optimum(const model::Network& network);

}  // namespace nnp::testing
