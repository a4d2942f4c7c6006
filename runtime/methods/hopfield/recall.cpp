#include "runtime/methods/hopfield/recall.h"

#include <cmath>

namespace nnp::hopfield {

engine::Draws recall(const model::Network& network, const Array& probes, model::UpdateOrder order, std::uint64_t seed,
                     const Context& context) {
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
  const model::Schedule schedule{{{model::UntilStable{{{sweep}}}}}};
  return engine::Sampler(network, schedule, plan, context).run(schedule, {.seed = seed, .start = std::move(start)});
}

}  // namespace nnp::hopfield
