#pragma once

#include <optional>
#include <string_view>

#include "runtime/language/values/states.h"

// Arguments that may be left out, as the builtins for sampling, probabilities and learning take them.
namespace nnp::language {

std::optional<std::size_t> optional_count(const Call& call, std::string_view name, std::size_t least);
std::optional<bool> optional_boolean(const Call& call, std::string_view name);

// The argument `clamp` as [1, units], where a batch is an error.
std::optional<Array> single_clamp(const Call& call, const model::Network& network);

}  // namespace nnp::language
