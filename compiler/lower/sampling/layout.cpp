#include "compiler/lower/sampling/layout.h"

#include <stdexcept>

namespace nnp::lower {

LayoutCandidate choose_layout(const SamplingSpec& spec) {
  std::optional<LayoutCandidate> best;
  for (const auto consider : {consider_lanes, consider_bits, consider_cached, consider_levels, consider_layers}) {
    spec.poll();
    std::optional<LayoutCandidate> candidate = consider(spec);
    if (!candidate || (!spec.plan.layout.empty() && candidate->name != spec.plan.layout)) continue;
    if (!best || candidate->cycles < best->cycles) best = std::move(candidate);
  }
  if (!best) throw std::logic_error("the layout " + spec.plan.layout + " cannot run this");
  return *std::move(best);
}

}  // namespace nnp::lower
