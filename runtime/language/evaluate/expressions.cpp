
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/elaborate/look_up.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/loops.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/evaluate/routine.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using syntax::Operator;

}  // namespace

struct Evaluator::Expressions {
  Evaluator& evaluator;
  Frame& frame;
  const Span& span;
  Gathering gathering;

  Value value(const syntax::Expression& expression) const { return evaluator.evaluate(expression, frame); }

  Value operator()(const syntax::Number& node) const { return node.value; }
  Value operator()(const syntax::Boolean& node) const { return node.value; }
  Value operator()(const syntax::NumberRow& node) const { return Array({node.values.size()}, node.values); }
  Value operator()(const syntax::Name& node) const { return evaluator.look_up(node.name, frame); }
  Value operator()(const syntax::Comprehension& node) const { return evaluator.comprehend(node, frame, gathering); }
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
    Collector items(gathering == Gathering::apart ? gathering : Gathering::stacked);
    for (const syntax::Expression& item : node.items) items.add(value(item), item.span);
    return std::move(items).finish();
  }

  Value operator()(const syntax::RecordLiteral& node) const {
    Record record;
    record.fields.reserve(node.fields.size());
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
      if (is_settled(node.operators[index], total)) {
        total = total.number() != 0;
        continue;
      }
      const Value right = value(node.operands[index + 1]);
      if (!apply_in_place(node.operators[index], total, right)) total = link(node, 0, index, total, right);
    }
    return total;
  }

  Value compare(const syntax::Chain& node) const {
    Value left = value(node.operands.front());
    Value all;
    for (std::size_t index = 0; index < node.operators.size() && !is_settled(Operator::logical_and, all); ++index) {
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
  if (const Operand* compiled = Routine::operand_at_site(expression, frame)) {
    Run run{*this, frame};
    return run.take(compiled->get(run));
  }
  return evaluate_in_full(expression, frame);
}

Value Evaluator::evaluate_in_full(const syntax::Expression& expression, Frame& frame, Gathering gathering) {
  return located(expression.span, [&] {
    check_stack(frame.lowest_address);
    return std::visit(Expressions{*this, frame, expression.span, gathering}, expression.node);
  });
}

void Evaluator::refuse_nothing(const syntax::Expression& expression) {
  const bool is_name = std::holds_alternative<syntax::Name>(expression.node);
  throw Error(is_name ? "this argument was left out, so it has no value" : "this call gives no value", expression.span);
}

bool Evaluator::holds(const syntax::Expression& condition, Frame& frame) {
  return evaluate_as(condition, frame, is_met);
}

Flow Evaluator::for_each(const syntax::Pattern& pattern, const syntax::Expression& values, Frame& frame,
                         const std::function<Flow()>& body, bool each_turn_adds_item) {
  const Value items = evaluate(values, frame);
  const std::size_t count = count_turns(items, values.span, each_turn_adds_item);
  std::optional<InnerScope> inner;
  for (std::size_t index = 0; index < count; ++index) {
    check_interrupt();
    // One scope serves for every turn, unless a function has kept it.
    if (!inner || frame.scope.use_count() > 1) inner.emplace(frame);
    bind_item(pattern, items, index, *frame.scope);
    const Turn turn{frame.scope.get(), frame.scope->bindings.size(), frame.turn};
    const ScopedValue current(frame.turn, &turn);
    try {
      const Flow flow = body();
      if (flow == Flow::out_of_function) return flow;
      if (flow == Flow::out_of_loop) break;
    } catch (Error& error) {
      note_variables(error, turn);
      throw;
    }
  }
  return Flow::onward;
}

Value Evaluator::comprehend(const syntax::Comprehension& comprehension, Frame& frame, Gathering gathering) {
  Collector items(gathering);
  if (Routine::run_loops(*this, comprehension, frame, items)) return std::move(items).finish();
  const auto run_from = [&](const auto& run_on, std::size_t next) -> Flow {
    const std::vector<syntax::Clause>& clauses = comprehension.clauses;
    for (; next < clauses.size() && !clauses[next].pattern; ++next) {
      if (!holds(*clauses[next].value, frame)) return Flow::onward;
    }
    if (next == clauses.size())
      return items.add(evaluate(*comprehension.item, frame), comprehension.item->span), Flow::onward;
    return for_each(
        *clauses[next].pattern, *clauses[next].value, frame, [&run_on, next] { return run_on(run_on, next + 1); },
        next + 1 == clauses.size());
  };
  run_from(run_from, 0);
  return std::move(items).finish();
}

}  // namespace nnp::language
