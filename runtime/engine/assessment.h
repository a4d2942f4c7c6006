#pragma once

#include <cstdint>
#include <functional>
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

// The offset changes no probability, but a large one would round away the differences between energies.
enum class Offset : std::uint8_t { counted, left_out };

// For each state along the last axis. A state with a `?` has the energy `?`, and meets no `require`.
Assessment assess(const model::Network& network, const Array& states, const Context& context,
                  Offset offset = Offset::counted);

// Calls visit(state, constraint) for each constraint that each of the states breaks. Both are indices.
void for_each_broken(const model::Network& network, const Array& states,
                     const std::function<void(std::size_t state, std::size_t constraint)>& visit);

// The names of the `require` constraints that one state breaks, in the order written; or of the `prefer` ones.
std::vector<std::string> violations(const model::Network& network, std::span<const double> state, bool soft = false);

// Also turns an objective into an energy. Subtracting from zero never gives -0.
inline double objective_of(const model::Network& network, double energy) {
  return network.maximizes ? 0 - energy : energy;
}

// The feature of each row in one state.
std::vector<double> features_of(const model::Network& network, std::span<const double> state);

}  // namespace nnp::engine
