#pragma once

#include <optional>
#include <string_view>

#include "runtime/script/states.h"

// Arguments that may be left out, as the builtins for sampling and probabilities take them.
namespace nnp::script {

std::optional<std::size_t> optional_count(const Call& call, std::string_view name, std::size_t least);

// A `start` or a `clamp`, as [rows, units].
std::optional<Array> optional_states(const Call& call, std::string_view name, const model::Network& network);
// The same, where a batch is an error.
std::optional<Array> optional_state(const Call& call, std::string_view name, const model::Network& network);

}  // namespace nnp::script
