#include "compiler/lower/sampling/rules.h"

#include <limits>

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
      beta_(context.chain_coldness ? beta * context.chain_coldness->load(0, lanes) : beta),
      reference_biases_(is_stochastic(rule) ? reference_biases : std::nullopt) {
  // Scales are kept finite, so that a field of zero stays zero.
  const auto& step = context.spec.step;
  scale_ = min(beta_ * context.builder.parameter("step", step ? step->step : 1.0), std::numeric_limits<double>::max());
  narrow_scale_ = convert(min(scale_, std::numeric_limits<float>::max() / 2), Element::f32);
}

Value Rules::noise(int lanes) const {
  if (!is_stochastic(rule_)) return {};
  return rule_ == UpdateRule::gibbs ? context_.random.logistic(lanes) : context_.random.exponential(lanes);
}

Value Rules::load_reference(Value row, int lanes) const {
  return reference_biases_ ? reference_biases_->load(row, lanes) : Value{};
}

// The field over the temperature, as f64.
Value Rules::drive(Value field, Value reference) const {
  const Value scaled = convert(field, Element::f64) * scale_;
  return reference_biases_ ? scaled + reference * (1 - beta_) : scaled;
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
  if (rule_ == UpdateRule::threshold) return {select(field >= 0, 1, off), field};
  if (rule_ == UpdateRule::descent) return {select(select(equal(field, 0), old > 0, field > 0), 1, off), field};
  if (rule_ == UpdateRule::gibbs) {
    const Value lead = gain(field, off, reference) - noise;
    return {select(lead > 0, 1, off), lead};
  }
  // -1 and 1 are their own signs, and 0 and 1 are a doubling away.
  const Value sign = context_.spec.network.has_domain(model::Domain::binary) ? (old - off) * (2 + off) - 1 : old;
  const Value excess = add_exact_product(-noise, gain(field, off, reference), convert(sign, Element::f32));
  return {select(excess <= 0, 1 + off - old, old), excess};
}

void Rules::update(Value unit, const UnitAccess& access) const {
  const Value row = context_.first_row(unit);
  context_.by_domain(unit, {[&] { update_two_valued(row, access); }, [&] { update_categorical(unit, access); },
                            [&] { update_gaussian(row, access); }});
}

void Rules::update_two_valued(Value row, const UnitAccess& access) const {
  const Value drawn = access.noise ? access.noise() : noise(access.lanes);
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
void Rules::update_categorical(Value unit, const UnitAccess& access) const {
  kernel::Builder& builder = context_.builder;
  const int lanes = access.lanes;
  const Value first = context_.first_row(unit);
  const Value end = context_.first_row(unit + 1);
  const auto place_of = [&](Value row) { return convert(row - first, Element::i32); };

  // Metropolis lets the present value compete with one other, drawn evenly, which gets a head start.
  Value rival;
  Value head_start;
  if (rule_ == UpdateRule::metropolis) {
    const Variable present = builder.variable(builder.constant(Element::i32, 0, lanes));
    builder.loop(first, end,
                 [&](Value row) { present.set(select(access.feature(row) > 0, place_of(row), present.get())); });
    const Value drawn = convert(context_.random.bits(Element::u32, lanes), Element::u64);
    const Value other = convert((drawn * convert(end - first - 1, Element::u64)) >> 32, Element::i32);
    rival = other + convert(other >= present.get(), Element::i32);
    head_start = convert(context_.random.exponential(lanes), Element::f64);
  }

  const Value zero = builder.constant(Element::f64, 0, lanes);
  const Variable best_field = builder.variable(zero);
  const Variable best_luck = builder.variable(zero);
  const Variable best = builder.variable(builder.constant(Element::i32, -1, lanes));
  builder.loop(first, end, [&](Value row) {
    const Value field = convert(access.field(row), Element::f64);
    const Value is_present = access.feature(row) > 0;
    Value luck = zero;
    if (rule_ == UpdateRule::gibbs) luck = convert(context_.random.gumbel(lanes), Element::f64);
    if (rule_ == UpdateRule::metropolis) luck = select(is_present, zero, head_start);
    if (reference_biases_) luck = luck + load_reference(row) * (1 - beta_);
    Value lead = field - best_field.get();
    if (is_stochastic(rule_)) lead = lead * scale_ + (luck - best_luck.get());

    Value wins = (best.get() < 0) | (lead > 0);
    if (rule_ == UpdateRule::descent) wins = wins | (is_present & equal(lead, 0));
    if (rule_ == UpdateRule::metropolis) wins = wins & (is_present | equal(rival, place_of(row)));
    best_field.set(select(wins, field, best_field.get()));
    best_luck.set(select(wins, luck, best_luck.get()));
    best.set(select(wins, place_of(row), best.get()));
  });
  builder.loop(first, end,
               [&](Value row) { access.assign(row, convert(equal(best.get(), place_of(row)), context_.spec.field)); });
}

// A draw from the conditional distribution is a Metropolis proposal that is always accepted.
void Rules::update_gaussian(Value row, const UnitAccess& access) const {
  const Value field = access.field(row);
  if (!is_stochastic(rule_)) return access.assign(row, field);
  const Value normal = convert(context_.random.normal(access.lanes), Element::f64);
  if (reference_biases_) return access.assign(row, drive(field, load_reference(row)) + normal);
  access.assign(row, field + normal / sqrt(beta_));
}

}  // namespace nnp::lower
