#include "compiler/lower/sampling/layouts/rounded_rule.h"

#include "compiler/lower/sampling/rules.h"

namespace nnp::lower {
namespace {

using model::UpdateRule;

constexpr int prepared_at_once = 16;

// The most by which `odds_of` and the product that it is given can be off, in 65536ths of the odds.
constexpr int slack = 56;

// exp(-rise / 4096) in 65536ths: a cubic for a sixteenth of the rise, and then four squarings.
Value odds_of(Value rise) {
  const Value curve = multiply_high(rise, multiply_high(rise, 32720 - multiply_high(rise, 10000)));
  Value odds = ~rise + curve;
  for (int squaring = 0; squaring < 4; ++squaring) odds = multiply_high(odds, odds);
  return odds;
}

// Whether a coin shows heads for the uniform numbers near 1, and not those near 0, when the gain is not below zero.
// Under `gibbs` one number then decides alike for all gains near zero, whichever sign rounding has left them.
bool is_mirrored(UpdateRule rule) {
  switch (rule) {
    case UpdateRule::gibbs:
      return true;
    case UpdateRule::metropolis:
      return false;
    case UpdateRule::cluster:
    case UpdateRule::threshold:
    case UpdateRule::descent:
      break;
  }
  throw std::logic_error("this rule tosses no coins");
}

}  // namespace

OddsScale odds_scale(Value rise, Value error) {
  const auto narrow = [](Value number) { return convert(convert(number, Element::i32), Element::u16); };
  const Value steepness = convert(min(rise * 4096, 65535), Element::f32);
  const Value whole = narrow(steepness);
  const Value cap = narrow(min(65534.9 / steepness, INT16_MAX));
  // Between these, no multiple that fits 16 bits need be large enough to have odds of 0.
  const Value is_coarse = (steepness > 19000) & (steepness < 46000);
  const Value shrink = (65536 - slack) - steepness * convert(error, Element::f32) * 32;
  return {error, max(cap, 1), whole, narrow((steepness - convert(whole, Element::f32)) * 65536),
          narrow(select(is_coarse, 0, max(shrink, 0)))};
}

RoughCoin toss_roughly(UpdateRule rule, Value gain, Value drawn, const OddsScale& scale) {
  const Value size = bitcast(abs(gain), Element::u16);
  const Value least = min(max(size, scale.error) - scale.error, scale.cap);
  Value most_odds = odds_of(least * scale.whole + multiply_high(least, scale.fraction));
  Value discount = gain.builder->constant(Element::u16, 65536 - slack);
  int rounding = 0;
  if (is_mirrored(rule)) {
    // A number u is below odds / (1 + odds) where it is below odds * (1 - u).
    drawn = drawn ^ ~bitcast(gain >> 15, Element::u16);
    most_odds = multiply_high(most_odds, ~drawn);
    discount = select(size < scale.error, scale.shrink, discount);
    rounding = 2;
  }
  const Value is_heads = drawn < multiply_high(most_odds, scale.shrink);
  return {is_heads, ~is_heads & (multiply_high(drawn, discount) <= most_odds + rounding)};
}

RoundedRule::RoundedRule(const KernelContext& context, const ByteGains& gains, const std::vector<model::Unit>& order,
                         int lanes)
    : context_(context), builder_(context.builder), lanes_(lanes) {
  const std::size_t count = order.size() + prepared_at_once;
  std::vector<double> quanta(count, 1);
  std::vector<std::uint32_t> errors(count);
  for (std::size_t place = 0; place < order.size(); ++place) {
    quanta[place] = gains.roundings[order[place]].quantum;
    errors[place] = repeated_in_word(gains.roundings[order[place]].error, Element::i16);
  }
  quanta_ = builder_.table("quanta", std::move(quanta));
  errors_ = builder_.table("errors", std::move(errors));
  for (Buffer& scale : scales_) scale = builder_.scratch("odds_scales", Element::u32, count);
  spill_ = builder_.scratch("spill", Element::i16, std::size_t{3} * lanes);
}

void RoundedRule::prepare(Value beta) const {
  builder_.loop(0, context_.unit_count, prepared_at_once, [&](Value unit) {
    const OddsScale scale = odds_scale(quanta_.load(unit, prepared_at_once) * beta,
                                       convert(errors_.load(unit, prepared_at_once), Element::u16));
    const std::array parts{scale.cap, scale.whole, scale.fraction, scale.shrink};
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const Value wide = convert(parts[part], Element::u32);
      scales_[part].store(unit, wide | (wide << 16));
    }
  });
}

Value RoundedRule::flips(UpdateRule rule, Value beta, Value unit, Value old, Value gain,
                         const std::function<Value(Value)>& true_gain) const {
  const auto own = [&](const Buffer& words) { return spread_word(words.load(unit), Element::u16, lanes_); };
  const Value error = own(errors_);
  Value drawn = error;
  Value is_unsure = bitcast(abs(gain), Element::u16) < error;
  const auto toss = [&] {
    drawn = context_.random.bits(Element::u16, lanes_);
    const RoughCoin coin =
        toss_roughly(rule, gain, drawn, {error, own(scales_[0]), own(scales_[1]), own(scales_[2]), own(scales_[3])});
    is_unsure = coin.is_unsure;
    return coin.is_heads;
  };
  const Value mask = flips_under(rule, (old ^ gain) >= 0, [&] { return not_equal(gain, 0); }, toss);
  const Variable flips = builder_.variable(-convert(mask, Element::i16));
  builder_.seldom(any(is_unsure), [&] {
    spill_.store(0, flips.get());
    spill_.store(lanes_, old);
    spill_.store(2 * lanes_, bitcast(drawn, Element::i16));
    for_each_lane(is_unsure, [&](Value lane) {
      const Value flip = flips_exactly(rule, beta, spill_.load(lane + lanes_) < 0, true_gain(lane),
                                       bitcast(spill_.load(lane + 2 * lanes_), Element::u16));
      spill_.store(lane, -convert(flip, Element::i16));
    });
    flips.set(spill_.load(0, lanes_));
  });
  return flips.get();
}

Value RoundedRule::flips_exactly(UpdateRule rule, Value beta, Value is_on, Value gain, Value drawn) const {
  const auto toss = [&] {
    if (is_mirrored(rule)) drawn = select(gain < 0, drawn, ~drawn);
    const Value rest = convert(as_index(context_.random.bits(Element::u64, 1) >> 11), Element::f64) * 0x1p-53;
    return rest < chance_of_rise(rule, abs(gain) * beta) * 65536 - convert(drawn, Element::f64);
  };
  return flips_under(rule, is_on ^ (gain >= 0), [&] { return not_equal(gain, 0); }, toss);
}

}  // namespace nnp::lower
