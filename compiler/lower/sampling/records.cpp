#include "compiler/lower/sampling/records.h"

#include "compiler/lower/scoring/expression_code.h"

namespace nnp::lower {
namespace {

// Of a network that needs no forms, without the offset.
model::Expression energy_polynomial(const model::Network& network) {
  model::Polynomial energy = network.higher_terms.polynomial;
  for (model::Row row = 0; row < network.row_count(); ++row) {
    energy.add_term(-network.biases[row], std::array{row});
    if (network.group_of_row(row).domain == model::Domain::gaussian) energy.add_term(0.5, std::array{row, row});
  }
  for_each_connection(
      network, [&](model::Row from, model::Row to, double weight) { energy.add_term(-weight, std::array{from, to}); });
  return {std::move(energy)};
}

}  // namespace

Value measure_lanes(const Block& block, Value measure, Value part) {
  const KernelContext& context = block.context;
  const kernel::Type feature{block.candidate.feature, static_cast<std::uint16_t>(block.candidate.lanes)};
  ExpressionCode::Reader reader{[&](Value row) { return block.layout.read(row, part); }};
  reader.energy = [&](bool as_sampled) {
    Value energy;
    if (block.candidate.has_energy) {
      energy = block.layout.energy(part, as_sampled);
    } else {
      const model::Expression terms = energy_polynomial(context.spec.network);
      energy = ExpressionCode(context.builder, std::array{&terms}, feature, true).evaluate(context.index(0), reader);
    }
    if (as_sampled) return energy;
    const auto offset = [](const SamplingSpec& spec) {
      return Tables{kernel::table_of("offset", std::vector{spec.network.offset})};
    };
    return energy + context.weight_tables(offset)[0].load(0);
  };
  std::vector<const model::Expression*> measures;
  for (const auto* shared : by_number(context.spec.summary.measures)) measures.push_back(shared->get());
  return ExpressionCode(context.builder, measures, feature, true).evaluate(measure, reader);
}

}  // namespace nnp::lower
