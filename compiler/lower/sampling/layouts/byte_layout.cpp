// One byte for each of 32 or 64 chains, for small integer weights. A byte is all ones where its unit is on, so a
// neighbour costs one `and` and one addition. A search may have wider lanes.

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/byte_coins.h"
#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

using model::Unit;

// The number in each element of a 32-bit word, which any CPU spreads over a vector as it loads it.
std::uint32_t repeated(std::int64_t number, Element element) {
  if (element == Element::i8) return static_cast<std::uint8_t>(number) * 0x01010101U;
  return element == Element::i16 ? static_cast<std::uint16_t>(number) * 0x00010001U
                                 : static_cast<std::uint32_t>(number);
}

// Units lie in the order of the sweep, each at its place.
class ByteLayout final : public Layout {
 public:
  ByteLayout(const KernelContext& context, const ByteGains& gains, int lanes)
      : context_(context), builder_(context.builder), lanes_(lanes), element_(gains.element) {
    const SamplingSpec& spec = context.spec;
    const std::vector<Unit> order = sweep_order(gains, spec.plan.search.has_value());
    std::vector<std::uint32_t> place_of(order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place * lanes;
    std::vector<std::uint32_t> units;  // the end of the links, and the base
    std::vector<std::uint32_t> links;  // the neighbour's place, and the change
    links.reserve(2 * gains.links.items().size());
    std::size_t narrow_units = 0;
    for (const Unit unit : order) {
      const Element own = gains.is_hub(unit) ? Element::i32 : element_;
      narrow_units += gains.is_hub(unit) ? 0 : 1;
      for (const auto [neighbour, change] : gains.links[unit])
        links.insert(links.end(), {place_of[neighbour], repeated(change, own)});
      units.insert(units.end(), {static_cast<std::uint32_t>(links.size()), repeated(gains.bases[unit], own)});
    }
    first_hub_ = builder_.parameter<std::int64_t>("first_hub", narrow_units);
    place_of_ = builder_.table("place_of", std::move(place_of));
    units_ = builder_.table("units", std::move(units));
    links_ = builder_.table("links", std::move(links));

    state_ = builder_.scratch("state", element_, order.size() * lanes);
    if (spec.plan.clamps) free_ = builder_.scratch("free", element_, order.size() * lanes);
    if (spec.summary.stable_depth > 0) active_ = builder_.scratch("active", element_, lanes);
    coins_ = (spec.plan.search ? table_coins : exact_coins)(context, gains, lanes);
  }

  Value read(Value row, Value) const override {
    const Value is_on = state_.load(place_of_.load(row), lanes_) < 0;
    return select(is_on, 1, context_.off_value(row, Element::i8));
  }
  void write(Value row, Value, Value features) const override {
    state_.store(place_of_.load(row), filled(features > 0));
  }
  void set_free(Value unit, Value, Value mask) const override { free_->store(place_of_.load(unit), filled(mask)); }
  void set_active(Value, Value mask) const override { active_->store(0, filled(mask)); }

  void update(UpdateKind kind, Value, Value beta) const override {
    if (is_stochastic(kind.rule)) coins_->prepare(kind.rule, beta);
    const Variable link = builder_.variable(context_.index(0));
    builder_.loop(0, first_hub_, [&](Value unit) { change(kind.rule, unit, gain(unit, link, element_)); });
    if (!context_.spec.plan.search || element_ != Element::i8) return;
    builder_.loop(first_hub_, context_.unit_count, [&](Value unit) {
      change(kind.rule, unit, convert(min(max(gain(unit, link, Element::i32), -INT8_MAX), INT8_MAX), element_));
    });
  }

 private:
  Value filled(Value mask) const { return select(mask, -1, builder_.constant(element_, 0)); }

  // A sum may wrap around on its way to a gain that fits.
  Value gain(Value unit, const Variable& link, Element element) const {
    const auto spread = [&](Value word) {
      return bitcast(splat(word, lanes_ * static_cast<int>(size_of(element)) / 4), element);
    };
    const Value end = as_index(units_.load(unit * 2));
    const Variable sum = builder_.variable(spread(units_.load(unit * 2 + 1)));
    for (const int at_once : {4, 1}) {
      if (at_once > 1 && element != element_) continue;
      builder_.loop_while([&] { return link.get() + 2 * at_once <= end; },
                          [&] {
                            const Value first = link.get();
                            std::vector<Value> terms;
                            for (int each = 0; each < at_once; ++each) {
                              const Value is_on = convert(state_.load(links_.load(first + 2 * each), lanes_), element);
                              terms.push_back(is_on & spread(links_.load(first + (2 * each + 1))));
                            }
                            // In pairs, so that few additions wait for one another.
                            for (std::size_t next = 0; next + 1 < terms.size(); next += 2)
                              terms.push_back(terms[next] + terms[next + 1]);
                            sum.set(sum.get() + terms.back());
                            link.set(first + 2 * at_once);
                          });
    }
    return sum.get();
  }

  void change(model::UpdateRule rule, Value unit, Value gain) const {
    const Value place = unit * lanes_;
    const Value old = state_.load(place, lanes_);
    // Being on is opposed by a gain below zero, and being off by any other.
    const Value opposed = (old ^ gain) >= 0;
    Value flips =
        filled(flips_under(rule, opposed, [&] { return not_equal(gain, 0); }, [&] { return coins_->toss(abs(gain)); }));
    if (free_) flips = flips & free_->load(place, lanes_);
    if (active_) flips = flips & active_->load(0, lanes_);
    state_.store(place, old ^ flips);
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  Element element_;
  Value first_hub_;
  Buffer place_of_;
  Buffer units_;
  Buffer links_;
  Buffer state_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
  std::unique_ptr<ByteCoins> coins_;
};

bool sweeps_all_by_index(const SamplingSpec& spec) {
  const auto is_by_index = [](UpdateKind kind) { return kind.order == model::UpdateOrder::by_index; };
  const auto is_all = [&](const auto& target) { return unit_count_of(target.first) == spec.network.unit_count(); };
  return std::ranges::all_of(spec.summary.updates, is_by_index) && std::ranges::all_of(spec.summary.targets, is_all);
}

}  // namespace

std::optional<LayoutCandidate> consider_bytes(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  // Past these, no gain fits a byte, or another layout always wins.
  const bool may_win =
      plan.search || (spec.mean_degree <= 2 * INT8_MAX && (plan.chains <= 512 || !plan.layout.empty()));
  if (!may_win || spec.network.is_directed() || !has_plain_chances(spec) || !spec.acts_pairwise() ||
      !sweeps_all_by_index(spec))
    return std::nullopt;
  std::optional<ByteGains> found = find_byte_gains(spec);
  if (!found) return std::nullopt;
  const auto gains = std::make_shared<const ByteGains>(*std::move(found));
  const int vectors = plan.chains > 32 && !plan.search ? 2 : 1;
  const int lanes = 32 * vectors / static_cast<int>(size_of(gains->element));
  const double rule = spec.summary.has_stochastic_rule() && !plan.search ? 14 : 3;
  return LayoutCandidate{
      .description = text("{} chains at a time, one byte each", lanes),
      .lanes = lanes,
      .feature = Element::i8,
      .cycles = spec.blocks_of(lanes) * (2 + vectors * (rule + 1.3 * spec.mean_degree)),
      .make = [=](const KernelContext& context) { return std::make_unique<ByteLayout>(context, *gains, lanes); }};
}

}  // namespace nnp::lower
