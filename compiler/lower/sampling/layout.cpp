#include "compiler/lower/sampling/layout.h"

#include <stdexcept>

namespace nnp::lower {

void Layout::update_by(const KernelContext& context, Value kind, Value target, Value beta) const {
  const std::vector<UpdateKind>& kinds = context.spec.summary.updates;
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    context.builder.when(equal(kind, index), [&] { update(kinds[index], target, beta); });
  }
}

bool has_plain_chances(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  return spec.network.is_two_valued() && !plan.blank_spins && !plan.chain_temperatures && plan.reference_biases.empty();
}

LayoutCandidate choose_layout(const SamplingSpec& spec) {
  constexpr std::array layouts{std::pair("lanes", consider_lanes),    std::pair("bits", consider_bits),
                               std::pair("bytes", consider_bytes),    std::pair("cached", consider_cached),
                               std::pair("levels", consider_levels),  std::pair("layers", consider_layers),
                               std::pair("tracked", consider_tracked)};
  std::optional<LayoutCandidate> best;
  for (const auto& [name, consider] : layouts) {
    if (!spec.plan.layout.empty() && spec.plan.layout != name) continue;
    spec.poll();
    std::optional<LayoutCandidate> candidate = consider(spec);
    if (!candidate || (best && candidate->cycles >= best->cycles)) continue;
    best = std::move(candidate);
    best->name = name;
  }
  if (!best) throw std::logic_error("the layout " + spec.plan.layout + " cannot run this");
  return *std::move(best);
}

}  // namespace nnp::lower
