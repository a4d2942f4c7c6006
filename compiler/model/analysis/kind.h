#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/model/network.h"

namespace nnp::model {

enum class Kind { feedforward, recurrent, hopfield, restricted, boltzmann };

// It has directed connections, or inputs or outputs and nothing that makes an energy.
bool is_circuit(const Network& network);

// An order in which each unit comes after those that feed it. A circuit with a loop has none.
std::optional<std::vector<Unit>> feedforward_order(const Network& network);

// Only a description: one may sample a Hopfield network.
Kind kind_of(const Network& network);
std::string_view name_of(Kind kind);

}  // namespace nnp::model
