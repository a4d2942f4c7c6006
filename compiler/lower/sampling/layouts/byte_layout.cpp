// One byte for each of 32 or 64 chains, for small integer weights. A byte is all ones where its unit is on, so a
// neighbour costs one `and` and one addition. Other weights are rounded to 16 bits, and a search may have wider lanes.

#include <bit>

#include "compiler/diagnostics/error.h"
#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/layouts/byte_coins.h"
#include "compiler/lower/sampling/layouts/rounded_rule.h"
#include "compiler/lower/sampling/rules.h"
#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Unit;

constexpr std::size_t longest_run = 32;

// Units lie in the order of the sweep, each at its place.
//
// In 16 bits the state would soon outgrow the caches, so from 32 chains on a word is paired: its lowest bit is a chain
// of the first half, and its highest one of the second. The two halves of its product with an even change are then what
// the link adds to the first chain, and half of what it adds to the second.
class ByteLayout final : public Layout {
 public:
  ByteLayout(const KernelContext& context, const ByteGains& gains, int lanes)
      : context_(context),
        builder_(context.builder),
        lanes_(lanes),
        words_(gains.roundings.empty() || lanes < 32 ? lanes : lanes / 2),
        element_(gains.element) {
    const SamplingSpec& spec = context.spec;
    const std::vector<Unit> order = sweep_order(gains, spec.plan.search.has_value());
    std::vector<std::uint32_t> place_of(order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place * words_;
    std::vector<std::uint32_t> units;  // the end of the links, and the base
    std::vector<std::uint32_t> links;  // the neighbour's place, and the change
    links.reserve(2 * gains.links.items().size());
    std::size_t narrow_units = 0;
    for (const Unit unit : order) {
      const Element own = gains.is_hub(unit) ? Element::i32 : element_;
      narrow_units += gains.is_hub(unit) ? 0 : 1;
      for (const auto [neighbour, change] : gains.links[unit])
        links.insert(links.end(), {place_of[neighbour], repeated_in_word(change, own)});
      units.insert(units.end(), {static_cast<std::uint32_t>(links.size()), repeated_in_word(gains.bases[unit], own)});
    }
    first_hub_ = builder_.parameter<std::int64_t>("first_hub", narrow_units);
    place_of_ = builder_.table("place_of", std::move(place_of));
    units_ = builder_.table("units", std::move(units));
    links_ = builder_.table("links", std::move(links));

    state_ = builder_.scratch("state", element_, order.size() * words_);
    if (spec.plan.clamps) free_ = builder_.scratch("free", element_, order.size() * words_);
    if (spec.summary.stable_depth > 0) active_ = builder_.scratch("active", element_, words_);
    if (gains.roundings.empty()) {
      coins_ = (spec.plan.search ? table_coins : exact_coins)(context, gains, lanes);
    } else {
      rounded_.emplace(context, gains, order, lanes);
      describe_true_terms(gains, order);
      run_starts_ = builder_.table("run_starts", independent_runs(gains, order, longest_run));
      gains_ = builder_.scratch("gains", element_, longest_run * lanes);
    }
  }

  Value read(Value row, Value) const override {
    const Value is_on = by_lane(state_.load(place_of_.load(row), words_)) < 0;
    return select(is_on, 1, context_.passed_off_value(row, Element::i8));
  }
  void write(Value row, Value, Value features) const override { state_.store(place_of_.load(row), held(features > 0)); }
  void set_free(Value unit, Value, Value mask) const override { free_->store(place_of_.load(unit), held(mask)); }
  void set_active(Value, Value mask) const override { active_->store(0, held(mask)); }

  void update(UpdateKind kind, Value, Value beta) const override {
    if (rounded_) return sweep_in_runs(kind.rule, beta);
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

  bool is_paired() const { return words_ < lanes_; }
  Value by_lane(Value words) const { return is_paired() ? concat(-(words & 1), words >> 15) : words; }
  Value by_word(Value lanes) const {
    if (!is_paired()) return lanes;
    const Value first = slice(lanes, 0, words_) & 1;
    return first | (slice(lanes, words_, words_) & INT16_MIN);
  }
  Value held(Value mask) const { return by_word(filled(mask)); }

  // For each link, what it adds to the field while its neighbour is off, and while it is on.
  void describe_true_terms(const ByteGains& gains, const std::vector<Unit>& order) {
    const SamplingSpec& spec = context_.spec;
    const model::Adjacency& adjacency = spec.adjacency();
    const std::vector<double> off = off_values_of(spec.network);
    std::vector<double> terms(2 * gains.links.items().size());
    std::vector<double> biases;
    std::vector<double> spans;
    auto first = terms.begin();
    for (const Unit unit : order) {
      auto term = first;
      for (std::uint32_t entry = adjacency.starts[unit]; entry < adjacency.starts[unit + 1]; ++entry) {
        const double weight = spec.held(adjacency.weights[entry]);
        *term++ = weight * off[adjacency.neighbours[entry]];
        *term++ = weight;
      }
      first += 2 * std::ssize(gains.links[unit]);
      biases.push_back(spec.held(spec.network.biases[unit]));
      spans.push_back((1 - off[unit]) * (spec.step ? spec.step->step : 1));
    }
    true_terms_ = builder_.table("true_terms", std::move(terms));
    true_biases_ = builder_.table("true_biases", std::move(biases));
    spans_ = builder_.table("spans", std::move(spans));
  }

  Value true_gain(Value unit, Value lane) const {
    const Value begin = select(unit > 0, as_index(units_.load(max(unit - 1, 0) * 2)), 0);
    const Value bit = select(lane < words_, context_.index(0), 15);
    const Variable sum = builder_.variable(builder_.constant(Element::f64, 0));
    builder_.loop(begin, as_index(units_.load(unit * 2)), 2, [&](Value link) {
      const Value word = state_.load(as_index(links_.load(link)) + (lane & (words_ - 1)));
      sum.set(sum.get() + true_terms_.load(link + ((as_index(word) >> bit) & 1)));
    });
    return (sum.get() + true_biases_.load(unit)) * spans_.load(unit);
  }

  // What a link adds to the lanes, or to each half of them.
  std::vector<Value> terms_of(Value link, Element element) const {
    const Value state = state_.load(links_.load(link), words_);
    if (!is_paired()) return {convert(state, element) & spread_word(links_.load(link + 1), element, words_)};
    const Value change = spread_word(links_.load(link + 1), Element::u16, words_);
    const Value pair = bitcast(state, Element::u16);
    return {bitcast(pair * change, element), bitcast(multiply_high(pair, change), element)};
  }

  // A sum may wrap around on its way to a gain that fits.
  Value gain(Value unit, const Variable& link, Element element) const {
    const Value end = as_index(units_.load(unit * 2));
    const Value base = spread_word(units_.load(unit * 2 + 1), element, words_);
    std::vector sums{builder_.variable(base)};
    if (is_paired()) sums.push_back(builder_.variable(builder_.constant(element, 0, words_)));
    const auto add = [&](int at_once) {
      const Value first = link.get();
      std::vector<std::vector<Value>> halves(sums.size());
      for (int each = 0; each < at_once; ++each) {
        const std::vector<Value> terms = terms_of(first + 2 * each, element);
        for (std::size_t half = 0; half < sums.size(); ++half) halves[half].push_back(terms[half]);
      }
      for (std::size_t half = 0; half < sums.size(); ++half) {
        // In pairs, so that few additions wait for one another.
        std::vector<Value>& terms = halves[half];
        for (std::size_t next = 0; next + 1 < terms.size(); next += 2) terms.push_back(terms[next] + terms[next + 1]);
        sums[half].set(sums[half].get() + terms.back());
      }
      link.set(first + 2 * at_once);
    };
    for (const int at_once : {links_at_once, 1}) {
      if (at_once > 1 ? element != element_ : rounded_.has_value()) continue;
      builder_.loop_while([&] { return link.get() + 2 * at_once <= end; }, [&] { add(at_once); });
    }
    const Value first = sums[0].get();
    return is_paired() ? concat(first, (sums[1].get() << 1) + base) : first;
  }

  void change(model::UpdateRule rule, Value unit, Value gain) const {
    const Value old = state_.load(unit * words_, words_);
    // Being on is opposed by a gain below zero, and being off by any other.
    const Value opposed = (old ^ gain) >= 0;
    const auto toss = [&] { return coins_->toss(abs(gain)); };
    flip(unit, old, filled(flips_under(rule, opposed, [&] { return not_equal(gain, 0); }, toss)));
  }

  // The rounded rule is a long chain of operations. A CPU overlaps those of several units only if their gains are
  // ready.
  void sweep_in_runs(model::UpdateRule rule, Value beta) const {
    if (is_stochastic(rule)) rounded_->prepare(beta);
    const Variable link = builder_.variable(context_.index(0));
    const Variable run = builder_.variable(context_.index(0));
    const auto has_more = [&] { return run_starts_.load(run.get()) < context_.unit_count; };
    builder_.loop_while(has_more, [&] {
      const Value begin = run_starts_.load(run.get());
      run.set(run.get() + 1);
      const Value end = run_starts_.load(run.get());
      builder_.loop(begin, end, [&](Value unit) { gains_.store((unit - begin) * lanes_, gain(unit, link, element_)); });
      builder_.loop(begin, end, [&](Value unit) {
        const Value old = state_.load(unit * words_, words_);
        const Value flips =
            rounded_->flips(rule, beta, unit, by_lane(old), gains_.load((unit - begin) * lanes_, lanes_),
                            [&](Value lane) { return true_gain(unit, lane); });
        flip(unit, old, by_word(flips));
      });
    });
  }

  void flip(Value unit, Value old, Value flips) const {
    const Value place = unit * words_;
    if (free_) flips = flips & free_->load(place, words_);
    if (active_) flips = flips & active_->load(0, words_);
    state_.store(place, old ^ flips);
  }

  const KernelContext& context_;
  kernel::Builder& builder_;
  int lanes_;
  int words_;
  Element element_;
  Value first_hub_;
  Buffer place_of_;
  Buffer units_;
  Buffer links_;
  Buffer state_;
  std::optional<Buffer> free_;
  std::optional<Buffer> active_;
  std::unique_ptr<ByteCoins> coins_;
  std::optional<RoundedRule> rounded_;
  Buffer true_terms_;
  Buffer true_biases_;
  Buffer spans_;
  Buffer run_starts_;
  Buffer gains_;
};

bool sweeps_all_by_index(const SamplingSpec& spec) {
  const auto is_by_index = [](UpdateKind kind) { return kind.order == model::UpdateOrder::by_index; };
  const auto is_all = [&](const auto& target) { return unit_count_of(target.first) == spec.network.unit_count(); };
  return std::ranges::all_of(spec.summary.updates, is_by_index) && std::ranges::all_of(spec.summary.targets, is_all);
}

}  // namespace

std::optional<LayoutCandidate> consider_bytes(const SamplingSpec& spec) {
  const ChainPlan& plan = spec.plan;
  // Past these another layout always wins.
  const bool suits_bits = spec.step && spec.step->largest_field <= 32;
  const bool may_win = !plan.layout.empty() || (spec.mean_degree <= 2 * INT8_MAX && plan.chains > (spec.step ? 0 : 2) &&
                                                (plan.chains <= 512 || !suits_bits));
  if (!may_win || spec.network.is_directed() || !has_plain_chances(spec) || !spec.acts_pairwise() ||
      plan.changing_weights || !sweeps_all_by_index(spec))
    return std::nullopt;
  std::optional<ByteGains> found = find_byte_gains(spec);
  if (!found) return std::nullopt;
  const auto gains = std::make_shared<const ByteGains>(*std::move(found));
  const bool is_rounded = !gains->roundings.empty();
  const int per_vector = 32 / static_cast<int>(size_of(gains->element));
  // Where there are chains for two blocks, two threads can share them.
  const std::size_t half = std::bit_ceil(plan.chains) / 2;
  const int lanes = plan.search ? per_vector : static_cast<int>(std::clamp<std::size_t>(half, per_vector, 64));
  const double vectors = 1.0 * lanes / per_vector;
  const double degree = spec.mean_degree;
  const double rule = spec.summary.has_stochastic_rule() && !plan.search ? 14 : 3;
  const double cycles = is_rounded ? 8 + 0.7 * degree + vectors * (rule + 0.5 * degree) +
                                         lanes * gains->share_in_doubt * (150 + 3 * degree)
                                   : 2 + vectors * (rule + 1.3 * degree);
  return LayoutCandidate{
      .description = is_rounded
                         ? text("{} chains at a time, with 16-bit fields and a second look at close calls", lanes)
                         : text("{} chains at a time, one byte each", lanes),
      .lanes = lanes,
      .feature = Element::i8,
      .is_common = true,
      .cycles = spec.blocks_of(lanes) * cycles,
      .make = [=](const KernelContext& context) { return std::make_unique<ByteLayout>(context, *gains, lanes); }};
}

}  // namespace nnp::lower
