#include <algorithm>

#include "compiler/syntax/parse.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/elaborate/schedule_statements.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/evaluate/routine.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

bool binds_names(const syntax::Statement& statement) {
  return std::holds_alternative<syntax::Let>(statement.node) || std::holds_alternative<syntax::Define>(statement.node);
}

Symbol append_name() {
  static const Symbol name("append");
  return name;
}

bool same_type(const Value& a, const Value& b) {
  return a.kind() == b.kind() || (!shape_of(a).empty() && !shape_of(b).empty());
}

// The default's type says how the text of --set is read: a string as it stands, anything else as nnp.
Value read_setting(Evaluator& evaluator, const std::string& name, const std::string& setting, const Value& standard) {
  if (standard.is(Kind::string)) return setting;
  const std::string wanted = standard.is(Kind::boolean)   ? "true or false"
                             : shape_of(standard).empty() ? standard.description()
                                                          : "an array";
  UsageError error(text("--set {}={}: `{}` must be {}, like its default", name, setting, name, wanted));
  try {
    Frame frame{evaluator.globals()};
    Value given = evaluator.evaluate(syntax::parse_expression(syntax::make_source("--set", setting)), frame);
    if (same_type(given, standard)) return given;
  } catch (const Error& fault) {
    if (!standard.is_scalar()) error.notes.push_back(fault.message);
  }
  throw std::move(error);
}

}  // namespace

struct Evaluator::Statements {
  Evaluator& evaluator;
  Frame& frame;

  Flow operator()(const syntax::Define& node) const {
    const syntax::Definition& definition = *node.definition;
    Value value = evaluator.make_function(node.definition, frame.scope);
    // Without parameters, the name is the network or the schedule itself.
    if (definition.kind != syntax::Definition::Kind::function && definition.parameters.empty()) {
      Arguments none(evaluator);
      value = evaluator.call_definition(value, none);
    }
    frame.scope->bind(definition.word.name, std::move(value));
    return Flow::onward;
  }

  Flow operator()(const syntax::Let& node) const {
    if (frame.network) check_hides_no_group(node.pattern);
    Value value = evaluator.evaluate(node.value, frame);
    const auto& settings = evaluator.options().settings;
    if (const auto set = node.is_param ? settings.find(node.pattern.word.name.text()) : settings.end();
        set != settings.end()) {
      value = read_setting(evaluator, set->first, set->second, value);
    }
    bind_pattern(node.pattern, std::move(value), *frame.scope);
    return Flow::onward;
  }

  Flow operator()(const syntax::Assign& node) const {
    if (const syntax::Call* call = evaluator.call_of_append(node, *frame.scope)) {
      append(node, *call);
    } else if (!add_to_own_text(node)) {
      store(node, evaluator.evaluate(node.value, frame));
    }
    return Flow::onward;
  }

  // The variable that an assignment changes, and the way from it to the part.
  std::pair<Value&, Path> destination(const syntax::Assign& node) const {
    const syntax::Expression& root = *syntax::assigned_name(node.target);
    Path path = evaluate_path(evaluator, node.target, frame);
    const Symbol name = std::get<syntax::Name>(root.node).name;
    Value& place = located(root.span, [&]() -> Value& { return variable(name); });
    if (path.empty() && place.is(Kind::object)) check_not_group({name, root.span}, &place);
    return {place, std::move(path)};
  }

  void store(const syntax::Assign& node, Value value) const {
    const auto [place, path] = destination(node);
    if (node.op && path.empty() && apply_in_place(*node.op, place, value)) return;
    if (node.op) value = apply(*node.op, follow(place, path), value, evaluator.options().context);
    assign(place, path, value);
  }

  // In a loop, `x = append(x, more)` must not copy `x` at each turn.
  void append(const syntax::Assign& node, const syntax::Call& call) const {
    Arguments arguments(evaluator);
    const Value& function = *evaluator.library().find(append_name(), evaluator);
    located(node.value.span, [&] {
      evaluator.evaluate_arguments(call, frame, arguments);
      function.function().match(arguments);
    });
    const auto [place, path] = destination(node);
    if (append_in_place(place, path, arguments[0].value, arguments[1].value)) return;
    assign(place, path,
           located(node.value.span, [&] { return evaluator.call_with(function, arguments, node.value.span); }));
  }

  // Does `text = text + more` without a copy of the text, if the assignment is such. Gives whether it is.
  bool add_to_own_text(const syntax::Assign& node) const {
    const auto* name = std::get_if<syntax::Name>(&node.target.node);
    const auto* sum = name && !node.op ? std::get_if<syntax::Chain>(&node.value.node) : nullptr;
    const auto* first = sum && sum->operators.size() == 1 ? std::get_if<syntax::Name>(&sum->operands[0].node) : nullptr;
    const Value* held = first && first->name == name->name ? frame.scope->find(name->name) : nullptr;
    if (!held || !held->is(Kind::string) || sum->operators[0] != syntax::Operator::add) return false;
    Value before = *held;
    const Value more = evaluator.evaluate(sum->operands[1], frame);
    Value& place = variable(name->name);
    located(node.value.span, [&] {
      if (!more.is(Kind::string) || !place.shares_contents(before)) {
        place = apply(Operation::add, before, more);
        return;
      }
      before = {};
      apply_in_place(syntax::Operator::add, place, more);
    });
    return true;
  }

  // `y = And(a, b)` reads as if it wired the units up, but would only take their name from them.
  void check_not_group(const syntax::Word& word, const Value* held) const {
    const Units* units = held && (frame.network || frame.schedule) ? held->as<Units>() : nullptr;
    if (!units || !units->space().network->find_group(word.name.text())) return;
    throw Error(text("`{}` is a group of units, so it cannot be given a value", word.name.text()), word.span)
        .with_note(frame.schedule ? "`run` takes the units' values as `start` or `clamp`"
                                  : text("in a circuit, `And(a, b, y = {0})` makes it the output `y` of a part; "
                                         "elsewhere, `require {0} == ...` ties it to an expression",
                                         word.name.text()));
  }

  void check_hides_no_group(const syntax::Pattern& pattern) const {
    if (pattern.parts.empty()) check_not_group(pattern.word, evaluator.find(pattern.word.name, *frame.scope));
    for (const syntax::Pattern& part : pattern.parts) check_hides_no_group(part);
  }

  Value& variable(Symbol name) const {
    for (Scope* scope = frame.scope.get(); scope; scope = scope->parent.get()) {
      Value* found = scope->find_here(name);
      if (!found) continue;
      if (evaluator.skipped_work_ && found->as<SkippedValue>()) throw Skipped{};
      evaluator.effects_.oldest_scope_assigned = std::min(evaluator.effects_.oldest_scope_assigned, scope->birth);
      return *found;
    }
    fail("`{0}` has no value to replace; to declare it, write `let {0} = ...`", name.text());
  }

  Flow operator()(const syntax::If& node) const {
    std::size_t branch = 0;
    while (branch < node.conditions.size() && !evaluator.holds(node.conditions[branch], frame)) ++branch;
    return branch < node.blocks.size() ? evaluator.execute(node.blocks[branch], frame) : Flow::onward;
  }

  Flow operator()(const syntax::For& node) const {
    return evaluator.for_each(node.pattern, node.values, frame, [&] { return evaluator.execute(node.body, frame); });
  }

  Flow operator()(const syntax::While& node) const {
    while (evaluator.holds(node.condition, frame)) {
      check_interrupt();
      const Flow flow = evaluator.execute(node.body, frame);
      if (flow == Flow::out_of_function) return flow;
      if (flow == Flow::out_of_loop) break;
    }
    return Flow::onward;
  }

  Flow operator()(const syntax::Return& node) const {
    if (node.value) frame.returned = evaluator.evaluate_or_nothing(*node.value, frame);
    return Flow::out_of_function;
  }

  Flow operator()(const syntax::Leave& node) const { return node.is_break ? Flow::out_of_loop : Flow::next_turn; }

  Flow operator()(const syntax::Evaluate& node) const {
    if (frame.schedule && frame.schedule->add_exchange(node.value, frame)) return Flow::onward;
    const auto* call = std::get_if<syntax::Call>(&node.value.node);
    const Value value = call ? evaluator.evaluate_call(*call, node.value.span, frame, /*is_dropped=*/true)
                             : evaluator.evaluate_or_nothing(node.value, frame);
    if (frame.schedule && (value.is(Kind::schedule) || !call)) {
      frame.schedule->include(value.schedule());
    } else if (value.is(Kind::schedule)) {
      fail("a schedule does nothing here; give it to `run`, or call it from another schedule");
    } else if (frame.network && value.is(Kind::network)) {
      fail("a network does nothing here; to use a circuit as a part, call it with its inputs");
    }
    return Flow::onward;
  }

  // Only the top level of a file has these, and run_program sees to them.
  Flow operator()(const syntax::Use&) const { return Flow::onward; }

  template <typename Node>
  Flow operator()(const Node& node) const {
    if constexpr (requires { frame.network->add(node, frame); }) {
      frame.network->add(node, frame);
    } else {
      frame.schedule->add(node, frame);
    }
    return Flow::onward;
  }
};

const syntax::Call* Evaluator::call_of_append(const syntax::Assign& node, Scope& scope) {
  const auto* call = std::get_if<syntax::Call>(&node.value.node);
  const auto* callee = call ? std::get_if<syntax::Name>(&call->callee->node) : nullptr;
  if (node.op || !callee || callee->name != append_name()) return nullptr;
  const Value* library_own = library_.find(callee->name, *this);
  const Value* own = scope.find(callee->name);
  return !own || own->shares_contents(*library_own) ? call : nullptr;
}

void Evaluator::store(const syntax::Assign& node, Value value, Frame& frame) {
  Statements{*this, frame}.store(node, std::move(value));
}

Flow Evaluator::execute(const syntax::Statement& statement, Frame& frame) {
  return located(statement.span, [&] {
    check_stack(frame.lowest_address);
    if (const std::optional<Flow> flow = Routine::run_loop(*this, statement, frame)) return *flow;
    return std::visit(Statements{*this, frame}, statement.node);
  });
}

Flow Evaluator::execute(const syntax::Block& block, Frame& frame) {
  if (std::ranges::none_of(block, binds_names)) return execute_in_place(block, frame);
  const InnerScope inner(frame);
  return execute_in_place(block, frame);
}

Flow Evaluator::execute_in_place(const syntax::Block& block, Frame& frame) {
  for (const syntax::Statement& statement : block) {
    if (const Flow flow = execute(statement, frame); flow != Flow::onward) return flow;
  }
  return Flow::onward;
}

}  // namespace nnp::language
