#include "compiler/lower/sampling/records.h"

#include <algorithm>

#include "compiler/lower/sampling/layouts/bit_sums.h"

namespace nnp::lower {
namespace {

// Of each chain, where they run a batch of networks.
Tables offsets_of(const SamplingSpec& spec, std::size_t chains_per_block) {
  const ChainPlan& plan = spec.plan;
  std::vector<double> offsets;
  for (const model::Analysis* each : plan.batch)
    offsets.insert(offsets.end(), plan.chains / plan.batch.size(), each->network.offset);
  offsets.resize(offsets.size() + chains_per_block, spec.network.offset);
  return {kernel::table_of("offsets", std::move(offsets))};
}

}  // namespace

void Measures::measure(Value number, const ExpressionCode::Take& take) const {
  const ScheduleSummary& summary = block_.context.spec.summary;
  std::vector<const model::Expression*> measures;
  for (const auto* shared : by_number(summary.measures)) measures.push_back(shared->get());
  evaluate(measures, number, summary.has_twins, take);
}

void Measures::energy(bool as_sampled, const ExpressionCode::Take& take) const {
  const KernelContext& context = block_.context;
  const int lanes = block_.candidate.lanes;
  const auto add_offsets = [&](Value part, Value energies) {
    const Buffer offsets = context.weight_tables([chains = block_.candidate.chains_per_block()](
                                                     const SamplingSpec& spec) { return offsets_of(spec, chains); })[0];
    const bool is_batch = !context.spec.plan.batch.empty();
    take(part, energies + (is_batch ? offsets.load(block_.first_chain + part * lanes, lanes) : offsets.load(0)));
  };
  const ExpressionCode::Take give = as_sampled ? take : add_offsets;
  if (block_.candidate.has_energy) {
    return block_.for_each_part([&](Value part) { give(part, block_.layout.energy(part, as_sampled)); });
  }
  const model::Expression terms{block_.layout.energy_terms(context.spec)};
  evaluate(std::array{&terms}, context.index(0), false, give);
}

void Measures::evaluate(std::span<const model::Expression* const> expressions, Value number, bool has_twins,
                        const ExpressionCode::Take& take) const {
  const KernelContext& context = block_.context;
  const LayoutCandidate& candidate = block_.candidate;
  const Value replica = block_.replicas.current();
  const auto at_row = [&](Value row, const std::function<Value(Value own_row)>& read) {
    if (!has_twins) return read(row);
    const Value is_twins = row >= context.row_count;
    block_.replicas.enter(replica - as_index(is_twins));
    const Value found = read(select(is_twins, row - context.row_count, row));
    block_.replicas.enter(replica);
    return found;
  };
  ExpressionCode::Reader reader{
      [&](Value row, Value part) { return at_row(row, [&](Value own) { return block_.layout.read(own, part); }); },
      block_.parts_in_use(), [&](bool as_sampled, const ExpressionCode::Take& push) { energy(as_sampled, push); }};
  const bool has_spins = context.spec.network.has_domain(model::Domain::spin);
  if (candidate.has_planes && !(has_spins && context.spec.network.has_domain(model::Domain::binary))) {
    reader.sum_run = [&](const ExpressionCode::Run& run, const ExpressionCode::Take& add) {
      const auto plane = [&](Value row) { return at_row(row, [&](Value own) { return block_.layout.plane(own); }); };
      sum_in_planes(run, has_spins, plane, reader.parts, add);
    };
  }
  const ExpressionCode code(context.builder, expressions,
                            {candidate.feature, static_cast<std::uint16_t>(candidate.lanes)}, true, candidate.parts);
  code.evaluate(number, reader);
  block_.for_each_part([&](Value part) { take(part, code.result(part)); });
}

}  // namespace nnp::lower
