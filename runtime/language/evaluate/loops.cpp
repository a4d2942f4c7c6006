#include "runtime/language/evaluate/loops.h"

#include <cmath>

#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

constexpr std::size_t most_notes = 3;

}  // namespace

std::size_t count_turns(const Value& items, const Span& span, bool each_turn_adds_item) {
  if (axes_of(items).empty()) {
    throw Error(text("`for` needs an array, but this is {}{}", items.description(),
                     items.is_scalar()        ? "; to count, write `0..n`"
                     : items.is(Kind::graph)  ? "; use its `nodes` or `edges`"
                     : items.is(Kind::record) ? "; `fields(x)` lists its names"
                     : items.is(Kind::string) ? "; `split(x, \"\")` lists its characters"
                                              : ""),
                span);
  }
  const std::size_t count = length_of(items);
  if (each_turn_adds_item) check_item_count(count);
  return count;
}

// The rows of a matrix are taken apart without making an array of each, as in a loop over a graph's edges.
void bind_item(const syntax::Pattern& pattern, const Value& items, std::size_t index, Scope& scope) {
  const std::size_t width = pattern.parts.size();
  const bool is_flat_row = width > 0 && items.is(Kind::array) && !items.range() && items.elements().rank() == 2 &&
                           items.elements().shape()[1] == width;
  if (!is_flat_row) return bind_pattern(pattern, item_of(items, index), scope);
  for (std::size_t part = 0; part < width; ++part) {
    bind_pattern(pattern.parts[part], element_of(items, index * width + part), scope);
  }
}

void note_variables(Error& error, const Turn& turn) {
  if (turn.scope->is_library) return;
  std::string values;
  for (const auto& [name, value] : std::span(turn.scope->bindings).first(turn.variables)) {
    if (!value.is_scalar() && !value.is(Kind::string)) continue;
    values += text("{}{} = {}", values.empty() ? "" : ", ", name.text(), brief_text(value));
  }
  if (!values.empty() && error.notes.size() < most_notes) error.notes.push_back("this is with " + values);
}

bool is_met(const Value& condition) {
  if (holds_units(condition)) {
    throw Error("a condition cannot depend on the values of units")
        .with_note("networks and schedules are laid out before any unit has a value");
  }
  if (condition.is(Kind::array))
    fail("a condition must be one value, but this is {}; use `all` or `any`", condition.description());
  if (!condition.is_scalar()) condition.refuse("a condition");
  if (std::isnan(condition.number())) fail("this condition is `?`, so it is neither true nor false; test with `known`");
  return condition.number() != 0;
}

void Collector::add(Value&& item, const Span& span) {
  if (gathering_ == Gathering::units_added && !item.is_scalar() && holds_units(item)) {
    return located(span, [&] {
      for (std::size_t index = 0, count = element_count(axes_of(item)); index < count; ++index)
        units_total_ = apply(Operation::add, units_total_.value_or(0), element_of(item, index));
    });
  }
  check_item_count(std::max(numbers_.size(), items_.size()) + 1);
  if (items_.empty() && item.is(Kind::number)) {
    origin_ = numbers_.empty() ? item.origin() : origin_.shared_with(item.origin());
    numbers_.push_back(item.number());
    return;
  }
  if (items_.empty()) items_.assign(numbers_.begin(), numbers_.end());
  items_.push_back(std::move(item));
}

Value Collector::finish() && {
  Shape shape{items_.empty() ? numbers_.size() : items_.size()};
  Value whole = items_.empty() ? Value(Array(std::move(shape), std::move(numbers_))).with_origin(origin_)
                : gathering_ == Gathering::apart ? List{std::move(shape), std::move(items_)}
                                                 : stack_values(std::move(items_));
  if (!units_total_) return whole;
  List terms = to_list(whole);
  terms.items.push_back(*units_total_);
  return stack_values(std::move(terms.items));
}

}  // namespace nnp::language
