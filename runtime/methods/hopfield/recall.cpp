#include "runtime/methods/hopfield/recall.h"

#include <cmath>

namespace nnp::hopfield {

engine::Draws recall(const model::Analysis& analysis, const Array& probes, model::UpdateOrder order, std::uint64_t seed,
                     const Context& context) {
  const model::Network& network = analysis.network;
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
