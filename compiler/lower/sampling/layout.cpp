#include "compiler/lower/sampling/layout.h"

#include <stdexcept>

#include "compiler/lower/sampling/clusters.h"

namespace nnp::lower {

void Layout::update_by(const KernelContext& context, Value kind, Value target, Value beta) const {
  const std::vector<UpdateKind>& kinds = context.spec.summary.updates;
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    context.builder.when(equal(kind, index), [&] { update(kinds[index], target, beta); });
  }
}

model::Polynomial Layout::energy_terms(const SamplingSpec& spec) const {
  const model::Network& network = spec.network;
  model::Polynomial energy = network.higher_terms.polynomial;
  for (model::Row row = 0; row < network.row_count(); ++row) {
    energy.add_term(-network.biases[row], std::array{row});
    if (network.group_of_row(row).domain == model::Domain::gaussian) energy.add_term(0.5, std::array{row, row});
  }
  for_each_connection(
      network, [&](model::Row from, model::Row to, double weight) { energy.add_term(-weight, std::array{from, to}); });
  return energy;
}

Value Layout::place(Value unit) const {
  return convert(read(unit, unit.builder->constant(Element::i64, 0)) > 0, Element::i16);
}

void Layout::set_place(const KernelContext& context, Value unit, Value places) const {
  const Value part = context.index(0);
  write(unit, part, select(places > 0, 1, context.off_value(unit, read(unit, part).element())));
}

bool has_plain_chances(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  return spec.network.is_two_valued() && !plan.blank_spins && plan.reference_biases.empty();
}

// Coarse weights make ties, which integers keep exact, and a huge one would round away the others in its sum.
bool suits_single_precision(const SamplingSpec& spec) {
  if (spec.step && spec.weight == Element::i8) return false;
  const double largest = spec.magnitudes().most;
  const double temperature = spec.plan.reference_temperature;
  return 1e-10 < largest && largest < 1e3 && largest < 1e3 * temperature && temperature < 1e10;
}

std::optional<LayoutCandidate> find_layout(const SamplingSpec& spec) {
  constexpr std::array layouts{std::pair("lanes", consider_lanes),   std::pair("bits", consider_bits),
                               std::pair("bytes", consider_bytes),   std::pair("cached", consider_cached),
                               std::pair("levels", consider_levels), std::pair("layers", consider_layers),
                               std::pair("potts", consider_potts),   std::pair("potts_levels", consider_potts_levels),
                               std::pair("tiles", consider_tiles),   std::pair("tracked", consider_tracked)};
  constexpr std::array on_gpus{consider_lanes, consider_bits, consider_cached, consider_tracked};
  std::optional<LayoutCandidate> best;
  for (const auto& [name, consider] : layouts) {
    if (!spec.plan.layout.empty() && spec.plan.layout != name) continue;
    if (!spec.plan.batch.empty() && consider != consider_bits) continue;
    if (spec.plan.plain_weights && consider != consider_lanes) continue;
    if (spec.plan.for_gpu && (spec.summary.has_clusters || std::ranges::count(on_gpus, consider) == 0)) continue;
    spec.poll();
    std::optional<LayoutCandidate> candidate = consider(spec);
    if (!candidate || (spec.summary.has_clusters && !Clusters::suit(spec, *candidate))) continue;
    if (spec.summary.has_clusters) candidate->cycles += Clusters::cycles(spec, *candidate);
    if (best && candidate->cycles >= best->cycles) continue;
    best = std::move(candidate);
    best->name = name;
  }
  return best;
}

LayoutCandidate choose_layout(const SamplingSpec& spec) {
  std::optional<LayoutCandidate> best = find_layout(spec);
  if (!best) throw std::logic_error("the layout " + spec.plan.layout + " cannot run this");
  return *std::move(best);
}

}  // namespace nnp::lower
