#pragma once

#include <new>
#include <utility>

#include "compiler/syntax/ast.h"
#include "runtime/base/notices.h"
#include "runtime/language/evaluate/library.h"
#include "runtime/language/evaluate/scope.h"
#include "runtime/language/evaluate/stack_guard.h"
#include "runtime/language/session.h"

namespace nnp::language {

class NetworkDraft;
class ScheduleDraft;
struct Parameter;
struct Site;

// Gives a variable another value until the end of the block.
template <typename T>
class ScopedValue {
 public:
  ScopedValue(T& variable, std::type_identity_t<T> value)
      : variable_(variable), before_(std::exchange(variable, std::move(value))) {}
  ~ScopedValue() { variable_ = std::move(before_); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T before_;
};

// Gives work(), and points any error without a place at the span.
template <typename Work>
decltype(auto) located(const Span& span, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    if (!error.span.source) error.span = span;
    throw;
  } catch (const std::bad_alloc&) {
    throw Error("there is not enough memory for this", span);
  }
}

// A turn of a `for` loop. Its variables are the first bindings of its scope.
struct Turn {
  const Scope* scope = nullptr;
  std::size_t variables = 0;
  const Turn* outer = nullptr;
};

// The state of one call, or of a file's top level.
struct Frame {
  ScopePointer scope;
  NetworkDraft* network = nullptr;    // in a network's body
  ScheduleDraft* schedule = nullptr;  // in a schedule's body
  const Turn* turn = nullptr;         // the innermost
  Value returned;
  std::uintptr_t lowest_address = stack_floor();
  Site* site = nullptr;  // within a Routine
};

// What becomes of the items in brackets.
enum class Gathering {
  stacked,
  units_added,  // those that are expressions in units become one item: their sum
  apart,        // arrays are not copied into one, as they are about to be joined
};

enum class Flow { onward, next_turn, out_of_loop, out_of_function };

// Thrown under `nnp check` by whatever is work, and by any use of a name whose value that work would give.
struct Skipped {};
class SkippedValue final : public Object {
 public:
  std::string description() const override { return "a value that was not computed"; }
};

// Walks the AST. Its parts are in evaluator.cpp (names and the session), expressions.cpp, calls.cpp and
// statements.cpp. It hands loops and busy functions to a Routine.
class Evaluator {
 public:
  // What running some statements did beyond their own scopes.
  struct Effects {
    std::uint64_t oldest_scope_assigned = ~std::uint64_t{0};
    bool drew_or_wrote = false;
  };

  explicit Evaluator(SessionOptions options);
  ~Evaluator();
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  const SessionOptions& options() const { return options_; }
  const ScopePointer& globals() const { return globals_; }
  Library& library() { return library_; }
  Effects& effects() { return effects_; }
  // Notes something that makes the calls under way worth making, even if their values are dropped.
  void note_action() { ++actions_; }

  // Null for an unknown name.
  const Value* find(Symbol name, Scope& scope);
  std::vector<std::string> names_in(const Scope& scope) const;
  Value load_library_declaration(Symbol name, const Span& declaration);

  void write(std::string_view output);
  // Only if the options have `show`.
  void show(const Record& view);
  void warn(std::string_view message, const Span& span);
  std::uint64_t seed() const { return options_.seed.value_or(seed_); }
  void set_seed(std::uint64_t seed);
  std::uint64_t fresh_seed();
  // Throws Skipped under `nnp check`.
  void begin_work();

  // Refuses a call that gives no value.
  Value evaluate(const syntax::Expression& expression, Frame& frame) {
    Value value = evaluate_or_nothing(expression, frame);
    if (value.is(Value::Kind::nothing)) refuse_nothing(expression);
    return value;
  }
  Value evaluate_or_nothing(const syntax::Expression& expression, Frame& frame);
  // Gives read(the expression's value), with any error pointed at the expression.
  template <typename Read>
  auto evaluate_as(const syntax::Expression& expression, Frame& frame, const Read& read) {
    return located(expression.span, [&] { return std::invoke(read, evaluate(expression, frame)); });
  }

  Value call(const Value& callee, std::vector<Argument> arguments, const Span& span) {
    return call_with(callee, arguments, span);
  }
  // Runs the body of a function, network or schedule in the frame, within the limit on recursion.
  void run_body(const Function& function, Frame& frame);

  Flow execute(const syntax::Statement& statement, Frame& frame);
  // In a scope of its own.
  Flow execute(const syntax::Block& block, Frame& frame);

 private:
  friend class Routine;
  friend struct Operand;
  struct Expressions;
  struct Statements;
  // The sides of the comparison inside an `assert`, kept to be shown if it fails.
  struct Watch {
    const void* node = nullptr;
    std::vector<Value> operands;
  };

  // The list of one call's arguments, whose memory goes on to the next call.
  class Arguments : public std::vector<Argument> {
   public:
    explicit Arguments(Evaluator& evaluator) : idle_(evaluator.idle_arguments_) {
      if (idle_.empty()) return;
      swap(idle_.back());
      idle_.pop_back();
    }
    ~Arguments() {
      clear();
      idle_.push_back(std::move(*this));
    }
    Arguments(const Arguments&) = delete;
    Arguments& operator=(const Arguments&) = delete;

   private:
    std::vector<std::vector<Argument>>& idle_;
  };

  // Looks for no compiled form of the expression itself.
  Value evaluate_in_full(const syntax::Expression& expression, Frame& frame, Gathering gathering = Gathering::stacked);
  [[noreturn]] static void refuse_nothing(const syntax::Expression& expression);
  Value look_up(Symbol name, Frame& frame);
  [[noreturn]] void refuse_name(Symbol name, const Frame& frame) const;
  Value make_function(const std::shared_ptr<const syntax::Definition>& definition, const ScopePointer& scope);

  bool holds(const syntax::Expression& condition, Frame& frame);
  // The rest of an assignment, once its value is known.
  void store(const syntax::Assign& node, Value value, Frame& frame);
  // That of `x = append(x, more)` with the library's `append`. Null for any other assignment.
  const syntax::Call* call_of_append(const syntax::Assign& node, Scope& scope);
  // Binds each item in turn in a scope of its own, until the body leaves the loop.
  Flow for_each(const syntax::Pattern& pattern, const syntax::Expression& values, Frame& frame,
                const std::function<Flow()>& body, bool each_turn_adds_item = false);
  Value comprehend(const syntax::Comprehension& comprehension, Frame& frame, Gathering gathering);
  Flow execute_in_place(const syntax::Block& block, Frame& frame);

  // A call whose value `is_dropped` is refused unless it does something else.
  Value evaluate_call(const syntax::Call& call, const Span& span, Frame& frame, bool is_dropped = false);
  Value call_with(const Value& callee, std::vector<Argument>& arguments, const Span& span);
  Value call_for_effect(const Value& callee, std::vector<Argument>& arguments, const Span& span, const Frame& frame);
  // `gathering` is for the first.
  void evaluate_arguments(const syntax::Call& call, Frame& frame, Arguments& arguments,
                          Gathering gathering = Gathering::stacked);
  // Whether `evaluate_call` does more with its arguments than to evaluate each.
  static bool reads_own_arguments(const Value& callee);
  Value evaluate_assert(const Value& callee, const syntax::Call& call, const Span& span, Frame& frame);
  Value call_builtin(const Function& function, std::vector<Argument>& arguments, const Span& span);
  Value call_definition(const Value& callee, std::vector<Argument>& arguments);
  void check_call_depth(const Function& function) const;
  // A user is shown their own call, and not the library's insides.
  void trace_call(Error& error, const Function& function, const Span& call) const;
  Value default_of(const Parameter& parameter);

  SessionOptions options_;
  Notices left_on_cpu_;
  Library library_;
  ScopePointer globals_;
  ScopePointer library_scope_;
  std::vector<std::vector<Argument>> idle_arguments_;
  std::vector<Value> call_stack_;  // for Routine::call
  std::uint32_t serial_;
  std::vector<std::weak_ptr<Scope>> captured_;  // emptied at the end, as they may hold one another
  std::uint64_t seed_ = 0;
  std::uint64_t streams_taken_ = 0;
  std::size_t call_depth_ = 0;
  const Span* users_call_ = nullptr;  // the call by which the user's code entered the library's
  bool skipped_work_ = false;
  Effects effects_;
  std::uint64_t actions_ = 0;
  Watch watch_;
};

}  // namespace nnp::language
