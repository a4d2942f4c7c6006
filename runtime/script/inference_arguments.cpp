#include "runtime/script/inference_arguments.h"

namespace nnp::script {

std::optional<std::size_t> optional_count(const Call& call, std::string_view name, std::size_t least) {
  return call.has(name) ? std::optional(call.count(name, least)) : std::nullopt;
}

std::optional<Array> optional_states(const Call& call, std::string_view name, const model::Network& network) {
  if (!call.has(name)) return std::nullopt;
  States states = read_states(call, name, network, partial_states);
  if (states.count() == 0) call.fail_at(name, "`{}` has no rows", name);
  return std::move(states.rows);
}

std::optional<Array> optional_state(const Call& call, std::string_view name, const model::Network& network) {
  std::optional<Array> states = optional_states(call, name, network);
  if (states && states->shape().front() > 1) {
    call.fail_at(name, "`{}` must be one state here, but this is a batch of {}", name, states->shape().front());
  }
  return states;
}

}  // namespace nnp::script
