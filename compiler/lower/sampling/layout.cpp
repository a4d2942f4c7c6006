#include "compiler/lower/sampling/layout.h"

#include <stdexcept>

namespace nnp::lower {

Offer choose_layout(const Problem& problem) {
  std::optional<Offer> best;
  for (const auto make_offer : {offer_lanes, offer_bits, offer_cached, offer_levels, offer_layers}) {
    problem.poll();
    std::optional<Offer> offer = make_offer(problem);
    if (!offer || (!problem.plan.layout.empty() && offer->name != problem.plan.layout)) continue;
    if (!best || offer->cycles < best->cycles) best = std::move(offer);
  }
  if (!best) throw std::logic_error("the layout " + problem.plan.layout + " cannot run this");
  return *std::move(best);
}

}  // namespace nnp::lower
