#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// States judged against the whole of a network, as it was written.
namespace nnp::engine {

struct Assessment {
  std::vector<double> energies;        // with higher terms and the penalty of each broken `prefer`
  std::vector<std::uint8_t> feasible;  // 1 where every `require` holds
};

// For each state along the last axis. A state with a `?` has the energy `?`, and meets no `require`.
Assessment assess(const model::Network& network, const Array& states, const Context& context);

// Also turns an objective into an energy. Subtracting from zero never gives -0.
inline double objective_of(const model::Network& network, double energy) {
  return network.maximizes ? 0 - energy : energy;
}

// Whether there is no more to the network than its biases and weights.
inline bool is_pairwise(const model::Network& network) {
  return network.constraints.empty() && network.higher_terms.term_count() == 0;
}

// The names of the `require` constraints that one state breaks, in the order written; or of the `prefer` ones.
std::vector<std::string> violations(const model::Network& network, std::span<const double> state, bool soft = false);

// How far rounding can move the polynomial's value, so that 0.1 + 0.2 <= 0.3 holds. It is zero for whole numbers.
double rounding_tolerance(const model::Polynomial& polynomial);

// The feature of each row in one state.
std::vector<double> features_of(const model::Network& network, std::span<const double> state);

double value_of(const model::Polynomial& polynomial, std::span<const double> features);

}  // namespace nnp::engine
