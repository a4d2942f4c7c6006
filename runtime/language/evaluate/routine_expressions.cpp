#include <algorithm>

#include "compiler/diagnostics/unicode.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/evaluate/routine.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/labels.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;
using syntax::Operator;

// Its links nest, so a longer one is left to the evaluator's loop.
constexpr std::size_t longest_chain = 32;

const std::array<Value, 2> truth_values{false, true};

double lend_truth(Run& run, bool truth) {
  run.boxed = &truth_values[truth];
  return unknown;
}

const Value unknown_value = unknown;

[[gnu::always_inline]] inline double give_number(Run& run, double number) {
  run.boxed = &unknown_value;
  return number;
}

// What `get` gave, with a boolean as 0 or 1.
double as_number(const Run& run, double result) {
  return std::isnan(result) && run.boxed->is_scalar() ? run.boxed->number() : result;
}

// One operator of a chain.
struct Link {
  Operator op;
  Operand left;
  Operand right;
  Span span;

  // With the operation known, numbers need no further choice.
  template <Operation operation>
  double run_as(Run& run) const {
    constexpr bool is_logic = operation >= Operation::logical_and;
    const double first = left.get(run);
    const double a = is_logic ? as_number(run, first) : first;
    if (std::isnan(a)) return from_left(run, first);
    if (is_logic && settles(op, a)) return lend_truth(run, a != 0);
    const double second = right.get(run);
    const double b = is_logic ? as_number(run, second) : second;
    if (std::isnan(b)) return from_both(run, is_logic && std::isnan(first) ? Value(a != 0) : Value(a), second);
    const double result = combine(operation, a, b);
    return gives_boolean(operation) ? lend_truth(run, result != 0) : give_number(run, result);
  }

  [[gnu::noinline]] double from_left(Run& run, double first) const {
    if (op == Operator::equal && std::isnan(first) && run.boxed->is(Kind::string) && right.slot &&
        right.slot->is(Kind::string))
      return lend_truth(run, run.boxed->string() == right.slot->string());
    Value value = left.value(run, first);
    return is_settled(op, value) ? lend_truth(run, value.number() != 0)
                                 : from_both(run, std::move(value), right.get(run));
  }

  [[gnu::noinline]] double from_both(Run& run, Value&& value, double second) const {
    const Value other = right.value(run, second);
    located(span, [&] {
      if (!apply_in_place(op, value, other)) value = apply(op, value, other, run.evaluator.options().context);
    });
    return run.give(std::move(value));
  }
};

Operand linked(const syntax::Expression& expression, Link link) {
  Operand whole{.expression = &expression, .is_pure = link.left.is_pure && link.right.is_pure};
  const std::optional<Operation> operation = operation_of(link.op);
  if (!operation) {
    whole.work = [link = std::move(link)](Run& run) { return link.from_left(run, link.left.get(run)); };
    return whole;
  }
  using enum Operation;
  as_constant<add, subtract, multiply, divide, floor_divide, modulo, power, equal, not_equal, less, less_equal, greater,
              greater_equal, logical_and, logical_or>(*operation, [&](auto known) {
    whole.work = [link = std::move(link)](Run& run) { return link.run_as<decltype(known)::value>(run); };
  });
  return whole;
}

bool is_comparison(const syntax::Expression& expression) {
  const auto* chain = std::get_if<syntax::Chain>(&expression.node);
  return chain && chain->compares();
}

[[gnu::noinline]] void push_boxed(Run& run, const Operand& operand, std::vector<Value>& stack) {
  stack.push_back(operand.value(run, unknown));
}

bool goes_by_position(const syntax::Call& call) {
  return std::ranges::all_of(call.arguments, [](const syntax::Call::Argument& each) { return each.word.name.empty(); });
}

std::span<const std::size_t> axes_within(const Value& value) {
  return value.is(Kind::array) && !value.range() ? value.elements().shape() : axes_of(value);
}

}  // namespace

// A variable with any fields and single indices after it, such as `table.cells[i, j]`. Its indices are pure, so when
// it meets anything unusual it just gives up, and the evaluator starts again.
class Routine::Access {
 public:
  // A value, or the part of it that indices along its first axes pick.
  struct Place {
    const Value* value = nullptr;
    std::size_t position = 0;  // row-major among those axes
    std::size_t axes = 0;
    bool is_element = false;

    const Value* whole() const { return axes == 0 ? value : nullptr; }
  };

  Access(Routine& routine, const syntax::Expression& expression, Scope& scope) {
    if (!add(routine, expression, scope)) root = {};
  }

  // To change it, the way there must lead only through what no other value shares.
  template <bool to_change>
  [[gnu::always_inline]] Place find(Run& run) const {
    if (rests_ > 0) return --rests_, Place{};
    Place found{root.value};
    for (const Step& step : steps_) {
      if (!take<to_change>(run, step, found)) return give_up(run);
    }
    return found;
  }

  // It then rests for a while, or indices within indices would be run twice at each depth.
  Place give_up(Run& run) const {
    run.made = {};
    rests_ = 8;
    return {};
  }

  Variable root;  // without a value if the expression is no such thing

 private:
  struct Step {
    Operand index;
    const std::string* field = nullptr;  // after a dot
    bool is_first = true;                // in its brackets
    bool is_last = true;
  };

  bool add(Routine& routine, const syntax::Expression& expression, Scope& scope) {
    if (const auto* name = std::get_if<syntax::Name>(&expression.node))
      return (root = routine.find_variable(name->name, scope)).value;
    if (const auto* member = std::get_if<syntax::Member>(&expression.node)) {
      if (!add(routine, *member->target, scope)) return false;
      steps_.push_back({.field = &member->field.name.text()});
      return true;
    }
    const auto* indexed = std::get_if<syntax::Index>(&expression.node);
    if (!indexed || !add(routine, *indexed->target, scope)) return false;
    return std::ranges::all_of(indexed->subscripts, [&](const syntax::Subscript& each) {
      if (each.is_slice) return false;
      steps_.push_back({routine.compile(*each.start, scope), nullptr, &each == &indexed->subscripts.front(),
                        &each == &indexed->subscripts.back()});
      return steps_.back().index.is_pure;
    });
  }

  template <bool to_change>
  [[gnu::always_inline]] static bool take(Run& run, const Step& step, Place& found) {
    const Value& target = *found.value;
    if (target.is(Kind::array) && !target.range() && target.notes().labels.empty()) [[likely]]
      return take_index(run, step, target.elements().shape(), false, found);
    if (to_change && !target.is(Kind::array) && !target.is_unshared()) return false;
    if (target.is(Kind::record)) {
      const std::string* name = step.field;
      if (!name && step.is_first && step.is_last && std::isnan(step.index.get(run)) && run.boxed->is(Kind::string))
        name = &run.boxed->string();
      found.value = name ? target.record().find(*name) : nullptr;
      return found.value;
    }
    const bool is_units = target.is(Kind::object);
    if (!target.is(Kind::list) && labels_along(target, found.axes)) return false;
    if (!take_index(run, step, axes_of(target), is_units, found)) return false;
    if (!found.is_element || !target.is(Kind::list)) return true;
    found = {&target.list().items[found.position]};
    return step.is_last;
  }

  [[gnu::always_inline]] static bool take_index(Run& run, const Step& step, std::span<const std::size_t> shape,
                                                bool is_units, Place& found) {
    if (step.field || found.axes == shape.size()) return false;
    double given = step.index.get(run);
    if (std::isnan(given) && run.boxed->is(Kind::number)) given = run.boxed->number();
    const std::size_t length = shape[found.axes++];
    if (!(std::abs(given) < INT32_MAX)) return false;
    const auto index = static_cast<std::int64_t>(given);
    const std::size_t position = index < 0 && !is_units ? index + length : index;
    found.position = found.position * length + position;
    found.is_element = found.axes == shape.size();
    return static_cast<double>(index) == given && position < length;
  }

  std::vector<Step> steps_;
  mutable int rests_ = 0;
};

Operand Routine::by_evaluator(const syntax::Expression& expression, Scope& scope) {
  const auto work = [&expression, &site = add_site(scope)](Run& run) {
    return run.give(site.enter(run.frame, [&] { return run.evaluator.evaluate_in_full(expression, run.frame); }));
  };
  return {&expression, nullptr, work, false};
}

Operand Routine::constant(const syntax::Expression& expression, Value value) {
  return {&expression, &constants_.emplace_front(std::move(value))};
}

std::optional<Operand> Routine::compile_chain(const syntax::Expression& expression, const syntax::Chain& node,
                                              Scope& scope) {
  if (node.operators.size() > longest_chain || std::ranges::count(node.operators, Operator::matrix_multiply) > 1)
    return std::nullopt;
  const auto span_of = [&](std::size_t first, std::size_t last) {
    return Span{expression.span.source, node.operands[first].span.begin, node.operands[last].span.end};
  };
  Operand left = compile(node.operands.front(), scope);
  std::optional<Operand> all;
  for (std::size_t index = 0; index < node.operators.size(); ++index) {
    Operand right = compile(node.operands[index + 1], scope);
    if (!node.compares()) {
      left = linked(expression, {node.operators[index], std::move(left), std::move(right), span_of(0, index + 1)});
      continue;
    }
    // `a < b < c` is `a < b and b < c`, if b may be run twice.
    const bool is_middle = index + 1 < node.operators.size();
    if (is_middle && (!right.is_pure || any_within(*right.expression, is_comparison))) return std::nullopt;
    Operand next = is_middle ? right : Operand();
    Operand holds = linked(expression, {node.operators[index], std::exchange(left, std::move(next)), std::move(right),
                                        span_of(index, index + 1)});
    all = all ? linked(expression, {Operator::logical_and, *std::move(all), std::move(holds), expression.span})
              : std::move(holds);
  }
  return all ? std::move(all) : std::move(left);
}

Operand Routine::compile_builtin(const syntax::Expression& expression, const Value& callee,
                                 std::vector<Operand> arguments) {
  const Shortcut& shortcut = callee.function().builtin->shortcut;
  Operand whole{.expression = &expression, .is_pure = std::ranges::all_of(arguments, &Operand::is_pure)};
  const auto argument = [](Run& run, const Operand& operand, double result) {
    const bool may_be_left_out = std::holds_alternative<syntax::Name>(operand.expression->node);
    return Argument{may_be_left_out ? run.take(result) : operand.value(run, result), {}, &operand.expression->span};
  };
  const auto call_in_full = [&callee, &span = expression.span](Run& run, auto... given) {
    Evaluator::Arguments list(run.evaluator);
    (list.push_back(std::move(given)), ...);
    return run.give(located(span, [&] { return run.evaluator.call_with(callee, list, span); }));
  };
  if (const auto* function = std::get_if<elementary::Function*>(&shortcut); function && arguments.size() == 1) {
    whole.work = [=, function = *function, x = std::move(arguments[0])](Run& run) {
      double number = x.get(run);
      if (std::isnan(number)) return call_in_full(run, argument(run, x, number));
      function({&number, 1});
      return give_number(run, number);
    };
  } else if (const auto* operation = std::get_if<Operation>(&shortcut); operation && arguments.size() == 2) {
    whole.work = [=, operation = *operation, a = std::move(arguments[0]), b = std::move(arguments[1])](Run& run) {
      const double first = a.get(run);
      if (std::isnan(first)) {
        Argument boxed = argument(run, a, first);
        return call_in_full(run, std::move(boxed), argument(run, b, b.get(run)));
      }
      const double second = b.get(run);
      if (std::isnan(second)) return call_in_full(run, argument(run, a, first), argument(run, b, second));
      return give_number(run, combine(operation, first, second));
    };
  } else if (std::holds_alternative<GivesLength>(shortcut) && arguments.size() == 1) {
    whole.work = [=, x = std::move(arguments[0])](Run& run) {
      const double result = x.get(run);
      if (std::isnan(result) && run.boxed != &run.made) {
        if (run.boxed->is(Kind::string)) return static_cast<double>(character_count(run.boxed->string()));
        if (const std::span shape = axes_within(*run.boxed); !shape.empty()) return static_cast<double>(shape.front());
      }
      return call_in_full(run, argument(run, x, result));
    };
  } else {
    whole.is_pure = false;
    whole.work = [=, &callee, &span = expression.span, arguments = std::move(arguments)](Run& run) {
      Evaluator::Arguments list(run.evaluator);
      for (const Operand& each : arguments) list.push_back(argument(run, each, each.get(run)));
      return run.give(located(span, [&] { return run.evaluator.call_with(callee, list, span); }));
    };
  }
  return whole;
}

std::optional<Operand> Routine::compile_call(const syntax::Expression& expression, const syntax::Call& node,
                                             Scope& scope) {
  const auto* name = std::get_if<syntax::Name>(&node.callee->node);
  const Value* callee = name && goes_by_position(node) ? compile(*node.callee, scope).slot : nullptr;
  if (!callee) return std::nullopt;
  const bool is_variable = find_variable(name->name, scope).value;
  const Builtin* builtin = !is_variable && callee->is(Kind::function) ? callee->function().builtin : nullptr;
  if (!is_variable && (!builtin || Evaluator::reads_own_arguments(*callee))) return std::nullopt;
  std::vector<Operand> arguments;
  arguments.reserve(node.arguments.size());
  for (const syntax::Call::Argument& argument : node.arguments) arguments.push_back(compile(*argument.value, scope));
  if (builtin) return compile_builtin(expression, *callee, std::move(arguments));

  Operand whole = by_evaluator(expression, scope);
  whole.work = [callee, &span = expression.span, arguments = std::move(arguments),
                in_full = std::move(whole.work)](Run& run) {
    if (!callee->is(Kind::function)) return in_full(run);
    for (const Operand& argument : arguments)
      if (argument.slot && argument.slot->is(Kind::nothing)) return in_full(run);  // it is left out again
    const Function& function = callee->function();
    if (function.maker != run.evaluator.serial_ || !function.routine || function.scope->is_library ||
        function.definition->parameters.size() != arguments.size())
      return in_full(run);
    Evaluator& evaluator = run.evaluator;
    const bool recurses = function.routine->calls_under_way_ > 0;
    Routine* const routine = recurses ? function.routine.get() : of(evaluator, function);
    if (!routine) return in_full(run);
    const Value kept = recurses ? Value() : *callee;  // the call may assign to its own name
    const Stacked stacked(evaluator);
    for (const Operand& argument : arguments) {
      const double result = argument.get(run);
      std::isnan(result) ? push_boxed(run, argument, stacked.stack) : void(stacked.stack.emplace_back(result));
    }
    return located(span, [&] {
      try {
        return routine->call(function, stacked, run);
      } catch (Error& error) {
        evaluator.trace_call(error, function, span);
        throw;
      }
    });
  };
  return whole;
}

Operand Routine::compile(const syntax::Expression& expression, Scope& scope) {
  check_stack();
  const auto& node = expression.node;
  std::optional<Operand> compiled;
  if (const auto* number = std::get_if<syntax::Number>(&node)) return constant(expression, number->value);
  if (const auto* boolean = std::get_if<syntax::Boolean>(&node)) return constant(expression, boolean->value);
  if (const auto* written = std::get_if<syntax::Text>(&node);
      written && written->parts.size() == 1 && !written->parts[0].value)
    return constant(expression, written->parts[0].literal);
  if (const auto* chain = std::get_if<syntax::Chain>(&node)) compiled = compile_chain(expression, *chain, scope);
  if (const auto* call = std::get_if<syntax::Call>(&node)) compiled = compile_call(expression, *call, scope);

  if (const auto* name = std::get_if<syntax::Name>(&node)) {
    const Value* slot = find_variable(name->name, scope).value;
    if (!slot && (scope.is_library || !name->name.is_private()))
      slot = evaluator_.library_.find(name->name, evaluator_);
    if (slot) return {&expression, slot};
  }

  if (const auto* unary = std::get_if<syntax::Unary>(&node)) {
    Operand operand = compile(*unary->operand, scope);
    compiled = {.expression = &expression, .is_pure = operand.is_pure};
    compiled->work = [op = unary->op, &span = expression.span, operand = std::move(operand)](Run& run) {
      const double result = operand.get(run);
      const double number = as_number(run, result);
      if (std::isnan(number)) return run.give(located(span, [&] { return apply(op, operand.value(run, result)); }));
      return op == Operator::logical_not ? lend_truth(run, number == 0)
             : op == Operator::subtract  ? 0 - number
                                         : 0 + number;
    };
  }

  if (const auto* choice = std::get_if<syntax::Choice>(&node)) {
    std::vector<Operand> parts;  // conditions and their values by turns, and the last value
    for (std::size_t branch = 0; branch < choice->values.size(); ++branch) {
      if (branch < choice->conditions.size()) parts.push_back(compile(choice->conditions[branch], scope));
      parts.push_back(compile(choice->values[branch], scope));
    }
    compiled = {.expression = &expression, .is_pure = std::ranges::all_of(parts, &Operand::is_pure)};
    compiled->work = [parts = std::move(parts)](Run& run) {
      const Operand* part = parts.data();
      for (; part != &parts.back(); part += 2)
        if (part->holds(run)) return part[1].get(run);
      return part->get(run);
    };
  }

  if (const auto* literal = std::get_if<syntax::RecordLiteral>(&node)) {
    std::vector<std::pair<std::string, Operand>> fields;
    fields.reserve(literal->fields.size());
    for (const auto& [name, value] : literal->fields) fields.emplace_back(name, compile(*value, scope));
    compiled = {.expression = &expression, .is_pure = false};
    compiled->work = [&span = expression.span, fields = std::move(fields)](Run& run) {
      Record record;
      record.fields.reserve(fields.size());
      for (const auto& [name, operand] : fields) {
        const double result = operand.get(run);
        std::isnan(result) ? record.fields.emplace_back(name, operand.value(run, result))
                           : record.fields.emplace_back(name, result);
      }
      return located(span, [&] { return run.give(std::move(record)); });
    };
  }

  if (compiled) return *std::move(compiled);
  Operand whole = by_evaluator(expression, scope);
  Access access(*this, expression, scope);
  if (!access.root.value) return whole;
  whole.is_pure = true;
  whole.work = [access = std::move(access), in_full = std::move(whole.work)](Run& run) {
    const Access::Place found = access.find<false>(run);
    const Value* target = found.value;
    if (!target) return in_full(run);
    if (found.axes == 0) return run.lend(*target);
    if (!found.is_element) {
      if (found.axes == 1 && target->is(Kind::array)) return run.give(item_of(*target, found.position));
      return access.give_up(run), in_full(run);
    }
    if (target->is(Kind::array) && !target->range() && target->origin().positions_among == 0 &&
        !target->origin().two_valued_units) {
      const Array& array = target->elements();
      const double element = array[found.position];
      if (!std::isnan(element)) return array.is_boolean() ? lend_truth(run, element != 0) : element;
    }
    return run.give(element_of(*target, found.position));
  };
  return whole;
}

Action Routine::compile_append(const syntax::Statement& statement, const syntax::Assign& node, const syntax::Call& call,
                               Scope& scope) {
  Action in_full = by_evaluator(statement, scope);
  if (call.arguments.size() != 2 || !goes_by_position(call) ||
      find_variable(std::get<syntax::Name>(call.callee->node).name, scope).value)
    return in_full;
  Access target(*this, node.target, scope);
  Access source(*this, *call.arguments[0].value, scope);
  Operand more = compile(*call.arguments[1].value, scope);
  if (!target.root.value || !source.root.value || !more.is_pure) return in_full;
  return [target = std::move(target), source = std::move(source), more = std::move(more),
          in_full = std::move(in_full)](Run& run) {
    const Value item = run.take(more.get(run));
    const Value* items = target.find<true>(run).whole();
    const bool is_single = item.is_scalar() || item.is(Kind::string);
    if (!items || !is_single || items != source.find<false>(run).whole() || !items->can_extend(item))
      return in_full(run);
    std::uint64_t& oldest = run.evaluator.effects().oldest_scope_assigned;
    oldest = std::min(oldest, target.root.birth);
    const_cast<Value*>(items)->extend(item);
    return Flow::onward;
  };
}

struct Routine::Assignment {
  const syntax::Assign& node;
  Access target;
  Operand value;
  Site& site;
  std::optional<Operation> operation = node.op ? operation_of(*node.op) : std::nullopt;

  [[gnu::always_inline]] double evaluate(Run& run) const {
    const double result = value.get(run);
    std::uint64_t& oldest = run.evaluator.effects().oldest_scope_assigned;
    oldest = std::min(oldest, target.root.birth);
    return result;
  }

  double combined(double before, double given) const {
    return *operation == Operation::add        ? before + given
           : *operation == Operation::subtract ? before - given
                                               : combine(*operation, before, given);
  }

  [[gnu::always_inline]] bool change_scalar(Value& place, double number, Kind kind, Origin origin) const {
    if (!place.is_scalar()) return false;
    operation ? place.replace_scalar(combined(place.number(), number), Kind::number, {})
              : place.replace_scalar(number, kind, origin);
    return true;
  }

  // Gives whether the place is that of a number or a boolean, and has been changed.
  bool change(Run& run, double number, Kind kind, Origin origin) const {
    const Access::Place found = target.find<true>(run);
    auto* const place = const_cast<Value*>(found.value);
    if (found.whole()) return change_scalar(*place, number, kind, origin);
    if (!found.is_element || !place->is(Kind::array)) return false;
    Array& array = place->own_elements();
    const double element = operation ? combined(array[found.position], number) : number;
    if (array.is_boolean() && is_true(element) && element != 1) return false;
    array.set(found.position, element);
    return true;
  }

  // For all but a plain number in the place of a scalar.
  [[gnu::noinline]] Flow finish(Run& run, double result, bool is_name) const {
    Value given = value.value(run, result);
    if (std::isnan(result) && given.is_scalar() && change(run, given.number(), given.kind(), given.origin()))
      return Flow::onward;
    Value& variable = *target.root.value;
    if (is_name && !node.op && !variable.is(Kind::object)) {
      variable = std::move(given);
    } else if (!is_name || !node.op || !apply_in_place(*node.op, variable, given)) {
      site.enter(run.frame, [&] { run.evaluator.store(node, std::move(given), run.frame); });
    }
    return Flow::onward;
  }
};

Action Routine::compile_assignment(const syntax::Statement& statement, const syntax::Assign& node, Scope& scope) {
  if (const syntax::Call* call = evaluator_.call_of_append(node, scope))
    return compile_append(statement, node, *call, scope);
  Access target(*this, node.target, scope);
  if (!target.root.value) return by_evaluator(statement, scope);
  Assignment assignment{node, std::move(target), compile(node.value, scope), add_site(scope)};
  if (!std::holds_alternative<syntax::Name>(node.target.node)) {
    return [assignment = std::move(assignment)](Run& run) {
      const double result = assignment.evaluate(run);
      return !std::isnan(result) && assignment.change(run, result, Kind::number, {})
                 ? Flow::onward
                 : assignment.finish(run, result, false);
    };
  }
  // The evaluator knows how to do `text = text + more` in place.
  Action for_text =
      !node.op && std::holds_alternative<syntax::Chain>(node.value.node) ? by_evaluator(statement, scope) : nullptr;
  return [assignment = std::move(assignment), for_text = std::move(for_text)](Run& run) {
    Value& variable = *assignment.target.root.value;
    if (variable.is(Kind::string) && for_text) return for_text(run);
    const double result = assignment.evaluate(run);
    return !std::isnan(result) && assignment.change_scalar(variable, result, Kind::number, {})
               ? Flow::onward
               : assignment.finish(run, result, true);
  };
}

}  // namespace nnp::language
