#include "compiler/lower/sampling/kernel_context.h"

#include <algorithm>

#include "compiler/model/rows.h"

namespace nnp::lower {

using model::Domain;

Stage::Stage(kernel::Builder& given_builder, const Problem& given_problem, const kernel::Generator& generator,
             int chains_per_block)
    : builder(given_builder),
      problem(given_problem),
      random(generator),
      unit_count(builder.parameter<std::int64_t>("unit_count", problem.network.unit_count())),
      row_count(builder.parameter<std::int64_t>("row_count", problem.network.row_count())) {
  if (problem.plan.chain_temperatures)
    chain_coldness = builder.scratch("chain_coldness", Element::f64, chains_per_block);
  describe_units();
  describe_targets();
}

void Stage::describe_units() {
  const model::Network& network = problem.network;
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

void Stage::describe_targets() {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> bounds;
  for (const auto* who : by_number(problem.repertoire.targets)) {
    for (const model::Range range : *who) bounds.insert(bounds.end(), {range.begin, range.end});
    starts.push_back(static_cast<std::int64_t>(bounds.size()));
  }
  target_starts_ = builder.table("target_starts", std::move(starts));
  target_ranges_ = builder.table("target_ranges", std::move(bounds));
  if (problem.repertoire.has(model::Order::randomly)) {
    shuffled_ = builder.scratch("shuffled", Element::u32, problem.network.unit_count());
  }
}

Value Stage::first_row(Value unit) const { return first_rows_ ? as_index(first_rows_->load(unit)) : unit; }

Value Stage::off_value(Value row, Element element, int lanes) const {
  if (off_values_) return convert(off_values_->load(row, lanes), element);
  return builder.constant(element, problem.network.has_domain(Domain::spin) ? -1 : 0, lanes);
}

Value Stage::add_product(Value sum, Value feature, Value weight) const {
  // Any other feature, or a change in one, is at most 2 and whole, so the product needs no rounding.
  const bool may_round = problem.network.has_domain(Domain::gaussian);
  return may_round ? sum + feature * weight : add_exact_product(sum, feature, weight);
}

void Stage::by_domain(Value unit, const Cases& cases) const {
  const model::Network& network = problem.network;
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

void Stage::for_each_range(Value target, const std::function<void(Value, Value)>& body) const {
  builder.loop(target_starts_.load(target), target_starts_.load(target + 1), 2,
               [&](Value bound) { body(target_ranges_.load(bound), target_ranges_.load(bound + 1)); });
}

void Stage::for_each_unit(Value target, model::Order order, const std::function<void(Value)>& body) const {
  if (order != model::Order::randomly) {
    return for_each_range(target, [&](Value begin, Value end) { builder.loop(begin, end, body); });
  }
  // Fisher and Yates's shuffle, inside out.
  const Variable count = builder.variable(index(0));
  for_each_unit(target, model::Order::by_index, [&](Value unit) {
    const Value last = count.get();
    const Value place = (as_index(random.bits(Element::u32, 1)) * (last + 1)) >> 32;
    shuffled_->store(last, shuffled_->load(place));
    shuffled_->store(place, convert(unit, Element::u32));
    count.set(last + 1);
  });
  builder.loop(0, count.get(), [&](Value turn) { body(as_index(shuffled_->load(turn))); });
}

}  // namespace nnp::lower
