#include "compiler/lower/sampling/rules.h"

#include <bit>
#include <limits>

#include "compiler/kernel/math.h"

namespace nnp::lower {

using model::UpdateRule;

namespace {

// The values of a choice that one chain weighs at a time.
constexpr int values_at_once = 8;

// Odds are multiplied together from the digits of a lag that has at most so many.
constexpr int most_lag_digits = 6;
// Far below what a uniform number can resolve, and no product of larger odds is denormal.
constexpr double least_odds = 1e-18;

Element place_element(const Choice& choice) { return choice.largest_size <= INT16_MAX ? Element::i16 : Element::i32; }
Value place_number(const Choice& choice, Value place) { return convert(place, place_element(choice)); }

}  // namespace

std::optional<Buffer> reference_table(const KernelContext& context) {
  std::vector<double> biases = context.spec.plan.reference_biases;
  if (biases.empty()) return std::nullopt;
  biases.resize(biases.size() + row_padding);
  return context.builder.table("reference_biases", std::move(biases));
}

Rules::Rules(const KernelContext& context, UpdateRule rule, Value beta, int lanes,
             std::optional<Buffer> reference_biases)
    : context_(context),
      rule_(rule),
      lanes_(lanes),
      beta_(beta),
      reference_biases_(is_stochastic(rule) ? reference_biases : std::nullopt) {
  // Scales are kept finite, so that a field of zero stays zero.
  scale_ = min(beta_ * context.step(), std::numeric_limits<double>::max());
  narrow_scale_ = convert(min(scale_, std::numeric_limits<float>::max() / 2), Element::f32);
  if (reference_biases_) {
    reference_temperature_ =
        context.builder.parameter("reference_temperature", context.spec.plan.reference_temperature);
  }
  const bool may_count_steps =
      context.spec.field == Element::i16 && context.spec.network.has_domain(model::Domain::categorical);
  for (int digit = 0; may_count_steps && is_stochastic(rule) && digit < most_lag_digits; ++digit) {
    const Value odds = exp(narrow_scale_ * -(1 << digit));
    odds_of_digits_.push_back(select(odds < least_odds, 0, odds));
  }
}

Value Rules::noise(int lanes) const {
  switch (rule_) {
    case UpdateRule::threshold:
    case UpdateRule::descent:
    case UpdateRule::cluster:
      break;
    case UpdateRule::gibbs:
      return context_.draw(Noise::logistic, lanes);
    case UpdateRule::metropolis:
      return context_.draw(Noise::exponential, lanes);
  }
  return {};
}

Value Rules::load_reference(Value row, int lanes) const {
  if (!reference_biases_) return {};
  return row.lanes() > 1 ? reference_biases_->gather(row) : reference_biases_->load(row, lanes);
}

// The field over the temperature, as f64.
Value Rules::drive(Value field, Value reference) const {
  const Value scaled = convert(field, Element::f64) * scale_;
  return reference_biases_ ? scaled + reference * (1 - beta_ * reference_temperature_) : scaled;
}

// How much lower the energy is with the unit on, over the temperature.
Value Rules::gain(Value field, Value off, Value reference) const {
  const Value span = convert(1 - off, Element::f32);
  if (reference_biases_ || field.element() == Element::f64) {
    return convert(drive(field, reference), Element::f32) * span;
  }
  return convert(field, Element::f32) * (narrow_scale_ * span);
}

Rules::Verdict Rules::judge(Value field, Value old, Value off, Value reference, Value noise) const {
  switch (rule_) {
    case UpdateRule::threshold:
      return {select(field >= 0, 1, off), field};
    case UpdateRule::descent:
      return {select(select(equal(field, 0), old > 0, field > 0), 1, off), field};
    case UpdateRule::gibbs: {
      const Value lead = gain(field, off, reference) - noise;
      return {select(lead > 0, 1, off), lead};
    }
    case UpdateRule::metropolis: {
      // -1 and 1 are their own signs, and 0 and 1 are a doubling away.
      const Value sign = context_.spec.provides_for(model::Domain::binary) ? (old - off) * (2 + off) - 1 : old;
      const Value excess = add_exact_product(-noise, gain(field, off, reference), convert(sign, Element::f32));
      return {select(excess <= 0, 1 + off - old, old), excess};
    }
    case UpdateRule::cluster:
      break;
  }
  throw std::logic_error("no such rule");
}

// The move is made if a spin that stands for it would turn on. It has no side for `threshold` to favour in a tie.
Value Rules::accepts(Value cost, Value noise) const {
  const Value off = context_.builder.constant(cost.element(), -1);
  const Value no_bias = context_.builder.constant(Element::f64, 0);
  const Value turns_on = judge(cost * -0.5, off, off, no_bias, noise).next > 0;
  return is_stochastic(rule_) ? turns_on : turns_on & not_equal(cost, 0);
}

void Rules::update(Value unit, const UnitAccess& access) const {
  const Value row = context_.first_row(unit);
  context_.by_domain(unit, {[&] { update_two_valued(row, access); }, [&] { update_categorical(unit, access); },
                            [&] { access.assign(row, next_gaussian(access.field(row), row)); }});
}

void Rules::update_two_valued(Value row, const UnitAccess& access) const {
  const Value drawn = noise(access.lanes);
  const Value old = access.feature(row);
  const Value off = context_.off_value(row, old.element());
  const auto judge_at = [&](Value field) { return judge(field, old, off, load_reference(row), drawn); };
  if (!access.rough_field) return access.assign(row, judge_at(access.field(row)).next);

  const auto [estimate, margin] = access.rough_field(row);
  const Verdict rough = judge_at(estimate);
  const Variable next = context_.builder.variable(rough.next);
  // A gain is at most twice the scaled field.
  const Value doubt = is_stochastic(rule_) ? margin * (narrow_scale_ * 2) : margin;
  context_.builder.seldom(any(abs(rough.clearance) <= doubt), [&] { next.set(judge_at(access.field(row)).next); });
  access.assign(row, next.get());
}

Value Rules::choose(const Choice& choice) const {
  switch (rule_) {
    case UpdateRule::threshold:
    case UpdateRule::descent:
      return choose_highest(choice);
    case UpdateRule::gibbs:
      return choose_by_gibbs(choice);
    case UpdateRule::metropolis:
      return choose_by_metropolis(choice);
    case UpdateRule::cluster:
      break;
  }
  throw std::logic_error("no such rule");
}

// The first of those that tie, or under `descent` the present one.
Value Rules::choose_highest(const Choice& choice) const {
  kernel::Builder& builder = context_.builder;
  const Variable peak = builder.variable(builder.constant(Element::f64, 0, choice.lanes));
  const Variable best = builder.variable(builder.constant(place_element(choice), -1, choice.lanes));
  builder.loop(0, choice.size, [&](Value place) {
    const Value field = convert(choice.field(place), Element::f64);
    Value wins = (best.get() < 0) | (field > peak.get());
    if (rule_ == UpdateRule::descent) wins = wins | (choice.is_present(place) & equal(field, peak.get()));
    if (choice.is_allowed) wins = wins & choice.is_allowed(place);
    peak.set(select(wins, field, peak.get()));
    best.set(select(wins, place_number(choice, place), best.get()));
  });
  return best.get();
}

bool Rules::counts_steps(const Choice& choice) const {
  return !reference_biases_ && !odds_of_digits_.empty() && choice.largest_lag &&
         *choice.largest_lag < 1 << most_lag_digits;
}

// Of a value against one whose score is higher by `lag`, as f32.
Value Rules::odds_of(const Choice& choice, Value lag) const {
  if (!counts_steps(choice)) {
    const Value scaled = reference_biases_ ? lag : lag * (lag.element() == Element::f32 ? narrow_scale_ : scale_);
    return exp(-convert(scaled, Element::f32));
  }
  Value odds = select(not_equal(lag & 1, 0), odds_of_digits_[0], 1);
  for (int digit = 1; *choice.largest_lag >> digit > 0; ++digit)
    odds = select(not_equal(lag & (1 << digit), 0), odds * odds_of_digits_[digit], odds);
  return odds;
}

// What the stochastic rules compare: a field, in a type that holds the difference of two, or its drive.
Value Rules::score_of(const Choice& choice, Value place) const {
  const Value field = choice.field(place);
  if (reference_biases_) return drive(field, load_reference(choice.row(place)));
  return convert(field, score_element(choice));
}

Element Rules::score_element(const Choice& choice) const {
  if (counts_steps(choice)) return Element::i16;
  const bool is_short = choice.element == Element::i16 || choice.element == Element::f32;
  return is_short && !reference_biases_ ? Element::f32 : Element::f64;
}

// One uniform number falls among the odds of the values against the likeliest, which itself comes last. So nothing
// overflows in the cold, and small odds lie where that number is finest.
Value Rules::choose_by_gibbs(const Choice& choice) const {
  kernel::Builder& builder = context_.builder;
  const int lanes = choice.lanes;
  const Element element = score_element(choice);
  const Value barred = is_float(element) ? builder.constant(element, -std::numeric_limits<double>::infinity())
                                         : builder.constant(element, INT16_MIN);
  const Value size = place_number(choice, choice.size);
  const std::size_t room = choice.largest_size * lanes + values_at_once;
  const Buffer scores = builder.scratch("choice_scores", element, room);
  const Buffer odds = builder.scratch("choice_odds", Element::f32, room);

  const Variable peak = builder.variable(splat(barred, lanes));
  const Variable best = builder.variable(builder.constant(size.element(), -1, lanes));
  builder.loop(0, choice.size, [&](Value place) {
    Value score = score_of(choice, place);
    if (choice.is_allowed) score = select(choice.is_allowed(place), score, barred);
    scores.store(place * lanes, score);
    best.set(select(score > peak.get(), place_number(choice, place), best.get()));
    peak.set(max(score, peak.get()));
  });

  const int at_once = lanes == 1 ? values_at_once : 1;
  const int width = lanes * at_once;
  const Variable total = builder.variable(builder.constant(Element::f32, 0, width));
  builder.loop(0, choice.size, at_once, [&](Value first) {
    Value places = place_number(choice, first);
    if (lanes == 1) places = places + builder.iota(size.element(), width);
    const Value score = scores.load(first * lanes, width);
    Value counts = not_equal(places, best.get());
    if (lanes == 1) counts = counts & (places < size);
    if (choice.is_allowed) counts = counts & (score > barred);
    const Value own = select(counts, odds_of(choice, peak.get() - score), 0);
    odds.store(first * lanes, own);
    total.set(total.get() + own);
  });

  const Value others = lanes == 1 ? sum_lanes(total.get()) : total.get();
  const Value drawn = context_.draw(Noise::uniform, lanes) * (others + 1);
  const Variable so_far = builder.variable(builder.constant(Element::f32, 0, lanes));
  const Variable passed = builder.variable(builder.constant(size.element(), 0, lanes));
  builder.loop(0, choice.size, [&](Value place) {
    so_far.set(so_far.get() + odds.load(place * lanes, lanes));
    passed.set(passed.get() + convert(so_far.get() < drawn, size.element()));
  });
  return select(passed.get() < size, passed.get(), best.get());
}

// The present value meets one other, drawn evenly.
Value Rules::choose_by_metropolis(const Choice& choice) const {
  kernel::Builder& builder = context_.builder;
  const int lanes = choice.lanes;
  const Value last = place_number(choice, choice.size) - 1;
  const Value other = last.element() == Element::i16 ? context_.below(last, lanes) : context_.below(splat(last, lanes));
  const Value drawn = context_.draw(Noise::uniform, lanes);
  const bool is_direct = choice.present.builder != nullptr;
  const Variable present = builder.variable(is_direct ? choice.present : builder.constant(last.element(), 0, lanes));
  if (!is_direct) {
    builder.loop(0, choice.size, [&](Value place) {
      present.set(select(choice.is_present(place), place_number(choice, place), present.get()));
    });
  }
  const Value rival = min(other + convert(other >= present.get(), last.element()), last);

  const Variable lag = builder.variable(builder.constant(score_element(choice), 0, lanes));
  const Variable is_allowed = builder.variable(builder.constant(Element::boolean, 1, lanes));
  if (is_direct || lanes == 1) {
    const auto at = [&](Value places) { return lanes == 1 ? as_index(places) : places; };
    const Value own = score_of(choice, at(present.get()));
    lag.set(own - score_of(choice, at(rival)));
    if (choice.is_allowed) is_allowed.set(choice.is_allowed(at(rival)));
  } else {
    builder.loop(0, choice.size, [&](Value place) {
      const Value is_rival = equal(rival, place_number(choice, place));
      const Value is_present = equal(present.get(), place_number(choice, place));
      const Value score = score_of(choice, place);
      lag.set(select(is_rival, lag.get() - score, select(is_present, lag.get() + score, lag.get())));
      if (choice.is_allowed) is_allowed.set(is_allowed.get() & (~is_rival | choice.is_allowed(place)));
    });
  }
  return select(is_allowed.get() & (drawn <= odds_of(choice, max(lag.get(), 0))), rival, present.get());
}

void Rules::update_categorical(Value unit, const UnitAccess& access) const {
  const Value first = context_.first_row(unit);
  const Value size = context_.first_row(unit + 1) - first;
  std::size_t largest = 0;
  for (const model::Group& group : context_.spec.network.groups) largest = std::max(largest, group.values.size());
  const Element element = access.element.value_or(context_.spec.field);
  const Value best = choose(
      {size, largest, access.lanes, element, [&](Value place) { return access.field(first + place); },
       [&](Value place) { return access.feature(first + place) > 0; }, [&](Value place) { return first + place; }});
  context_.builder.loop(0, size, [&](Value place) {
    access.assign(first + place, convert(equal(best, convert(place, best.element())), element));
  });
}

// A draw from the conditional distribution is a Metropolis proposal that is always accepted.
Value Rules::next_gaussian(Value field, Value row) const {
  if (!is_stochastic(rule_)) return field;
  const Value normal = convert(context_.random.normal(lanes_), Element::f64);
  if (!reference_biases_) return field + normal / sqrt(beta_);
  const Value mean = drive(field, load_reference(row)) * reference_temperature_;
  return mean + normal * sqrt(reference_temperature_);
}

Value flips_under(UpdateRule rule, Value opposed, const std::function<Value()>& has_field,
                  const std::function<Value()>& toss_coins) {
  switch (rule) {
    case UpdateRule::threshold:
      return opposed;
    case UpdateRule::descent:
      return opposed & has_field();
    case UpdateRule::gibbs:
      return opposed ^ toss_coins();
    case UpdateRule::metropolis:
      return opposed | toss_coins();
    case UpdateRule::cluster:
      break;
  }
  throw std::logic_error("no such rule");
}

Value chance_of_rise(UpdateRule rule, Value rise) {
  const Value odds = exp(-rise);
  switch (rule) {
    case UpdateRule::gibbs:
      return odds / (odds + 1);
    case UpdateRule::metropolis:
      return odds;
    case UpdateRule::cluster:
    case UpdateRule::threshold:
    case UpdateRule::descent:
      break;
  }
  throw std::logic_error("this rule tosses no coins");
}

Value take_digit(Value& chance) {
  const Value digit = min(convert(chance * 256, Element::i32), 255);
  chance = chance * 256 - convert(digit, Element::f64);
  return convert(digit - 128, Element::u8);
}

}  // namespace nnp::lower
