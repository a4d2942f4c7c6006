#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/elaborate/look_up.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/evaluate/stack_guard.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using syntax::Operator;

constexpr std::size_t most_notes = 3;

// The items of a comprehension. While they are all numbers, each takes only its eight bytes.
class Collector {
 public:
  void add(Value item) {
    check_item_count(std::max(numbers_.size(), items_.size()) + 1);
    if (items_.empty() && item.is(Kind::number)) {
      origin_ = numbers_.empty() ? item.origin() : origin_.shared_with(item.origin());
      numbers_.push_back(item.number());
      return;
    }
    if (items_.empty()) items_.assign(numbers_.begin(), numbers_.end());
    items_.push_back(std::move(item));
  }

  Value finish() && {
    if (!items_.empty()) return stack_values(std::move(items_));
    const Shape shape{numbers_.size()};
    return Value(Array(shape, std::move(numbers_))).with_origin(origin_);
  }

 private:
  std::vector<double> numbers_;
  Origin origin_;
  std::vector<Value> items_;
};

// The rows of a matrix are taken apart without making an array of each, as in a loop over a graph's edges.
void bind_item(const syntax::Pattern& pattern, const Value& values, std::size_t index, Scope& scope) {
  const std::size_t width = pattern.parts.size();
  const bool is_flat_row = width > 0 && values.is(Kind::array) && !values.range() && values.elements().rank() == 2 &&
                           values.elements().shape()[1] == width;
  if (!is_flat_row) return bind_pattern(pattern, item_of(values, index), scope);
  for (std::size_t part = 0; part < width; ++part) {
    bind_pattern(pattern.parts[part], element_of(values, index * width + part), scope);
  }
}

void note_variables(Error& error, const Turn& turn) {
  std::string values;
  for (const auto& [name, value] : std::span(turn.scope->bindings).first(turn.variables)) {
    if (!value.is_scalar() && !value.is(Kind::string)) continue;
    values += text("{}{} = {}", values.empty() ? "" : ", ", name.text(), brief_text(value));
  }
  if (!values.empty() && error.notes.size() < most_notes) error.notes.push_back("this is with " + values);
}

bool settles(Operator op, const Value& left) {
  if (!left.is_scalar()) return false;
  return (op == Operator::logical_and && left.number() == 0) || (op == Operator::logical_or && is_true(left.number()));
}

}  // namespace

struct Evaluator::Expressions {
  Evaluator& evaluator;
  Frame& frame;
  const Span& span;

  Value value(const syntax::Expression& expression) const { return evaluator.evaluate(expression, frame); }

  Value operator()(const syntax::Number& node) const { return node.value; }
  Value operator()(const syntax::Boolean& node) const { return node.value; }
  Value operator()(const syntax::NumberRow& node) const { return Array({node.values.size()}, node.values); }
  Value operator()(const syntax::Name& node) const { return evaluator.look_up(node.name, frame); }
  Value operator()(const syntax::Comprehension& node) const { return evaluator.comprehend(node, frame, false); }
  Value operator()(const syntax::Unary& node) const { return apply(node.op, value(*node.operand)); }
  Value operator()(const syntax::Call& node) const { return evaluator.evaluate_call(node, span, frame); }
  Value operator()(const syntax::Lambda& node) const { return evaluator.make_function(node.definition, frame.scope); }
  Value operator()(const syntax::Chain& node) const { return node.compares() ? compare(node) : calculate(node); }

  Value operator()(const syntax::Text& node) const {
    std::string string;
    for (const syntax::Text::Part& part : node.parts) {
      string += part.literal;
      if (!part.value) continue;
      string += evaluator.evaluate_as(*part.value, frame, [&](const Value& put) { return format(put, part.format); });
      check_string_size(string.size());
    }
    return string;
  }

  Value operator()(const syntax::ArrayLiteral& node) const {
    Collector items;
    for (const syntax::Expression& item : node.items) items.add(value(item));
    return std::move(items).finish();
  }

  Value operator()(const syntax::RecordLiteral& node) const {
    Record record;
    for (const auto& [name, field] : node.fields) record.fields.emplace_back(name, value(*field));
    return record;
  }

  Value operator()(const syntax::Index& node) const {
    const Value target = value(*node.target);
    return index(target, evaluate_subscripts(evaluator, node, frame));
  }

  Value operator()(const syntax::Member& node) const {
    const Value target = value(*node.target);
    try {
      return located(node.field.span, [&] { return field_of(target, node.field.name.text()); });
    } catch (Error& error) {
      // In NumPy, x.shape and x.sum() are how such functions are called.
      if (field_names(target).empty() && evaluator.library().contains(node.field.name))
        error.notes.assign({text("write `{}(x)`", node.field.name.text())});
      throw;
    }
  }

  Value operator()(const syntax::Choice& node) const {
    std::size_t branch = 0;
    while (branch < node.conditions.size() && !evaluator.holds(node.conditions[branch], frame)) ++branch;
    return evaluator.evaluate_or_nothing(node.values[branch], frame);
  }

  // Applies one link of a chain, with any error pointed at the operands from `first` to the link's right one.
  Value link(const syntax::Chain& node, std::size_t first, std::size_t index, const Value& left,
             const Value& right) const {
    try {
      return apply(node.operators[index], left, right, evaluator.options().context);
    } catch (Error& error) {
      if (!error.span.source)
        error.span = {span.source, node.operands[first].span.begin, node.operands[index + 1].span.end};
      throw;
    }
  }

  Value multiply_twice(const syntax::Chain& node, std::size_t index, const Value& left) const {
    const Value matrix = value(node.operands[index + 1]);
    const Value right = value(node.operands[index + 2]);
    if (std::optional<Value> kept = product_through(left, matrix, right)) return *std::move(kept);
    return link(node, 0, index + 1, link(node, 0, index, left, matrix), right);
  }

  Value calculate(const syntax::Chain& node) const {
    Value total = value(node.operands.front());
    for (std::size_t index = 0; index < node.operators.size(); ++index) {
      if (index + 1 < node.operators.size() && node.operators[index] == Operator::matrix_multiply &&
          node.operators[index + 1] == Operator::matrix_multiply && holds_units(total)) {
        total = multiply_twice(node, index++, total);
        continue;
      }
      const bool is_settled = settles(node.operators[index], total);
      total = is_settled ? Value(total.number() != 0) : link(node, 0, index, total, value(node.operands[index + 1]));
    }
    return total;
  }

  Value compare(const syntax::Chain& node) const {
    Value left = value(node.operands.front());
    Value all;
    for (std::size_t index = 0; index < node.operators.size() && !settles(Operator::logical_and, all); ++index) {
      Value right = value(node.operands[index + 1]);
      const Value holds = link(node, index, index, left, right);
      all = index == 0 ? holds : apply(Operation::logical_and, all, holds);
      if (evaluator.watch_.node == &node) evaluator.watch_.operands = {left, right};
      left = std::move(right);
    }
    return all;
  }
};

Value Evaluator::evaluate_or_nothing(const syntax::Expression& expression, Frame& frame) {
  return located(expression.span, [&] {
    check_stack();
    return std::visit(Expressions{*this, frame, expression.span}, expression.node);
  });
}

Value Evaluator::evaluate(const syntax::Expression& expression, Frame& frame) {
  Value value = evaluate_or_nothing(expression, frame);
  if (!value.is(Kind::nothing)) return value;
  const bool is_name = std::holds_alternative<syntax::Name>(expression.node);
  throw Error(is_name ? "this argument was left out, so it has no value" : "this call gives no value", expression.span);
}

bool Evaluator::holds(const syntax::Expression& condition, Frame& frame) {
  return evaluate_as(condition, frame, [](const Value& value) {
    if (holds_units(value)) {
      throw Error("a condition cannot depend on the values of units")
          .with_note("networks and schedules are laid out before any unit has a value");
    }
    if (value.is(Kind::array))
      fail("a condition must be one value, but this is {}; use `all` or `any`", value.description());
    if (!value.is_scalar()) value.refuse("a condition");
    if (std::isnan(value.number())) fail("this condition is `?`, so it is neither true nor false; test with `known`");
    return value.number() != 0;
  });
}

Flow Evaluator::for_each(const syntax::Pattern& pattern, const syntax::Expression& values, Frame& frame,
                         const std::function<Flow()>& body, bool each_turn_adds_item) {
  const Value items = evaluate(values, frame);
  if (shape_of(items).empty()) {
    throw Error(text("`for` needs an array, but this is {}{}", items.description(),
                     items.is_scalar()        ? "; to count, write `0..n`"
                     : items.is(Kind::graph)  ? "; use its `nodes` or `edges`"
                     : items.is(Kind::record) ? "; `fields(x)` lists its names"
                     : items.is(Kind::string) ? "; `split(x, \"\")` lists its characters"
                                              : ""),
                values.span);
  }
  const std::size_t count = length_of(items);
  if (each_turn_adds_item) check_item_count(count);
  std::optional<InnerScope> inner;
  for (std::size_t index = 0; index < count; ++index) {
    check_interrupt();
    // One scope serves for every turn, unless a function has kept it.
    if (!inner || frame.scope.use_count() > 1) inner.emplace(frame);
    frame.scope->clear();
    bind_item(pattern, items, index, *frame.scope);
    const Turn turn{frame.scope.get(), frame.scope->bindings.size(), frame.turn};
    const ScopedValue current(frame.turn, &turn);
    try {
      const Flow flow = body();
      if (flow == Flow::out_of_function) return flow;
      if (flow == Flow::out_of_loop) break;
    } catch (Error& error) {
      if (!frame.scope->is_library) note_variables(error, turn);
      throw;
    }
  }
  return Flow::onward;
}

Value Evaluator::comprehend(const syntax::Comprehension& comprehension, Frame& frame, bool adds_units) {
  Collector items;
  std::optional<Value> units_total;
  const auto add_item = [&] {
    Value item = evaluate(*comprehension.item, frame);
    if (!adds_units || !holds_units(item)) return items.add(std::move(item));
    located(comprehension.item->span, [&] {
      const std::size_t count = element_count(shape_of(item));
      for (std::size_t index = 0; index < count; ++index) {
        units_total = apply(Operation::add, units_total.value_or(0), element_of(item, index));
      }
    });
  };
  std::function<Flow(std::size_t)> run_from = [&](std::size_t next) {
    if (next == comprehension.clauses.size()) return add_item(), Flow::onward;
    const syntax::Clause& clause = comprehension.clauses[next];
    if (!clause.pattern) return holds(*clause.value, frame) ? run_from(next + 1) : Flow::onward;
    return for_each(
        *clause.pattern, *clause.value, frame, [&run_from, next] { return run_from(next + 1); },
        next + 1 == comprehension.clauses.size());
  };
  run_from(0);
  if (!units_total) return std::move(items).finish();
  List terms = to_list(std::move(items).finish());
  terms.items.push_back(*units_total);
  return stack_values(std::move(terms.items));
}

}  // namespace nnp::language
