// One chain at a time, with every field kept up to date. A unit that stays as it is costs almost nothing,
// and one that changes adds its row of weights to the fields. It suits dense networks, where changes are
// rare beside connections, and random orders.

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/weight_rows.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/lower/sampling/teams.h"

namespace nnp::lower {
namespace {

using model::UpdateOrder;

constexpr int scan_width = 16;
constexpr int units_per_draw = 512;

class CachedLayout final : public Layout {
 public:
  CachedLayout(const KernelContext& context, const RowSpans& spans)
      : context_(context), builder_(context.builder), rows_(context, spans), reference_(reference_table(context)) {
    const SamplingSpec& spec = context.spec;
    const std::size_t padded = spec.network.row_count() + WeightRows::padding;
    on_rows_ = builder_.scratch("on_rows", Element::u32, padded);
    state_ = builder_.scratch("state", spec.field, padded);
    fields_ = builder_.scratch("fields", spec.field, padded);
    next_ = builder_.scratch("next", spec.field, spec.summary.has(UpdateOrder::synchronously) ? padded : scan_width);
    noise_ = builder_.scratch("noise", Element::f32, builder_.is_for_gpu() ? 0 : units_per_draw);
    if (spec.plan.clamps) free_ = builder_.scratch("free", Element::u8, padded);
  }

  Value read(Value row, Value) const override { return state_.load(row); }
  void write(Value row, Value, Value features) const override { state_.store(row, features); }
  void set_free(Value unit, Value, Value mask) const override { free_->store(unit, convert(mask, Element::u8)); }

  // Chains start from the fields of the state with every unit off, so only the spins that are on cost a row.
  void start() const override {
    builder_.parallel(0, context_.row_count, [&](Value row) { fields_.store(row, rows_.rest_field(row)); });
    const Value usual =
        builder_.constant(state_.element, context_.spec.network.has_domain(model::Domain::spin) ? 2 : 1);
    const Variable count = builder_.variable(context_.index(0));
    builder_.loop(0, context_.row_count, [&](Value row) {
      const Value difference = state_.load(row) - context_.off_value(row, state_.element);
      const Value listed = count.get();
      on_rows_.store(listed, convert(row, Element::u32));
      count.set(select(equal(difference, usual), listed + 1, listed));
      builder_.when(not_equal(difference, usual) & not_equal(difference, 0),
                    [&] { rows_.add(row, difference, fields_); });
    });
    rows_.add_all(on_rows_, count.get(), usual, fields_);
  }

  void update(UpdateKind kind, Value target, Value beta) const override {
    const Rules rules(context_, kind.rule, beta, 1, reference_);
    if (kind.order == UpdateOrder::by_index && context_.spec.network.is_two_valued()) {
      return context_.for_each_range(target, [&](Value begin, Value end) {
        builder_.loop(begin, end, units_per_draw,
                      [&](Value first) { scan_all(rules, first, min(first + units_per_draw, end)); });
      });
    }
    walk(rules, kind, target);
    if (kind.order != UpdateOrder::synchronously) return;
    context_.for_each_range(target, [&](Value begin, Value end) {
      builder_.loop(context_.first_row(begin), context_.first_row(end),
                    [&](Value row) { change(row, next_.load(row)); });
    });
  }

  Value energy(Value, bool) const override {
    return context_.energy_from_fields(
        1, [&](Value row) { return KernelContext::RowNumbers{state_.load(row), fields_.load(row), rows_.bias(row)}; });
  }

 private:
  void change(Value row, Value feature) const {
    const Value old = state_.load(row);
    builder_.when(not_equal(feature, old), [&] { flip(row, feature); });
  }

  void flip(Value row, Value feature) const {
    const Value difference = feature - state_.load(row);
    state_.store(row, feature);
    rows_.add(row, difference, fields_);
  }

  // The noise is made ahead, as each flip is a branch that the CPU did not foresee, and would have to wait for it.
  void scan_all(const Rules& rules, Value begin, Value end) const {
    const bool draws_ahead = is_stochastic(rules.rule()) && !builder_.is_for_gpu();
    if (draws_ahead)
      builder_.loop(0, end - begin, 2 * scan_width,
                    [&](Value place) { noise_.store(place, rules.noise(2 * scan_width)); });
    builder_.loop(begin, end, scan_width, [&](Value first) {
      scan(rules, first, min(end - first, scan_width),
           draws_ahead ? noise_.load(first - begin, scan_width) : rules.noise(scan_width));
    });
  }

  // Tests a vector of units at once, flips the first that wants to, and tests those after it again.
  void scan(const Rules& rules, Value first, Value count, Value noise) const {
    const Value old = state_.load(first, scan_width);
    const Value off = context_.off_value(first, state_.element, scan_width);
    const Value reference = rules.load_reference(first, scan_width);
    Value allowed = (builder_.constant(Element::u64, 1) << convert(count, Element::u64)) - 1;
    if (free_) allowed = allowed & mask_bits(free_->load(first, scan_width) > 0);

    const Variable waiting = builder_.variable(allowed);
    Value next;
    Value changing;
    const auto any_changes = [&] {
      next = rules.next_value(fields_.load(first, scan_width), old, off, reference, noise);
      changing = mask_bits(not_equal(next, old)) & waiting.get();
      return not_equal(changing, 0);
    };
    builder_.loop_while(any_changes, [&] {
      const Value lane = as_index(trailing_zeros(changing));
      next_.store(0, next);
      flip(first + lane, next_.load(lane));
      waiting.set(waiting.get() & ~(changing ^ (changing - 1)));
    });
  }

  void walk(const Rules& rules, UpdateKind kind, Value target) const {
    context_.for_each_unit(target, kind.order, [&](Value unit) {
      const auto assign = [&](Value row, Value feature) {
        if (free_) feature = select(free_->load(unit) > 0, feature, state_.load(row));
        if (kind.order == UpdateOrder::synchronously) return next_.store(row, feature);
        change(row, feature);
      };
      rules.update(
          unit, {1, [&](Value row) { return fields_.load(row); }, [&](Value row) { return state_.load(row); }, assign});
    });
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  WeightRows rows_;
  std::optional<Buffer> reference_;

  Buffer on_rows_;
  Buffer state_;
  Buffer fields_;
  Buffer next_;
  Buffer noise_;

  std::optional<Buffer> free_;
};

}  // namespace

std::optional<LayoutCandidate> consider_cached(const SamplingSpec& spec) {
  if (!spec.acts_pairwise() || !fields_stay_accurate(spec)) return std::nullopt;
  const RowSpans spans = row_spans_of(spec, spec.field);
  const ScheduleSummary& summary = spec.summary;
  const bool scans =
      spec.network.is_two_valued() && !summary.has_random_order() && !summary.has(UpdateOrder::synchronously);
  // A categorical unit changes about twice as often, and then changes two rows.
  const double change_rate = (summary.has_stochastic_rule() ? 0.2 : 0.15) * std::min(spec.rows_per_unit(), 4.0);
  const double test = scans ? 3 : spec.network.is_two_valued() ? 14 : 24 + 6 * spec.rows_per_unit();
  if (spec.plan.for_gpu && !spans.dense) return std::nullopt;
  const Team team = spec.plan.for_gpu ? team_along_rows(spec, 25 * test, change_rate, 5 * spans.cycles_per_row)
                                      : Team{0, spec.blocks_of(1) * (test + change_rate * (30 + spans.cycles_per_row))};
  return LayoutCandidate{
      .description = text("one chain at a time, with {} fields that each change updates from {} rows",
                          spec.arithmetic_name(), spans.dense ? "dense" : "sparse"),
      .feature = spec.field,
      .has_energy = true,
      .is_common = spec.weight == Element::f64 || (spec.weight == Element::i8 && spec.field == Element::i16 && scans),
      .cycles = team.cycles,
      .threads = team.threads,
      .make = [spans](const KernelContext& context) { return std::make_unique<CachedLayout>(context, spans); }};
}

}  // namespace nnp::lower
