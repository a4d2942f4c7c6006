#include "runtime/language/builtins/inference_arguments.h"

namespace nnp::language {

std::optional<std::size_t> optional_count(const Call& call, std::string_view name, std::size_t least) {
  return call.has(name) ? std::optional(call.count(name, least)) : std::nullopt;
}

std::optional<bool> optional_boolean(const Call& call, std::string_view name) {
  return call.has(name) ? std::optional(call.boolean(name)) : std::nullopt;
}

std::optional<Array> single_clamp(const Call& call, const model::Network& network) {
  if (!call.has("clamp")) return std::nullopt;
  States states = read_states(call, "clamp", network, partial_states);
  if (states.count() != 1) {
    call.fail_at("clamp", "`clamp` must be one state here, but this is a batch of {}", states.count());
  }
  return std::move(states.rows);
}

}  // namespace nnp::language
