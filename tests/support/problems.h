#pragma once

#include <optional>
#include <random>

#include "tests/support/networks.h"

// Random problems with constraints and higher terms, and their answers by brute force. Shares no logic with the
// product.
namespace nnp::testing {

// Every coefficient is a multiple of `step`, so a sum that misses its bound misses by that much.
model::Network random_problem(std::size_t units, double step, std::mt19937& random);

// Adds terms of three and four units, with coefficients of one or two steps.
void add_higher_terms(model::Network& network, std::size_t count, double step, std::mt19937& random);
// A few functions of short sums with whole coefficients, nested up to that deep. No gaussian unit is in them.
model::Expression random_functions(const model::Network& network, double step, int depth, std::mt19937& random);
// With any relation, and now and then a product, a function or a penalty.
model::Constraint random_constraint(const model::Network& network, double step, std::mt19937& random);

// n by n binary units with one on in each row and each column. `tour` couples only neighbouring rows.
model::Network random_assignment(std::uint32_t n, bool tour, std::mt19937& random);

model::Constraint linear_constraint(const std::vector<model::Row>& rows, const std::vector<double>& coefficients,
                                    model::Relation relation, double bound);

bool naive_feasible(const model::Network& network, const State& state);
// With higher terms and broken preferences.
double naive_whole_energy(const model::Network& network, const State& state);
// Of the requirements, where each is linear and has that weight.
double naive_penalty(const model::Network& network, const State& state, double weight);
// None if no state is feasible.
std::optional<double> naive_optimum(const model::Network& network);

}  // namespace nnp::testing
