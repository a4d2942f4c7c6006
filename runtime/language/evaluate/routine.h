#pragma once

#include <cmath>
#include <forward_list>

#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/loops.h"

namespace nnp::language {

class Routine;

// One run of a routine. An expression gives a plain number as a double, and any other value as NaN, with `boxed`
// pointing at it until the next expression is run.
struct Run {
  Evaluator& evaluator;
  Frame& frame;
  Collector* items = nullptr;  // of a comprehension
  const Value* boxed = nullptr;
  Value made;  // what `boxed` points at, if no variable holds it

  // Whatever is slow or acts listens for Ctrl-C by itself, so loops and calls need to only now and then.
  static void listen(std::size_t count) {
    if (count % 64 == 0) check_interrupt();
  }

  static bool is_plain(const Value& value) {
    return value.is(Value::Kind::number) && value.origin().positions_among == 0 && !value.origin().two_valued_units;
  }

  double lend(const Value& value) {
    boxed = &value;
    return is_plain(value) ? value.number() : unknown;
  }

  double give(Value&& value) {
    if (is_plain(value) && !std::isnan(value.number())) return value.number();
    return lend(made = std::move(value));
  }

  Value take(double result) {
    if (!std::isnan(result)) return result;
    if (boxed == &made) return std::move(made);
    return *boxed;
  }
};

// A compiled expression.
struct Operand {
  const syntax::Expression* expression = nullptr;
  const Value* slot = nullptr;       // of a variable or a constant
  std::function<double(Run&)> work;  // of anything else
  bool is_pure = true;               // running it twice does no harm

  [[gnu::always_inline]] double get(Run& run) const { return slot ? run.lend(*slot) : work(run); }

  // From what `get` gave. Refuses a call that gives no value.
  Value value(Run& run, double result) const {
    if (std::isnan(result) && run.boxed->is(Value::Kind::nothing)) Evaluator::refuse_nothing(*expression);
    return run.take(result);
  }

  bool holds(Run& run) const {
    const double result = get(run);
    if (!std::isnan(result)) return result != 0;
    if (run.boxed->is(Value::Kind::boolean)) return run.boxed->number() != 0;
    return located(expression->span, [&] { return is_met(value(run, result)); });
  }
};

// A compiled statement.
using Action = std::function<Flow(Run&)>;

// A compiled block.
struct Actions {
  std::vector<std::pair<Action, const Span*>> steps;
  std::vector<Value*> variables;  // that it declares

  // An array that a variable still held could not be changed in place under another name.
  static void let_go(std::span<Value* const> variables) {
    for (Value* variable : variables)
      if (variable->kind() > Value::Kind::boolean) *variable = {};
  }

  [[gnu::always_inline]] Flow operator()(Run& run) const {
    Flow flow = Flow::onward;
    for (const auto& step : steps) {
      [[clang::always_inline]] flow = located(*step.second, [&] { return step.first(run); });
      if (flow != Flow::onward) break;
    }
    if (!variables.empty()) let_go(variables);
    return flow;
  }
};

// Where a routine leaves an expression or a statement to the evaluator. The expressions within that are compiled as
// the evaluator asks for them.
struct Site {
  Routine& routine;
  ScopePointer scope;
  std::forward_list<Operand> operands;
  std::forward_list<std::pair<const syntax::Comprehension*, Action>> loops;

  template <typename Work>
  auto enter(Frame& frame, const Work& work) {
    const ScopedValue within(frame.scope, scope);
    const ScopedValue here(frame.site, this);
    return work();
  }
};

// A loop or a function, compiled to closures that hold the address of each variable.
//
// Its own variables lie in scopes that last as long as it does, one for each `let`. So wherever it has no quick way,
// the evaluator can take over and sees just the names that it should. Such scopes cannot be captured, so code that
// makes functions is never compiled.
class Routine {
 public:
  // The arguments of a call, on top of the evaluator's stack until the end of the block.
  struct Stacked {
    explicit Stacked(Evaluator& evaluator) : stack(evaluator.call_stack_), base(stack.size()) {}
    ~Stacked() {
      while (stack.size() > base) stack.pop_back();
    }
    Stacked(const Stacked&) = delete;
    Stacked& operator=(const Stacked&) = delete;

    std::vector<Value>& stack;
    std::size_t base;
  };

  explicit Routine(Evaluator& evaluator) : evaluator_(evaluator) {}

  // These give nothing, or false, for what is to be walked.
  static std::optional<Flow> run_loop(Evaluator& evaluator, const syntax::Statement& statement, Frame& frame);
  static bool run_loops(Evaluator& evaluator, const syntax::Comprehension& node, Frame& frame, Collector& items);
  static const Operand* operand_at_site(const syntax::Expression& expression, const Frame& frame);
  static Routine* of(Evaluator& evaluator, const Function& function);

  // Gives the result as an expression of the caller's does.
  double call(const Function& function, const Stacked& arguments, Run& caller);

 private:
  class Access;
  struct Assignment;
  struct Variable {
    Value* value = nullptr;
    std::uint64_t birth = 0;  // of its scope
  };

  // In routine_expressions.cpp.
  Operand compile(const syntax::Expression& expression, Scope& scope);
  Operand by_evaluator(const syntax::Expression& expression, Scope& scope);
  Operand constant(const syntax::Expression& expression, Value value);
  std::optional<Operand> compile_chain(const syntax::Expression& expression, const syntax::Chain& node, Scope& scope);
  std::optional<Operand> compile_call(const syntax::Expression& expression, const syntax::Call& node, Scope& scope);
  Operand compile_builtin(const syntax::Expression& expression, const Value& callee, std::vector<Operand> arguments);
  Action compile_assignment(const syntax::Statement& statement, const syntax::Assign& node, Scope& scope);
  Action compile_append(const syntax::Statement& statement, const syntax::Assign& node, const syntax::Call& call,
                        Scope& scope);

  // In routine.cpp.
  Action compile(const syntax::Statement& statement, Scope*& scope);
  Actions compile(const syntax::Block& block, Scope& scope);
  Action compile(const syntax::Comprehension& node, std::size_t clause, Scope& scope);
  Action compile_let(const syntax::Let& node, Scope*& scope);
  Action compile_for(const syntax::Pattern& pattern, const syntax::Expression& values, Scope& scope,
                     bool each_turn_adds_item, const std::function<Actions(Scope&)>& compile_body);
  Action by_evaluator(const syntax::Statement& statement, Scope& scope);
  Scope& add_scope(Scope& parent, const std::vector<Symbol>& names);
  Site& add_site(Scope& scope);
  Variable find_variable(Symbol name, Scope& scope) const;

  Evaluator& evaluator_;
  std::forward_list<Scope> scopes_;
  std::forward_list<Site> sites_;
  std::forward_list<Value> constants_;
  std::vector<Value*> variables_;  // a function's parameters come first
  Actions body_;                   // of a function
  std::size_t calls_ = 0;
  std::size_t calls_under_way_ = 0;
  std::uint64_t stamp_ = 0;  // changes if what a function's names mean may have
};

// Whether the expression, or any within it, passes the test.
bool any_within(const syntax::Expression& expression, bool (*test)(const syntax::Expression&));

}  // namespace nnp::language
