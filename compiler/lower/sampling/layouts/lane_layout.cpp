// Chains in the lanes of a vector, which walks one list of neighbours for all of them. It runs any network that
// needs no forms.

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/neighbour_sums.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/lower/sampling/teams.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;

// Real weights are summed in f32 first, which is twice as quick, and again in f64 only on a close call.
// That needs numbers well inside the range of f32.

bool suits_rough_sums(const SamplingSpec& spec) {
  if (spec.step || spec.plan.plain_weights || !spec.network.is_two_valued()) return false;
  const double largest = spec.magnitudes().most;
  return 1e-15 < largest && largest < 1e15;
}

class LaneLayout final : public Layout {
 public:
  LaneLayout(const KernelContext& context, int lanes, Element feature)
      : context_(context),
        lanes_(lanes),
        reference_(reference_table(context)),
        state_(context.builder.scratch("state", feature, (std::size_t{context.spec.network.row_count()} + 1) * lanes)),
        sums_(context, state_, lanes, {context.spec.field, context.spec.has_higher_terms()}) {
    const SamplingSpec& spec = context.spec;
    kernel::Builder& builder = context.builder;
    const std::size_t features = std::size_t{spec.network.row_count()} * lanes;
    if (spec.summary.has(UpdateOrder::synchronously)) next_ = builder.scratch("next", feature, features);
    if (spec.plan.clamps) free_ = builder.scratch("free", Element::u8, features);
    if (spec.summary.stable_depth > 0) active_ = builder.scratch("active", Element::u8, lanes);
  }

  void start() const override { write(context_.row_count, {}, context_.builder.constant(state_.element, 1, lanes_)); }

  Value read(Value row, Value) const override { return state_.load(row * lanes_, lanes_); }
  void write(Value row, Value, Value features) const override { state_.store(row * lanes_, features); }
  void set_free(Value unit, Value, Value mask) const override {
    free_->store(unit * lanes_, convert(mask, Element::u8));
  }
  void set_active(Value, Value mask) const override { active_->store(0, convert(mask, Element::u8)); }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, lanes_, reference_);
    const Buffer destination = kind.order == UpdateOrder::synchronously ? *next_ : state_;
    for_each_unit_apart(context_, target, kind.order, [&](Value unit) {
      const auto assign = [&](Value row, Value features) {
        if (free_) features = select(free_->load(unit * lanes_, lanes_) > 0, features, read(row, {}));
        if (active_) features = select(active_->load(0, lanes_) > 0, features, read(row, {}));
        destination.store(row * lanes_, features);
      };
      UnitAccess access{lanes_, [&](Value row) { return sums_.field(row); }, [&](Value row) { return read(row, {}); },
                        assign};
      if (sums_.has_rough_field()) access.rough_field = [&](Value row) { return sums_.rough_field(row); };
      rules.update(unit, access);
    });
    if (kind.order != UpdateOrder::synchronously) return;
    context_.for_each_range(target, [&](Value begin, Value end) {
      context_.builder.parallel(context_.first_row(begin), context_.first_row(end),
                                [&](Value row) { write(row, {}, next_->load(row * lanes_, lanes_)); });
    });
  }

  Value energy(Value, bool) const override {
    return context_.energy_from_fields(
        lanes_, [&](Value row) { return KernelContext::RowNumbers{read(row, {}), sums_.field(row), sums_.bias(row)}; });
  }

 private:
  const KernelContext& context_;
  int lanes_;
  std::optional<Buffer> reference_;
  Buffer state_;
  NeighbourSums sums_;
  std::optional<Buffer> next_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
};

}  // namespace

std::optional<LayoutCandidate> consider_lanes(const SamplingSpec& spec) {
  if (spec.analysis.needs_forms() || !ProductLists::suit(spec.network)) return std::nullopt;
  // With higher terms the fields do not give the energy, and the sum that does has its weights built in.
  if (spec.has_higher_terms() && spec.plan.changing_weights && !spec.summary.measures.empty()) return std::nullopt;
  // Chains that share a vector would have to share a permutation too.
  const std::size_t chains = spec.summary.has_random_order() ? 1 : spec.plan.chains;
  const bool is_wide = spec.field == Element::i16 && !spec.summary.has_clusters;
  // A thread of a GPU loads 16 bytes at most, and draws four numbers at a time.
  const std::size_t most_lanes = (is_wide ? 2 : 1) * (spec.plan.for_gpu ? 4 : 16);
  const int lanes = static_cast<int>(std::bit_ceil(std::min(chains, most_lanes)));
  const Element feature = (lanes > 4 || spec.plan.for_gpu) && suits_rough_sums(spec) ? Element::f32 : spec.field;
  const double vectors = std::max(1.0, static_cast<double>(lanes * size_of(feature)) / 32);
  const double loads = spec.mean_degree + mean_other_factors(spec.network);
  const double rule = spec.summary.has_stochastic_rule() ? 14 + 1.6 * lanes : 6 + vectors;
  const Team team =
      spec.plan.for_gpu
          ? team_for(spec, lanes, lanes * size_of(feature),
                     60 + spec.rows_per_unit() * (50 * lanes + loads * (4 + lanes)))
          : Team{0, spec.blocks_of(lanes) * spec.rows_per_unit() * (rule + (loads + 2) * (0.7 + 0.8 * vectors))};
  return LayoutCandidate{
      .description =
          lanes == 1 ? text("one chain at a time, summing {} fields from lists of neighbours", spec.arithmetic_name())
                     : text("{} chains in vector lanes, with {} fields", lanes, spec.arithmetic_name()),
      .lanes = lanes,
      .feature = feature,
      .has_energy = !spec.has_higher_terms(),
      .cycles = team.cycles,
      .threads = team.threads,
      .make = [=](const KernelContext& context) { return std::make_unique<LaneLayout>(context, lanes, feature); }};
}

}  // namespace nnp::lower
