#include "compiler/lower/sampling/kernel_context.h"

#include <algorithm>

#include "compiler/model/rows.h"

namespace nnp::lower {

using model::Domain;

KernelContext::KernelContext(kernel::Builder& given_builder, const SamplingSpec& given_spec,
                             const kernel::Generator& generator, int chains_per_block)
    : builder(given_builder),
      spec(given_spec),
      random(generator),
      unit_count(builder.parameter<std::int64_t>("unit_count", spec.network.unit_count())),
      row_count(builder.parameter<std::int64_t>("row_count", spec.network.row_count())) {
  if (spec.plan.chain_temperatures) chain_coldness = builder.scratch("chain_coldness", Element::f64, chains_per_block);
  describe_units();
  describe_targets();
}

void KernelContext::describe_units() {
  const model::Network& network = spec.network;
  const auto is_spin = [](const model::Group& group) { return group.domain == Domain::spin; };
  if (std::ranges::any_of(network.groups, is_spin) && !std::ranges::all_of(network.groups, is_spin)) {
    std::vector<double> values = off_values_of(network);
    values.resize(values.size() + row_padding);
    off_values_ = table_as(builder, "off_values", Element::i8, values);
  }
  if (network.is_two_valued()) return;

  std::vector<std::uint32_t> first_rows;
  std::vector<std::uint8_t> domains;
  std::vector<double> categories;
  for (const model::Group& group : network.groups) {
    for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
      first_rows.push_back(group.first_row(unit));
      categories.insert(categories.end(), group.values.begin(), group.values.end());
    }
    domains.resize(group.units.end, static_cast<std::uint8_t>(group.domain));
    categories.resize(group.rows.end);
  }
  first_rows.push_back(network.row_count());
  first_rows_ = builder.table("first_rows", std::move(first_rows));
  domains_ = builder.table("domains", std::move(domains));
  categories_ = builder.table("categories", std::move(categories));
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
  if (spec.summary.has(model::UpdateOrder::randomly)) {
    shuffled_ = builder.scratch("shuffled", Element::u32, spec.network.unit_count());
  }
}

Value KernelContext::first_row(Value unit) const { return first_rows_ ? as_index(first_rows_->load(unit)) : unit; }

Value KernelContext::off_value(Value row, Element element, int lanes) const {
  if (off_values_) return convert(off_values_->load(row, lanes), element);
  return builder.constant(element, spec.network.has_domain(Domain::spin) ? -1 : 0, lanes);
}

Value KernelContext::add_product(Value sum, Value feature, Value weight) const {
  // Any other feature, or a change in one, is at most 2 and whole, so the product needs no rounding.
  const bool may_round = spec.network.has_domain(Domain::gaussian);
  return may_round ? sum + feature * weight : add_exact_product(sum, feature, weight);
}

void KernelContext::by_domain(Value unit, const Cases& cases) const {
  const model::Network& network = spec.network;
  const auto branch = [&](Domain domain, const std::function<void()>& then, const std::function<void()>& otherwise) {
    if (!network.has_domain(domain)) return otherwise();
    builder.when(equal(domains_->load(unit), static_cast<int>(domain)), then, otherwise);
  };
  branch(Domain::categorical, cases.categorical, [&] {
    branch(Domain::gaussian, cases.gaussian, [&] {
      if (network.has_domain(Domain::binary) || network.has_domain(Domain::spin)) cases.two_valued();
    });
  });
}

void KernelContext::for_each_range(Value target, const std::function<void(Value, Value)>& body) const {
  builder.loop(target_starts_.load(target), target_starts_.load(target + 1), 2,
               [&](Value bound) { body(target_ranges_.load(bound), target_ranges_.load(bound + 1)); });
}

void KernelContext::for_each_unit(Value target, model::UpdateOrder order,
                                  const std::function<void(Value)>& body) const {
  if (order != model::UpdateOrder::randomly && order != model::UpdateOrder::with_replacement) {
    return for_each_range(target, [&](Value begin, Value end) { builder.loop(begin, end, body); });
  }
  // Fisher and Yates's shuffle, inside out.
  const Variable count = builder.variable(index(0));
  for_each_unit(target, model::UpdateOrder::by_index, [&](Value unit) {
    const Value last = count.get();
    const Value place = (as_index(random.bits(Element::u32, 1)) * (last + 1)) >> 32;
    shuffled_->store(last, shuffled_->load(place));
    shuffled_->store(place, convert(unit, Element::u32));
    count.set(last + 1);
  });
  builder.loop(0, count.get(), [&](Value turn) {
    if (order == model::UpdateOrder::with_replacement)
      turn = (as_index(random.bits(Element::u32, 1)) * count.get()) >> 32;
    body(as_index(shuffled_->load(turn)));
  });
}

}  // namespace nnp::lower
