// Chains in lanes, with the value of every form kept up to date. It runs any network, and it alone runs those with
// constraints or functions of sums. Its parts are in ../tracked.

#include <algorithm>
#include <bit>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/teams.h"
#include "compiler/lower/sampling/tracked/arrangement.h"
#include "compiler/lower/sampling/tracked/moves.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;
using Kind = model::MoveGroup::Kind;

// Two rows share a zone if every update takes both or neither.
std::vector<std::uint32_t> zones_of(const SamplingSpec& spec) {
  std::vector<std::uint32_t> zones(spec.network.row_count());
  std::uint32_t last_zone = 0;
  for (const auto& [who, number] : spec.summary.targets) {
    if (unit_count_of(who) == spec.network.unit_count()) continue;
    std::map<std::uint32_t, std::uint32_t> taken_part;
    for (const model::Range units : who) {
      const model::Range rows = rows_of(spec.network, units);
      for (model::Row row = rows.begin; row < rows.end; ++row) {
        const auto [part, is_new] = taken_part.try_emplace(zones[row], last_zone + 1);
        last_zone += is_new ? 1 : 0;
        zones[row] = part->second;
      }
    }
  }
  return last_zone == 0 ? std::vector<std::uint32_t>() : zones;
}

std::shared_ptr<const model::MoveGroups> groups_for(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  model::Freedom freedom{.zones = zones_of(spec), .tours = !plan.changing_weights};
  const auto find = [&] { return std::make_shared<const model::MoveGroups>(find_move_groups(spec.analysis, freedom)); };
  auto groups = freedom.zones.empty() && freedom.tours ? spec.analysis.move_groups() : find();
  const bool is_synchronous = spec.summary.has(UpdateOrder::synchronously);
  if (groups->permutations.empty() || (!plan.clamps && !is_synchronous)) return groups;
  freedom.held = plan.shared_clamp;
  freedom.permutations = !plan.shared_clamp.empty() && !is_synchronous;
  return find();
}

class TrackedLayout final : public Layout {
 public:
  TrackedLayout(const KernelContext& context, const model::MoveGroups& groups, kernel::Type number,
                const std::optional<RowSpans>& spans)
      : context_(context),
        builder_(context.builder),
        groups_(context, groups),
        chains_(context, groups, number, spans) {
    if (Trades::are_needed(context.spec, groups)) trades_.emplace(context, groups_, chains_);
    const auto provides_for = [&](Kind kind) { return groups_.provides_for(kind); };
    if (std::ranges::none_of(std::array{Kind::choice, Kind::line, Kind::fixed}, provides_for)) return;
    given_ = builder_.scratch("given", Element::u8, groups.group_of.size() * number.lanes);
    is_arranged_ = builder_.scratch("is_arranged", Element::u8, context.spec.summary.targets.size());
  }

  Value read(Value row, Value) const override { return chains_.feature(row); }
  void write(Value row, Value, Value features) const override { chains_.overwrite(row, features); }
  void set_active(Value, Value mask) const override { chains_.set_active(mask); }

  void set_free(Value unit, Value, Value mask) const override {
    for_each_row(unit, [&](Value row) { chains_.set_free(row, mask); });
  }

  void set_given(Value unit, Value, Value mask) const override {
    if (!given_) return;
    for_each_row(unit, [&](Value row) { given_->store(row * chains_.lanes(), convert(mask, Element::u8)); });
  }

  // A start stays as it was given until an update needs it otherwise.
  void complete() const override {
    if (trades_) trades_->restart();
    if (!given_) return;
    const auto is_open = [&](Value row) { return equal(given_->load(row * chains_.lanes(), chains_.lanes()), 0); };
    arrange(context_, groups_, chains_, groups_.whole_target(), is_open, false);
    builder_.loop(0, groups_.whole_target(), [&](Value target) { is_arranged_.store(target, 0); });
  }

  void start() const override { chains_.restart(); }

  void update_by(const KernelContext&, Value kind, Value target, Value beta) const override {
    if (given_) {
      builder_.seldom(equal(is_arranged_.load(target), 0), [&] {
        is_arranged_.store(target, 1);
        const auto is_open = [&](Value row) { return chains_.is_free(row); };
        builder_.when(arrange(context_, groups_, chains_, target, is_open, true), [&] { chains_.restart(); });
      });
    }
    Moves(context_, groups_, chains_, trades_, kind, beta).update(target);
  }

  Value energy(Value, bool with_penalties) const override {
    const Cost whole = chains_.whole();
    return (with_penalties ? whole.total() : whole.energy) * context_.step();
  }

 private:
  void for_each_row(Value unit, const std::function<void(Value)>& body) const {
    const Value first = context_.first_row(unit);
    builder_.loop(first, context_.first_row(unit + 1), body);
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  GroupTables groups_;
  TrackedChains chains_;
  std::optional<Trades> trades_;
  std::optional<Buffer> given_;
  Buffer is_arranged_;  // for each target
};

}  // namespace

std::optional<LayoutCandidate> consider_tracked(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  if (plan.blank_spins || spec.network.is_directed() || (spec.acts_pairwise() && plan.layout.empty()))
    return std::nullopt;
  const std::shared_ptr<const model::MoveGroups> groups = groups_for(spec);
  const Element element = FormValues::fits_single_precision(spec, *groups) ? Element::f32 : Element::f64;
  // Chains that share a vector visit the same rows.
  const bool is_alone =
      plan.for_gpu || spec.summary.has_random_order() || !groups->permutations.empty() || spec.is_general;
  const std::size_t lanes = is_alone ? 1 : std::bit_ceil(std::min(plan.chains, 128 / size_of(element)));
  const double vectors = std::max(1.0, static_cast<double>(lanes * size_of(element)) / 32);

  std::optional<RowSpans> spans = row_spans_of(spec, element);
  const double summing = (spec.mean_degree + 2) * (0.7 + 0.8 * vectors);
  const double keeping = static_cast<double>(lanes) * (2 + 0.1 * (20 + spans->cycles_per_row));
  if (!spec.is_general && (summing < keeping || !fields_stay_accurate(spec))) spans = std::nullopt;

  const double rows = std::max<double>(spec.network.row_count(), 1);
  const double mentions = static_cast<double>(spec.analysis.forms().mentions.items().size()) / rows;
  const double per_row =
      30 + 1.6 * static_cast<double>(lanes) + (spans ? keeping : summing) + mentions * (4 + 4 * vectors);
  const double tries = Trades::are_needed(spec, *groups) || !groups->permutations.empty() ? 3 : 1;
  const kernel::Type number{element, static_cast<std::uint16_t>(lanes)};
  const double per_unit = tries * per_row * rows / std::max(spec.network.unit_count(), 1U);
  const Team team =
      plan.for_gpu ? lone_threads(spec, 1, 4 * per_unit) : Team{0, spec.blocks_of(number.lanes) * per_unit};
  return LayoutCandidate{
      .description = text("{}, keeping the sums of higher terms and constraints up to date",
                          lanes == 1 ? "one chain at a time" : text("{} chains in vector lanes", lanes)),
      .lanes = number.lanes,
      .feature = element,
      .has_energy = true,
      .groups = groups,
      .cycles = team.cycles,
      .threads = team.threads,
      .make = [=](const KernelContext& context) {
        return std::make_unique<TrackedLayout>(context, *groups, number, spans);
      }};
}

}  // namespace nnp::lower
