#include "compiler/lower/sampling/tracked/form_values.h"

#include <algorithm>
#include <cmath>

#include "compiler/kernel/math.h"
#include "compiler/model/names.h"

namespace nnp::lower {
namespace {

using model::Form;

enum class Treatment : std::uint8_t { unused, summand, constraint, operand };

// `combiner` is an operator's number, or sum_combiner.
enum Link : std::uint8_t { treatment, parent, exponent, combiner, first_operand, second_operand, power, link_count };
constexpr std::uint32_t sum_combiner = model::value_count<model::Operator>();

// `variety` is -1 for a summand that takes a size, the distance inside for a constraint that excludes, and else 1 or 0.
enum Number : std::uint8_t {
  low,
  high,
  factor,
  variety,
  per_distance,
  hardness,
  first_scale,
  second_scale,
  number_count
};

Treatment treatment_of(const Form& form) {
  switch (form.use) {
    case Form::Use::summand:
      return Treatment::summand;
    case Form::Use::operand:
      return Treatment::operand;
    case Form::Use::preference:
    case Form::Use::requirement:
    case Form::Use::domain:
      return Treatment::constraint;
  }
  return Treatment::unused;
}

// The terms of degree three or more count steps as weights do, so that rounding decides no tie between them.
bool counts_steps(const SamplingSpec& spec, std::size_t form) { return form == 0 && spec.has_higher_terms(); }

double held_coefficient(const SamplingSpec& spec, const model::Term& term) {
  return counts_steps(spec, term.form) ? spec.held(term.coefficient) : term.coefficient;
}

double held_factor(const SamplingSpec& spec, std::size_t form) {
  return counts_steps(spec, form) ? 1 : spec.held(spec.analysis.forms()[form].coefficient);
}

bool is_whole(double number) { return number == std::rint(number); }

}  // namespace

CostVariable::CostVariable(Value zero)
    : energy_(zero.builder->variable(zero)),
      penalty_(zero.builder->variable(zero)),
      broken_(zero.builder->variable(zero)) {}

void CostVariable::set(const Cost& cost) const {
  energy_.set(cost.energy);
  penalty_.set(cost.penalty);
  broken_.set(cost.broken);
}

bool FormValues::fits_single_precision(const SamplingSpec& spec, const model::MoveGroups& groups) {
  constexpr double most = 0x1p24;
  const model::Forms& forms = spec.analysis.forms();
  if (!spec.step || spec.is_general || !forms.combinations.empty()) return false;
  // A trade between spins changes two of them by two.
  double energy = 4.0 * spec.step->largest_field;
  for (std::size_t index = 0; index < forms.size(); ++index) {
    if (!groups.is_live[index]) continue;
    const Form& form = forms[index];
    double size = std::abs(form.constant);
    for (const model::Term& term : forms.terms[index]) {
      if (!is_whole(held_coefficient(spec, term))) return false;
      size += std::abs(held_coefficient(spec, term));
    }
    for (const double bound : {form.bounds.low, form.bounds.high}) size += std::isinf(bound) ? 0 : std::abs(bound);
    if (size > most || !is_whole(form.constant) || !is_whole(form.bounds.low) || !is_whole(form.bounds.high))
      return false;
    energy += std::abs(held_factor(spec, index)) * (form.is_constraint() ? 1 : 2 * std::pow(size, form.exponent));
  }
  return energy <= most;
}

FormValues::FormValues(const KernelContext& context, const model::MoveGroups& groups, const Buffer& features, int lanes)
    : context_(context),
      builder_(context.builder),
      features_(features),
      lanes_(lanes),
      zero_(builder_.constant(features.element, 0, lanes)),
      form_count_(builder_.parameter<std::int64_t>("form_count", groups.is_live.size())),
      per_step_(builder_.parameter("per_step", context.spec.step ? 1 / context.spec.step->step : 1.0)),
      values_(builder_.scratch("form_values", features.element, groups.is_live.size() * lanes)),
      penalties_(builder_.argument("penalties", Element::f64)) {
  describe_forms(groups);
  describe_mentions(groups);
  if (context.spec.is_general) needs_ = {true, true, true, true, true, true, true, true, std::nullopt};
}

void FormValues::describe_forms(const model::MoveGroups& groups) {
  const SamplingSpec& spec = context_.spec;
  const model::Forms& forms = spec.analysis.forms();
  std::vector<std::uint32_t> links;
  std::vector<double> numbers;
  for (std::size_t index = 0; index < forms.size(); ++index) {
    const Form& form = forms[index];
    const Treatment treated = groups.is_live[index] ? treatment_of(form) : Treatment::unused;
    const bool is_combined = form.combination != model::no_index;
    const model::Combination parts = is_combined ? forms.combinations[form.combination] : model::Combination{};
    links.insert(links.end(),
                 {static_cast<std::uint32_t>(treated), form.parent, static_cast<std::uint32_t>(form.exponent),
                  parts.op ? static_cast<std::uint32_t>(*parts.op) : sum_combiner, parts.operands[0], parts.operands[1],
                  static_cast<std::uint32_t>(parts.exponent)});
    const double shape = form.takes_size ? -1 : 1;
    const double inside = form.excludes ? form.mean_term : 0;
    numbers.insert(numbers.end(),
                   {form.bounds.low, form.bounds.high, held_factor(spec, index), form.is_constraint() ? inside : shape,
                    1 / form.mean_term, form.is_hard() ? 1.0 : 0.0, parts.scales[0], parts.scales[1]});

    if (treated == Treatment::summand) {
      needs_.exponent =
          !needs_.summands || needs_.exponent == form.exponent ? std::optional(form.exponent) : std::nullopt;
      needs_.summands = true;
      needs_.shapes |= form.takes_size || std::isfinite(form.bounds.low) || std::isfinite(form.bounds.high);
    }
    needs_.combinations |= treated == Treatment::operand;
    needs_.constraints |= treated == Treatment::constraint;
    needs_.preferences |= form.use == Form::Use::preference;
    needs_.exclusions |= form.excludes;
  }
  links_ = builder_.table("form_links", std::move(links));
  numbers_ = table_as(builder_, "form_numbers", features_.element, numbers);
  first_values_ =
      table_as(builder_, "first_values", features_.element, forms.values_at(model::Features(forms.row_count())));
}

// A mention gathers all the terms of one form that a row is in: the row's own, and its products with others.
void FormValues::describe_mentions(const model::MoveGroups& groups) {
  const SamplingSpec& spec = context_.spec;
  const model::Forms& forms = spec.analysis.forms();
  std::vector<std::uint32_t> starts{0}, mentioned, product_starts, factors, further_starts, further_factors;
  std::vector<double> own_coefficients, product_coefficients;
  for (model::Row row = 0; row < forms.row_count(); ++row) {
    spec.poll();
    for (const std::uint32_t index : forms.mentions[row]) {
      const model::Term& term = forms.term(index);
      if (!groups.is_live[term.form]) continue;
      if (mentioned.size() == starts.back() || mentioned.back() != term.form) {
        mentioned.push_back(term.form);
        own_coefficients.push_back(0);
        product_starts.push_back(factors.size());
      }
      if (term.degree == 1) {
        own_coefficients.back() += held_coefficient(spec, term);
        continue;
      }
      product_coefficients.push_back(held_coefficient(spec, term));
      further_starts.push_back(further_factors.size());
      for (const model::Row other : forms.factors_of(term)) {
        if (other != row) (factors.size() < product_coefficients.size() ? factors : further_factors).push_back(other);
      }
    }
    starts.push_back(mentioned.size());
  }
  product_starts.push_back(factors.size());
  further_starts.push_back(further_factors.size());
  needs_.products = !factors.empty();
  needs_.long_products = !further_factors.empty();

  mention_starts_ = builder_.table("mention_starts", std::move(starts));
  mention_forms_ = builder_.table("mention_forms", std::move(mentioned));
  mention_coefficients_ = table_as(builder_, "mention_coefficients", features_.element, own_coefficients);
  product_starts_ = builder_.table("product_starts", std::move(product_starts));
  product_coefficients_ = table_as(builder_, "product_coefficients", features_.element, product_coefficients);
  product_factors_ = builder_.table("product_factors", std::move(factors));
  further_starts_ = builder_.table("further_starts", std::move(further_starts));
  further_factors_ = builder_.table("further_factors", std::move(further_factors));
}

void FormValues::reset() const {
  builder_.loop(0, form_count_,
                [&](Value form) { values_.store(form * lanes_, splat(first_values_.load(form), lanes_)); });
}

Value FormValues::is_operand(Value form) const {
  return equal(links_.load(form * +link_count + +treatment), static_cast<int>(Treatment::operand));
}

// What the form gains as the row's feature rises by one.
Value FormValues::slope(Value mention) const {
  const Value own = splat(mention_coefficients_.load(mention), lanes_);
  if (!needs_.products) return own;
  const auto feature = [&](Value row) { return features_.load(as_index(row) * lanes_, lanes_); };
  const Variable sum = builder_.variable(own);
  builder_.loop(as_index(product_starts_.load(mention)), as_index(product_starts_.load(mention + 1)), [&](Value term) {
    const Variable product = builder_.variable(feature(product_factors_.load(term)));
    if (needs_.long_products) {
      builder_.loop(as_index(further_starts_.load(term)), as_index(further_starts_.load(term + 1)),
                    [&](Value factor) { product.set(product.get() * feature(further_factors_.load(factor))); });
    }
    sum.set(add_exact_product(sum.get(), product.get(), product_coefficients_.load(term)));
  });
  return sum.get();
}

Value FormValues::combine(Value form) const {
  const auto link = [&](int which) { return links_.load(form * +link_count + which); };
  const auto operand = [&](int which, int scale) {
    return value(as_index(link(which))) * numbers_.load(form * +number_count + scale);
  };
  const Value a = operand(first_operand, first_scale);
  const Value b = operand(second_operand, second_scale);
  const Variable result = builder_.variable(a + b);
  for (std::uint32_t op = 0; op < sum_combiner; ++op) {
    builder_.when(equal(link(combiner), op),
                  [&] { result.set(model::apply(static_cast<model::Operator>(op), a, b, link(power))); });
  }
  return result.get();
}

std::pair<Value, Value> FormValues::climb(Value form) const {
  const Variable reached = builder_.variable(form);
  const Variable before = builder_.variable(zero_);
  builder_.loop_while([&] { return is_operand(reached.get()); },
                      [&] {
                        const Value next = as_index(links_.load(reached.get() * +link_count + +parent));
                        reached.set(next);
                        before.set(value(next));
                        values_.store(next * lanes_, combine(next));
                      });
  return {reached.get(), before.get()};
}

void FormValues::add_cost(Value form, Value after, Value before, const CostVariable& cost) const {
  const Element element = cost.get().energy.element();
  const Value zero = builder_.constant(element, 0, lanes_);
  const auto number = [&](int which) { return convert(numbers_.load(form * +number_count + which), element); };
  const auto change_in = [&](const auto& part) {
    const Value then = part(after);
    return before.builder == nullptr ? then : then - part(before);
  };

  const auto as_summand = [&] {
    const Value change = change_in([&](Value base) {
      if (needs_.shapes) {
        base = min(max(base, number(low)), number(high));
        base = max(base, base * number(variety));
      }
      return needs_.exponent ? model::raised(base, *needs_.exponent)
                             : kernel::raised(base, links_.load(form * +link_count + +exponent));
    });
    cost.add({change * number(factor), zero, zero});
  };

  const auto as_constraint = [&] {
    const auto distance = [&](Value sum) {
      const Value under = number(low) - sum;
      const Value outside = max(max(under, sum - number(high)), zero);
      if (!needs_.exclusions) return outside;
      const Value inside = select(outside > 0, zero, number(variety));
      return select(number(variety) > 0, inside, outside);
    };
    const Value breaks = change_in([&](Value sum) { return select(distance(sum) > 0, 1, zero); });
    const Value further = change_in(distance) * number(per_distance);
    const double heaviest = element == Element::f32 ? 1e30 : 1e300;
    const Value half_weight = convert(min(penalties_.load(form) * per_step_, heaviest) * 0.5, element);
    const Value energy = needs_.preferences ? breaks * number(factor) : zero;
    const Value penalty = (breaks + further) * half_weight;
    cost.add({energy, penalty, breaks * number(hardness)});
  };

  if (needs_.summands && needs_.constraints) {
    const Value is_summand = equal(links_.load(form * +link_count + +treatment), static_cast<int>(Treatment::summand));
    builder_.when(is_summand, as_summand, as_constraint);
  } else if (needs_.summands) {
    as_summand();
  } else if (needs_.constraints) {
    as_constraint();
  }
}

Cost FormValues::price(Value row, Value change, bool keeps) const {
  const CostVariable cost(zero_);
  const Variable has_climbed = builder_.variable(builder_.constant(Element::boolean, 0));
  builder_.loop(first_mention(row), first_mention(row + 1), [&](Value mention) {
    const Value own = form_of(mention);
    const Variable form = builder_.variable(own);
    const Variable before = builder_.variable(value(own));
    const Variable after = builder_.variable(add_exact_product(value(own), slope(mention), change));
    if (keeps) values_.store(own * lanes_, after.get());
    // Operands may share an ancestor, so they are changed even for a trial.
    if (needs_.combinations) {
      builder_.seldom(is_operand(own), [&] {
        values_.store(own * lanes_, after.get());
        const auto [root, was] = climb(own);
        form.set(root);
        before.set(was);
        after.set(value(root));
        has_climbed.set(1);
      });
    }
    add_cost(form.get(), after.get(), before.get(), cost);
  });
  if (keeps || !needs_.combinations) return cost.get();
  builder_.seldom(has_climbed.get(), [&] {
    builder_.loop(first_mention(row), first_mention(row + 1), [&](Value mention) {
      const Value form = form_of(mention);
      builder_.when(is_operand(form), [&] {
        values_.store(form * lanes_, add_exact_product(value(form), slope(mention), -change));
        climb(form);
      });
    });
  });
  return cost.get();
}

void FormValues::shift(Value row, Value change) const {
  builder_.loop(first_mention(row), first_mention(row + 1), [&](Value mention) {
    const Value form = form_of(mention);
    const Value rise = slope(mention);
    values_.store(form * lanes_, add_exact_product(value(form), rise, change));
    if (needs_.combinations) climb(form);
  });
}

Cost FormValues::total() const {
  const CostVariable cost(builder_.constant(Element::f64, 0, lanes_));
  builder_.loop(0, form_count_, [&](Value form) {
    const Value is_unused = equal(links_.load(form * +link_count + +treatment), static_cast<int>(Treatment::unused));
    builder_.when(~is_unused & ~is_operand(form),
                  [&] { add_cost(form, convert(value(form), Element::f64), {}, cost); });
  });
  return cost.get();
}

}  // namespace nnp::lower
