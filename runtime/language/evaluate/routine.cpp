#include "runtime/language/evaluate/routine.h"

#include <algorithm>

#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/evaluate/indexing.h"
#include "runtime/language/evaluate/name_check.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

// A function that is called only once or twice is not worth compiling.
constexpr std::size_t calls_before_compiling = 3;
// A site searches its operands in turn.
constexpr std::size_t most_operands_at_site = 16;

template <typename... Cases>
decltype(auto) match_node(const auto& node, const Cases&... cases) {
  struct All : Cases... {
    using Cases::operator()...;
  };
  return std::visit(All{cases...}, node);
}

// It does not own the scope, so copies count nothing.
ScopePointer borrowed(Scope& scope) { return {ScopePointer(), &scope}; }

std::vector<Symbol> names_of_pattern(const syntax::Pattern& pattern) {
  std::vector<Symbol> names;
  add_names(pattern, names);
  return names;
}

bool makes_function(const syntax::Expression& expression) {
  return any_within(expression,
                    [](const syntax::Expression& each) { return std::holds_alternative<syntax::Lambda>(each.node); });
}

// Whether no function or unit is declared in it. `network` is the one that is being built, if any.
bool suits_routine(const syntax::Statement& statement, const model::Network* network) {
  const auto plain = [](const auto&... parts) { return (!makes_function(parts) && ...); };
  const auto all_plain = [](const syntax::Expressions& parts) { return std::ranges::none_of(parts, makes_function); };
  const auto plain_if_given = [&](const syntax::ExpressionPointer& part) { return !part || plain(*part); };
  const auto suits = [&](const syntax::Block& block) {
    return std::ranges::all_of(block, [&](const syntax::Statement& each) { return suits_routine(each, network); });
  };
  const auto names_group = [&](Symbol name) { return network && network->find_group(name.text()); };
  return match_node(
      statement.node,
      [&](const syntax::Let& node) {
        return plain(node.value) && std::ranges::none_of(names_of_pattern(node.pattern), names_group);
      },
      [&](const syntax::Assign& node) { return plain(node.target, node.value); },
      [&](const syntax::If& node) { return all_plain(node.conditions) && std::ranges::all_of(node.blocks, suits); },
      [&](const syntax::For& node) { return plain(node.values) && suits(node.body); },
      [&](const syntax::While& node) { return plain(node.condition) && suits(node.body); },
      [&](const syntax::Return& node) { return plain_if_given(node.value); }, [](const syntax::Leave&) { return true; },
      [&](const syntax::Evaluate& node) { return plain(node.value); },
      [&](const syntax::Connect& node) {
        return all_plain(node.sources) && all_plain(node.targets) && plain_if_given(node.weights);
      },
      [&](const syntax::Objective& node) { return plain(node.value); },
      [&](const syntax::Constrain& node) { return plain(node.condition) && plain_if_given(node.penalty); },
      [](const auto&) { return false; });
}

bool any_within_parts(const syntax::Comprehension& node, const auto& within) {
  return within(*node.item) ||
         std::ranges::any_of(node.clauses, [&](const syntax::Clause& clause) { return within(*clause.value); });
}

Site* current_site(const Frame& frame) { return frame.site && frame.site->scope == frame.scope ? frame.site : nullptr; }

[[gnu::always_inline]] inline void put(Value& variable, Run& run, const Operand& operand, double result) {
  if (std::isnan(result) || variable.kind() > Kind::boolean) {
    variable = operand.value(run, result);
  } else {
    variable.replace_scalar(result, Kind::number, {});
  }
}

// Copying a number whole, just after its parts were written, would wait for those to reach the cache.
[[gnu::always_inline]] inline void exchange_values(Value& a, Value& b) {
  if (a.kind() > Kind::boolean || b.kind() > Kind::boolean) return std::swap(a, b);
  const auto number_in = [](const Value& value) { return value.is_scalar() ? value.number() : 0; };
  const auto [number, kind, origin] = std::tuple(number_in(a), a.kind(), a.origin());
  a.replace_scalar(number_in(b), b.kind(), b.origin());
  b.replace_scalar(number, kind, origin);
}

}  // namespace

bool any_within(const syntax::Expression& expression, bool (*test)(const syntax::Expression&)) {
  const auto within = [=](const syntax::Expression& part) { return any_within(part, test); };
  const auto given = [=](const syntax::ExpressionPointer& part) { return part && within(*part); };
  const auto in_subscript = [=](const syntax::Subscript& each) {
    return given(each.start) || given(each.stop) || given(each.step);
  };
  using std::ranges::any_of;
  return test(expression) ||
         match_node(
             expression.node,
             [&](const syntax::Text& node) { return any_of(node.parts, given, &syntax::Text::Part::value); },
             [&](const syntax::ArrayLiteral& node) { return any_of(node.items, within); },
             [&](const syntax::Comprehension& node) { return any_within_parts(node, within); },
             [&](const syntax::RecordLiteral& node) {
               return any_of(node.fields, [&](const auto& field) { return given(field.second); });
             },
             [&](const syntax::Unary& node) { return given(node.operand); },
             [&](const syntax::Chain& node) { return any_of(node.operands, within); },
             [&](const syntax::Call& node) {
               return given(node.callee) || any_of(node.arguments, given, &syntax::Call::Argument::value);
             },
             [&](const syntax::Index& node) { return given(node.target) || any_of(node.subscripts, in_subscript); },
             [&](const syntax::Member& node) { return given(node.target); },
             [&](const syntax::Choice& node) { return any_of(node.conditions, within) || any_of(node.values, within); },
             [](const auto& /*leaf*/) { return false; });
}

std::optional<Flow> Routine::run_loop(Evaluator& evaluator, const syntax::Statement& statement, Frame& frame) {
  const bool loops =
      std::holds_alternative<syntax::For>(statement.node) || std::holds_alternative<syntax::While>(statement.node);
  if (!loops || evaluator.skipped_work_ || frame.schedule) return std::nullopt;
  if (!suits_routine(statement, frame.network ? frame.network->space().network.get() : nullptr)) return std::nullopt;
  Routine routine(evaluator);
  Scope* scope = frame.scope.get();
  Run run{evaluator, frame};
  return routine.compile(statement, scope)(run);
}

bool Routine::run_loops(Evaluator& evaluator, const syntax::Comprehension& node, Frame& frame, Collector& items) {
  Run run{evaluator, frame, &items};
  if (Site* site = current_site(frame)) {
    const auto found = std::ranges::find(site->loops, &node, [](const auto& each) { return each.first; });
    (found != site->loops.end() ? *found
                                : site->loops.emplace_front(&node, site->routine.compile(node, 0, *site->scope)))
        .second(run);
    return true;
  }
  if (evaluator.skipped_work_ || any_within_parts(node, makes_function)) return false;
  Routine routine(evaluator);
  routine.compile(node, 0, *frame.scope)(run);
  return true;
}

const Operand* Routine::operand_at_site(const syntax::Expression& expression, const Frame& frame) {
  Site* const site = current_site(frame);
  if (!site) return nullptr;
  std::size_t count = 0;
  for (const Operand& operand : site->operands) {
    if (operand.expression == &expression) return &operand;
    ++count;
  }
  return count < most_operands_at_site ? &site->operands.emplace_front(site->routine.compile(expression, *site->scope))
                                       : nullptr;
}

Routine* Routine::of(Evaluator& evaluator, const Function& function) {
  if (evaluator.skipped_work_ || function.maker != evaluator.serial_) return nullptr;
  // The scopes around a function only grow, and not while it runs. A new name may move the others, or hide one.
  std::uint64_t stamp = 0;
  for (const Scope* each = function.scope.get(); each && each != evaluator.library_scope_.get();
       each = each->parent.get())
    stamp += each->bindings.size();
  if (function.routine && function.routine->stamp_ == stamp) return function.routine.get();
  if (++function.calls_without_routine != calls_before_compiling) return nullptr;
  const syntax::Definition& definition = *function.definition;
  if (definition.kind != syntax::Definition::Kind::function || !function.may_act ||
      !std::ranges::all_of(definition.body, [](const syntax::Statement& each) { return suits_routine(each, nullptr); }))
    return nullptr;
  std::vector<Symbol> names;
  names.reserve(definition.parameters.size());
  for (const syntax::Parameter& parameter : definition.parameters) names.push_back(parameter.word.name);
  const auto routine = std::make_shared<Routine>(evaluator);
  Scope& parameters = routine->add_scope(*function.scope, names);
  if (parameters.bindings.size() < names.size()) return nullptr;  // one name for two
  routine->body_ = routine->compile(definition.body, parameters);
  routine->stamp_ = stamp;
  function.calls_without_routine = 0;
  return (function.routine = routine).get();
}

// The variables of a call that is under way wait on the stack, in the place of the new call's.
double Routine::call(const Function& function, const Stacked& arguments, Run& caller) {
  struct Exchange {
    const Stacked& waiting;
    const std::vector<Value*>& variables;
    std::size_t count = variables.size();  // a site may add more

    [[gnu::always_inline]] void operator()() const {
      for (std::size_t i = 0; i < count; ++i) exchange_values(waiting.stack[waiting.base + i], *variables[i]);
    }
    ~Exchange() { (*this)(); }
  };
  Run::listen(++calls_);
  if (*function.may_act) evaluator_.note_action();
  evaluator_.check_call_depth(function);
  check_stack(caller.frame.lowest_address);
  const ScopedValue busy(calls_under_way_, calls_under_way_ + 1);
  const ScopedValue deeper(evaluator_.call_depth_, evaluator_.call_depth_ + 1);
  while (arguments.stack.size() < arguments.base + variables_.size()) arguments.stack.emplace_back();
  const Exchange exchange{arguments, variables_};
  exchange();
  Frame frame{.lowest_address = caller.frame.lowest_address};
  Run run{evaluator_, frame};
  body_(run);
  return caller.give(std::move(frame.returned));
}

Scope& Routine::add_scope(Scope& parent, const std::vector<Symbol>& names) {
  Scope& scope = scopes_.emplace_front(borrowed(parent));
  scope.birth = UINT64_MAX;  // no `repeat` lies within it
  for (const Symbol name : names) scope.bind(name, {});
  for (auto& binding : scope.bindings) variables_.push_back(&binding.second);
  return scope;
}

Site& Routine::add_site(Scope& scope) { return sites_.emplace_front(*this, borrowed(scope)); }

// The library's own scope grows at any time, so its names are not found there.
Routine::Variable Routine::find_variable(Symbol name, Scope& scope) const {
  for (Scope* each = &scope; each && each != evaluator_.library_scope_.get(); each = each->parent.get()) {
    if (Value* found = each->find_here(name)) return {found, each->birth};
  }
  return {};
}

Action Routine::by_evaluator(const syntax::Statement& statement, Scope& scope) {
  return [&statement, &site = add_site(scope)](Run& run) {
    return site.enter(run.frame, [&] { return run.evaluator.execute(statement, run.frame); });
  };
}

Actions Routine::compile(const syntax::Block& block, Scope& scope) {
  Actions actions;
  Scope* current = &scope;
  for (const syntax::Statement& statement : block) {
    actions.steps.emplace_back(compile(statement, current), &statement.span);
    if (!std::holds_alternative<syntax::Let>(statement.node)) continue;
    for (auto& binding : current->bindings) actions.variables.push_back(&binding.second);
  }
  return actions;
}

Action Routine::compile_let(const syntax::Let& node, Scope*& scope) {
  const syntax::Pattern& pattern = node.pattern;
  Scope& outer = *std::exchange(scope, &add_scope(*scope, names_of_pattern(pattern)));
  if (pattern.parts.empty()) {
    return [value = compile(node.value, outer), &variable = scope->bindings.front().second](Run& run) {
      put(variable, run, value, value.get(run));
      return Flow::onward;
    };
  }
  // `let (a, b) = (b, a + b)` makes no array of its numbers.
  const auto* listed = std::get_if<syntax::ArrayLiteral>(&node.value.node);
  const auto is_name = [](const syntax::Pattern& part) { return part.parts.empty(); };
  std::vector<Operand> parts;
  if (listed && listed->items.size() == pattern.parts.size() && std::ranges::all_of(pattern.parts, is_name) &&
      scope->bindings.size() == pattern.parts.size()) {
    for (const syntax::Expression& item : listed->items) parts.push_back(compile(item, outer));
  }
  if (!std::ranges::all_of(parts, &Operand::is_pure)) parts.clear();
  return [&pattern, &inner = *scope, parts = std::move(parts), whole = compile(node.value, outer)](Run& run) {
    std::size_t done = 0;
    for (double number = 0; done < parts.size() && !std::isnan(number = parts[done].get(run)); ++done)
      put(inner.bindings[done].second, run, parts[done], number);
    if (done == pattern.parts.size()) return Flow::onward;
    run.made = {};
    bind_pattern(pattern, whole.value(run, whole.get(run)), inner);
    return Flow::onward;
  };
}

Action Routine::compile_for(const syntax::Pattern& pattern, const syntax::Expression& values, Scope& scope,
                            bool each_turn_adds_item, const std::function<Actions(Scope&)>& compile_body) {
  Scope& inner = add_scope(scope, names_of_pattern(pattern));
  std::vector<Value*> own(variables_.end() - std::ssize(inner.bindings), variables_.end());
  return [&pattern, &inner, each_turn_adds_item, own = std::move(own), given = compile(values, scope),
          body = compile_body(inner)](Run& run) {
    const Value items = given.value(run, given.get(run));
    const std::size_t count = count_turns(items, given.expression->span, each_turn_adds_item);
    const Turn turn{&inner, inner.bindings.size(), run.frame.turn};
    const ScopedValue current(run.frame.turn, &turn);
    const WholeRange* range = pattern.parts.empty() ? items.range() : nullptr;
    Value& first = *own.front();
    Flow flow = Flow::onward;
    for (std::size_t index = 0; index < count && (flow == Flow::onward || flow == Flow::next_turn); ++index) {
      Run::listen(index);
      if (range) {
        put(first, run, given, range->first + static_cast<double>(static_cast<std::int64_t>(index)));
      } else if (pattern.parts.empty()) {
        first = item_of(items, index);
      } else {
        bind_item(pattern, items, index, inner);
      }
      try {
        flow = body(run);
      } catch (Error& error) {
        note_variables(error, turn);
        throw;
      }
    }
    Actions::let_go(own);
    return flow == Flow::out_of_function ? flow : Flow::onward;
  };
}

Action Routine::compile(const syntax::Comprehension& node, std::size_t clause, Scope& scope) {
  if (clause == node.clauses.size()) {
    return [item = compile(*node.item, scope)](Run& run) {
      const double result = item.get(run);
      run.items->add(std::isnan(result) ? item.value(run, result) : result, item.expression->span);
      return Flow::onward;
    };
  }
  const auto& [pattern, value] = node.clauses[clause];
  const auto compile_rest = [&](Scope& inner) {
    return Actions{{{compile(node, clause + 1, inner), &node.item->span}}};
  };
  if (pattern) return compile_for(*pattern, *value, scope, clause + 1 == node.clauses.size(), compile_rest);
  return [condition = compile(*value, scope), rest = compile_rest(scope)](Run& run) {
    return condition.holds(run) ? rest(run) : Flow::onward;
  };
}

// A `let` leaves `scope` at the one that has its names.
Action Routine::compile(const syntax::Statement& statement, Scope*& scope) {
  check_stack();
  return match_node(
      statement.node, [&](const syntax::Let& node) { return compile_let(node, scope); },
      [&](const syntax::Assign& node) { return compile_assignment(statement, node, *scope); },
      [&](const syntax::For& node) {
        return compile_for(node.pattern, node.values, *scope, false,
                           [&](Scope& inner) { return compile(node.body, inner); });
      },
      [&](const syntax::While& node) -> Action {
        return [condition = compile(node.condition, *scope), body = compile(node.body, *scope)](Run& run) {
          for (std::size_t turn = 0; condition.holds(run); ++turn) {
            Run::listen(turn);
            const Flow flow = body(run);
            if (flow == Flow::out_of_function) return flow;
            if (flow == Flow::out_of_loop) break;
          }
          return Flow::onward;
        };
      },
      [&](const syntax::If& node) -> Action {
        std::vector<std::pair<Operand, Actions>> branches;
        branches.reserve(node.conditions.size());
        for (std::size_t branch = 0; branch < node.conditions.size(); ++branch)
          branches.emplace_back(compile(node.conditions[branch], *scope), compile(node.blocks[branch], *scope));
        const bool has_else = node.blocks.size() > branches.size();
        return [branches = std::move(branches),
                otherwise = has_else ? compile(node.blocks.back(), *scope) : Actions()](Run& run) {
          for (const auto& [condition, block] : branches)
            if (condition.holds(run)) return block(run);
          return otherwise(run);
        };
      },
      [&](const syntax::Return& node) -> Action {
        if (!node.value) return [](Run&) { return Flow::out_of_function; };
        return [value = compile(*node.value, *scope)](Run& run) {
          const double result = value.get(run);
          std::isnan(result) ? void(run.frame.returned = run.take(result))
                             : put(run.frame.returned, run, value, result);
          return Flow::out_of_function;
        };
      },
      [](const syntax::Leave& node) -> Action {
        return [flow = node.is_break ? Flow::out_of_loop : Flow::next_turn](Run&) { return flow; };
      },
      [&](const auto&) { return by_evaluator(statement, *scope); });
}

}  // namespace nnp::language
