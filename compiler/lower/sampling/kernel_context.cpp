#include "compiler/lower/sampling/kernel_context.h"

#include <algorithm>
#include <set>

#include "compiler/model/names.h"
#include "compiler/model/rows.h"

namespace nnp::lower {

using model::Domain;
using model::UnitKind;

namespace {

constexpr int noise_count = 3;
constexpr int drawn_ahead = 16;

Value draw_lanes(const kernel::Generator& random, Noise noise, int lanes) {
  switch (noise) {
    case Noise::exponential:
      return random.exponential(lanes);
    case Noise::logistic:
      return random.logistic(lanes);
    case Noise::uniform:
      return random.uniform(lanes);
  }
  throw std::logic_error("no such noise");
}

}  // namespace

void for_each_lane(Value mask, const std::function<void(Value)>& body) {
  kernel::Builder& builder = *mask.builder;
  if (mask.lanes() == 1) return builder.when(mask, [&] { body(builder.constant(Element::i64, 0)); });
  const Variable left = builder.variable(mask_bits(mask));
  builder.loop_while([&] { return not_equal(left.get(), 0); },
                     [&] {
                       const Value bits = left.get();
                       left.set(bits & (bits - 1));
                       body(as_index(trailing_zeros(bits)));
                     });
}

KernelContext::KernelContext(kernel::Builder& given_builder, const SamplingSpec& given_spec,
                             const kernel::Generator& generator, Value given_block)
    : builder(given_builder),
      spec(given_spec),
      random(generator),
      unit_count(builder.parameter<std::int64_t>("unit_count", spec.network.unit_count())),
      row_count(builder.parameter<std::int64_t>("row_count", spec.network.row_count())),
      block(given_block) {
  drawn_ = builder.scratch("drawn_ahead", Element::f32, noise_count * drawn_ahead);
  draws_left_ = builder.scratch("draws_left", Element::i64, noise_count);
  describe_units();
  describe_targets();
}

std::vector<Buffer> KernelContext::weight_tables(const std::function<Tables(const SamplingSpec&)>& make) const {
  std::vector<Buffer> buffers;
  for (kernel::BufferInfo& table : make(spec)) buffers.push_back(builder.declare(std::move(table)));
  if (spec.plan.changing_weights) changing_tables.push_back({buffers.front().id, make});
  return buffers;
}

Value KernelContext::draw(Noise noise, int lanes) const {
  if (lanes > 1 || builder.is_for_gpu()) return draw_lanes(random, noise, lanes);
  const int which = static_cast<int>(noise);
  const Value left = draws_left_.load(which);
  builder.seldom(equal(left, 0), [&] { drawn_.store(which * drawn_ahead, draw_lanes(random, noise, drawn_ahead)); });
  const Value place = (left - 1) & (drawn_ahead - 1);
  draws_left_.store(which, place);
  return drawn_.load(place + which * drawn_ahead);
}

void KernelContext::parallel(kernel::Operand begin, Value end, const std::function<void(Value)>& body) const {
  if (builder.threads() <= 1) return builder.loop(begin, end, body);
  const kernel::Generator whole = random;
  whole.next_family();
  builder.parallel(begin, end, [&](Value index) {
    random = whole.member(index);
    body(index);
  });
  random = whole;
}

void KernelContext::forget_draws() const {
  for (int which = 0; which < noise_count; ++which) draws_left_.store(which, 0);
}

Value KernelContext::below(Value counts) const {
  const Value drawn = convert(random.bits(Element::u32, counts.lanes()), Element::u64);
  return convert((drawn * convert(counts, Element::u64)) >> 32, counts.element());
}

// Lemire's method, in which the few draws that would favour some numbers are made again.
Value KernelContext::below(Value count, int lanes) const {
  const Value size = convert(count, Element::u16);
  const Value drawn = random.bits(Element::u16, lanes);
  const Value high = (convert(drawn, Element::u32) * convert(size, Element::u32)) >> 16;
  const Variable result = builder.variable(convert(high, count.element()));
  builder.seldom(any(drawn * size < size), [&] {
    const Value is_excess = drawn * size < -size % max(size, 1);
    result.set(select(is_excess, below(splat(count, lanes)), result.get()));
  });
  return result.get();
}

void KernelContext::describe_units() {
  const model::Network& network = spec.network;
  const auto is_spin = [](const model::Group& group) { return group.domain == Domain::spin; };
  if (spec.is_general || (network.has_domain(Domain::spin) && !std::ranges::all_of(network.groups, is_spin))) {
    std::vector<double> values = off_values_of(network);
    values.resize(values.size() + row_padding);
    off_values_ = table_as(builder, "off_values", Element::i8, values);
  }
  if (network.is_two_valued() && !spec.is_general) return;

  std::vector<std::uint32_t> first_rows;
  std::vector<std::uint8_t> domains;
  std::vector<double> categories;
  std::vector<double> ranges;
  for (const model::Group& group : network.groups) {
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      first_rows.push_back(group.first_row(unit));
      categories.insert(categories.end(), group.values.begin(), group.values.end());
      if (group.domain != Domain::integer) continue;
      for (std::uint32_t place = 0; place < group.digits.count(); ++place)
        categories.push_back(group.digits.worth(place));
      ranges.resize(2 * std::size_t{unit});
      ranges.insert(ranges.end(), {group.digits.lowest, static_cast<double>(group.digits.span)});
    }
    domains.resize(group.units.end, static_cast<std::uint8_t>(unit_kind(group.domain)));
    categories.resize(group.rows.end);
  }
  first_rows.push_back(network.row_count());
  first_rows_ = builder.table("first_rows", std::move(first_rows));
  domains_ = builder.table("domains", std::move(domains));
  categories_ = builder.table("categories", std::move(categories));
  if (spec.provides_for(Domain::integer)) integer_ranges_ = builder.table("integer_ranges", std::move(ranges));
}

Value KernelContext::height(Value unit, int lanes, const std::function<Value(Value)>& feature) const {
  const Variable sum = builder.variable(builder.constant(Element::f64, 0, lanes));
  builder.loop(first_row(unit), first_row(unit + 1),
               [&](Value row) { sum.set(sum.get() + convert(feature(row), Element::f64) * worth(row)); });
  return sum.get();
}

void KernelContext::spell(Value unit, Value height, const std::function<void(Value, Value)>& take) const {
  const Value first = first_row(unit);
  const Value count = first_row(unit + 1) - first;
  const Variable left = builder.variable(height);
  builder.loop(0, count, [&](Value turn) {
    const Value place = count - 1 - turn;
    const Value is_on = left.get() >= convert(index(1) << place, Element::f64);
    left.set(select(is_on, left.get() - worth(first + place), left.get()));
    take(first + place, is_on);
  });
}

void KernelContext::describe_targets() {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> bounds;
  for (const auto* who : by_number(spec.summary.targets)) {
    for (const model::Range range : *who) bounds.insert(bounds.end(), {range.begin, range.end});
    starts.push_back(static_cast<std::int64_t>(bounds.size()));
  }
  target_starts_ = builder.table("target_starts", std::move(starts));
  target_ranges_ = builder.table("target_ranges", std::move(bounds));
  if (spec.summary.has_random_order()) {
    shuffled_ = builder.scratch("shuffled", Element::u32, spec.network.row_count());
  }
}

Value KernelContext::first_row(Value unit) const { return first_rows_ ? as_index(first_rows_->load(unit)) : unit; }

Value KernelContext::off_value(Value row, Element element, int lanes) const {
  if (off_values_) return convert(off_values_->load(row, lanes), element);
  return builder.constant(element, spec.network.has_domain(Domain::spin) ? -1 : 0, lanes);
}

Value KernelContext::passed_off_value(Value row, Element element) const {
  if (off_values_) return off_value(row, element);
  return convert(builder.parameter<std::int8_t>("off", spec.network.has_domain(Domain::spin) ? -1 : 0), element);
}

// Half the sum of x (z + b) counts each connection once.
Value KernelContext::energy_from_fields(int lanes, const std::function<RowNumbers(Value)>& numbers_of) const {
  const Element exact = spec.step ? Element::i64 : Element::f64;
  const Value total = builder.fold(unit_count, builder.constant(exact, 0, lanes), [&](Value unit, Variable sum) {
    const auto add = [&](Value row, bool is_gaussian) {
      const RowNumbers numbers = numbers_of(row);
      const Value feature = convert(numbers.feature, exact);
      const Value pull = convert(numbers.field, exact) + convert(numbers.bias, exact);
      sum.set(sum.get() + feature * (is_gaussian ? pull - feature : pull));
    };
    const Value row = first_row(unit);
    by_domain(unit, {[&] { add(row, false); },
                     [&] { builder.loop(row, first_row(unit + 1), [&](Value each) { add(each, false); }); },
                     [&] { add(row, true); }});
  });
  return convert(total, Element::f64) * (step() * -0.5);
}

Value KernelContext::add_product(Value sum, Value feature, Value weight) const {
  // Any other feature, or a change in one, is at most 2 and whole, so the product needs no rounding.
  const bool may_round = spec.provides_for(Domain::gaussian);
  return may_round ? sum + feature * weight : add_exact_product(sum, feature, weight);
}

void KernelContext::by_domain(Value unit, const Cases& cases) const {
  const auto case_for = [&](UnitKind kind) -> const std::function<void()>& {
    switch (kind) {
      case UnitKind::two_valued:
        return cases.two_valued;
      case UnitKind::categorical:
        return cases.categorical;
      case UnitKind::gaussian:
        return cases.gaussian;
      case UnitKind::integer:
        return cases.integer;
    }
    throw std::logic_error("no such kind of unit");
  };
  std::set<UnitKind> kinds;
  for (std::size_t domain = 0; domain < model::domain_names.size(); ++domain) {
    if (spec.provides_for(static_cast<Domain>(domain))) kinds.insert(unit_kind(static_cast<Domain>(domain)));
  }
  if (kinds.size() == 1) return case_for(*kinds.begin())();
  for (const UnitKind kind : kinds) builder.when(equal(domains_->load(unit), static_cast<int>(kind)), case_for(kind));
}

void KernelContext::for_each_range(Value target, const std::function<void(Value, Value)>& body) const {
  builder.loop(target_starts_.load(target), target_starts_.load(target + 1), 2,
               [&](Value bound) { body(target_ranges_.load(bound), target_ranges_.load(bound + 1)); });
}

void KernelContext::for_each_unit(Value target, model::UpdateOrder order,
                                  const std::function<void(Value)>& body) const {
  const auto by_index = [&](const std::function<void(Value)>& visit) {
    for_each_range(target, [&](Value begin, Value end) { builder.loop(begin, end, visit); });
  };
  switch (order) {
    case model::UpdateOrder::by_index:
    case model::UpdateOrder::synchronously:
      return by_index(body);
    case model::UpdateOrder::randomly:
      return builder.loop(0, shuffle(by_index), [&](Value turn) { body(shuffled(turn)); });
    case model::UpdateOrder::with_replacement: {
      const Value count = shuffle(by_index);
      return builder.loop(0, count, [&](Value) { body(shuffled(below(count))); });
    }
  }
}

// Fisher and Yates's shuffle, inside out.
Value KernelContext::shuffle(const std::function<void(const std::function<void(Value)>&)>& for_each) const {
  const Variable count = builder.variable(index(0));
  for_each([&](Value item) {
    const Value last = count.get();
    const Value place = below(last + 1);
    shuffled_->store(last, shuffled_->load(place));
    shuffled_->store(place, convert(item, Element::u32));
    count.set(last + 1);
  });
  return count.get();
}

}  // namespace nnp::lower
