#include "runtime/methods/hopfield/recall.h"

#include <cmath>

#include "runtime/methods/hopfield/shortcuts.h"

namespace nnp::hopfield {

engine::Draws recall(const model::Analysis& analysis, const Array& probes, model::UpdateOrder order, std::uint64_t seed,
                     const Context& context) {
  const model::Network& network = analysis.network;
  if (order == model::UpdateOrder::by_index && !context.wants_gpu()) {
    if (std::optional<Array> states = nearest_patterns(network, probes, context)) return {.final_states = *states};
    if (std::optional<Array> states = settle_together(analysis, probes, context)) return {.final_states = *states};
  }
  engine::ChainPlan plan{.chains = probes.shape()[0]};
  Array start = probes;
  for (const model::Group& group : network.groups) {
    if (group.domain == model::Domain::categorical) continue;
    for (std::size_t row = 0; row < plan.chains; ++row) {
      const std::size_t first = row * network.unit_count();
      for (std::size_t at = first + group.units.begin; at < first + group.units.end; ++at) {
        if (!std::isnan(start[at])) continue;
        start.set(at, 0);
        plan.blank_spins |= group.domain == model::Domain::spin;
      }
    }
  }
  const model::Update sweep{.who = {{0, network.unit_count()}}, .rule = model::UpdateRule::threshold, .order = order};
  const model::Schedule schedule = model::until_stable(sweep);
  return engine::run_once(engine::ChainProgram(analysis, schedule, plan, context), schedule,
                          {seed, {std::move(start)}});
}

}  // namespace nnp::hopfield
