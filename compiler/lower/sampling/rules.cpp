#include "compiler/lower/sampling/rules.h"

#include <limits>

#include "compiler/kernel/math.h"

namespace nnp::lower {

using model::UpdateRule;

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
      beta_(context.chain_coldness ? beta * context.chain_coldness->load(0, lanes) : beta),
      reference_biases_(is_stochastic(rule) ? reference_biases : std::nullopt) {
  // Scales are kept finite, so that a field of zero stays zero.

  scale_ = min(beta_ * context.step(), std::numeric_limits<double>::max());
  narrow_scale_ = convert(min(scale_, std::numeric_limits<float>::max() / 2), Element::f32);
  if (reference_biases_) {
    reference_temperature_ =
        context.builder.parameter("reference_temperature", context.spec.plan.reference_temperature);
  }
}

Value Rules::noise(int lanes) const {
  switch (rule_) {
    case UpdateRule::threshold:
    case UpdateRule::descent:
      break;
    case UpdateRule::gibbs:
      return context_.draw(Noise::logistic, lanes);
    case UpdateRule::metropolis:
      return context_.draw(Noise::exponential, lanes);
  }
  return {};
}

Value Rules::load_reference(Value row, int lanes) const {
  return reference_biases_ ? reference_biases_->load(row, lanes) : Value{};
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

// Every rule takes the row of highest score, and the first of those that tie. A score is a scaled field plus luck.
// The two parts are compared apart, as in the cold the first would overflow, or round the second away.
Value Rules::choose(const Choice& choice) const {
  kernel::Builder& builder = context_.builder;
  const Value zero = builder.constant(Element::f64, 0, lanes_);
  const auto number_of = [](Value place) { return convert(place, Element::i32); };
  std::function<Value(Value is_present)> luck_of = [&](Value) { return zero; };
  std::function<Value(Value place, Value is_present)> competes;
  bool present_wins_ties = false;
  switch (rule_) {
    case UpdateRule::threshold:
      break;
    case UpdateRule::descent:
      present_wins_ties = true;
      break;
    case UpdateRule::gibbs:
      luck_of = [&](Value) { return convert(context_.draw(Noise::gumbel, lanes_), Element::f64); };
      break;
    case UpdateRule::metropolis: {
      // The present value competes with one other, drawn evenly, which gets a head start.
      const Variable present = builder.variable(builder.constant(Element::i32, 0, lanes_));
      builder.loop(0, choice.size, [&](Value place) {
        present.set(select(choice.is_present(place), number_of(place), present.get()));
      });
      const Value other = context_.below(splat(number_of(choice.size - 1), lanes_));
      const Value rival = other + convert(other >= present.get(), Element::i32);
      const Value head_start = convert(noise(lanes_), Element::f64);
      luck_of = [=](Value is_present) { return select(is_present, zero, head_start); };
      competes = [=](Value place, Value is_present) { return is_present | equal(rival, number_of(place)); };
      break;
    }
  }

  const Variable best_field = builder.variable(zero);
  const Variable best_luck = builder.variable(zero);
  const Variable best = builder.variable(builder.constant(Element::i32, -1, lanes_));
  builder.loop(0, choice.size, [&](Value place) {
    const Value field = convert(choice.field(place), Element::f64);
    const Value is_present = choice.is_present(place);
    Value luck = luck_of(is_present);
    if (reference_biases_) luck = luck + drive(zero, load_reference(choice.row(place)));
    Value lead = field - best_field.get();
    if (is_stochastic(rule_)) lead = lead * scale_ + (luck - best_luck.get());
    Value wins = (best.get() < 0) | (lead > 0);
    if (present_wins_ties) wins = wins | (is_present & equal(lead, 0));
    if (competes) wins = wins & competes(place, is_present);
    if (choice.is_allowed) wins = wins & choice.is_allowed(place);
    best_field.set(select(wins, field, best_field.get()));
    best_luck.set(select(wins, luck, best_luck.get()));
    best.set(select(wins, number_of(place), best.get()));
  });
  return best.get();
}

void Rules::update_categorical(Value unit, const UnitAccess& access) const {
  const Value first = context_.first_row(unit);
  const Value size = context_.first_row(unit + 1) - first;
  const Value best = choose({size, [&](Value place) { return access.field(first + place); },
                             [&](Value place) { return access.feature(first + place) > 0; },
                             [&](Value place) { return first + place; }});
  context_.builder.loop(0, size, [&](Value place) {
    access.assign(first + place, convert(equal(best, convert(place, Element::i32)), context_.spec.field));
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
