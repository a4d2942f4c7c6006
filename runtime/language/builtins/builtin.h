#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/diagnostics/error.h"
#include "compiler/model/schedule.h"
#include "runtime/array/functions.h"
#include "runtime/base/context.h"
#include "runtime/language/values/value.h"

namespace nnp {
enum class Operation;
}

namespace nnp::language {

class Call;
class Evaluator;

// What a builtin does with one number, with two, or with an array, where the evaluator can do that without a call.
struct GivesLength {};
using Shortcut = std::variant<std::monostate, elementary::Function*, Operation, GivesLength>;

// A function of the library that is written in C++.
struct Builtin {
  // As `:help` shows it: "near(a, b, tolerance = 1e-9)". A default is any nnp expression. `start = ...`
  // may be left out and then has no value. `values...` takes all further arguments that have no name.
  std::string_view signature;
  // Markdown, for `:help` and the manual. The first sentence stands alone.
  std::string_view doc;
  Value (*function)(Call& call);
  // It samples, trains or writes a file, so `nnp check` does not run it.
  bool is_work = false;
  Shortcut shortcut;
};

// The builtins of one file in builtins/, which defines `extern const Topic NAME_topic` and has a line in
// builtins/topics.inc.
struct Topic {
  std::string_view title;
  std::vector<Builtin> builtins;
};

struct Argument {
  Value value;
  std::string_view name;  // empty when it goes by position
  const Span* span = nullptr;
};

// A builtin's arguments by the names in its signature, and its way to the session.
class Call {
 public:
  // The first `named` arguments are those of the parameters.
  Call(Evaluator& evaluator, const Span& span, std::span<Argument> arguments, std::size_t named)
      : evaluator_(evaluator), span_(span), named_(arguments.first(named)), rest_(arguments.subspan(named)) {}

  // False for a parameter `name = ...` that was left out.
  bool has(std::string_view name) const { return !value(name).is(Value::Kind::nothing); }
  const Value& value(std::string_view name) const { return argument(name).value; }
  // Value::spare_elements of the argument, whose value is then the result.
  Array* spare_elements(std::string_view name) { return argument(name).value.spare_elements(); }
  // What `values...` took.
  std::span<const Argument> rest() const { return rest_; }

  // These point an error at the argument.
  double number(std::string_view name) const;    // not `?`
  double positive(std::string_view name) const;  // above zero, and may be infinite
  std::int64_t integer(std::string_view name) const;
  std::size_t count(std::string_view name, std::size_t least = 0) const;
  bool boolean(std::string_view name) const;
  std::string string(std::string_view name) const;
  // The position of a string among the choices.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  Array array(std::string_view name) const;  // a number gives an array without axes
  Shape shape(std::string_view name) const;  // a count or an array of counts, within the limit on arrays
  Record record(std::string_view name) const;
  Graph graph(std::string_view name) const;
  NetworkPointer network(std::string_view name) const;
  // Refuses a network that has no energy: a directed one, or one that learned from ratings. It may have shorthand.
  NetworkPointer energy_as_written(std::string_view name) const;
  // The same for inference: without shorthand, and with its integers as categorical units.
  NetworkPointer symmetric_network(std::string_view name) const;
  // For what reads each weight by itself: long squares and products are multiplied out, if that leaves only weights.
  NetworkPointer network_as_pairs(std::string_view name) const;
  NetworkPointer symmetric_network_as_pairs(std::string_view name) const;
  // Evaluates the schedule with the network's groups in scope.
  model::Schedule schedule(std::string_view name, const NetworkPointer& network) const;
  template <std::derived_from<Object> T>
  const T& object(std::string_view name, std::string_view expected) const {
    const T* found = value(name).as<T>();
    if (!found) about(name, [&](const Value& given) { given.refuse(expected); });
    return *found;
  }

  // Gives read(the argument's value), and points any error without a place at the argument.
  template <typename Read>
  auto about(std::string_view name, const Read& read) const {
    try {
      return read(value(name));
    } catch (Error& error) {
      if (!error.span.source) error.span = span(name);
      throw;
    }
  }
  template <typename... Arguments>
  [[noreturn]] void fail_at(std::string_view name, fmt::format_string<Arguments...> pattern,
                            Arguments&&... arguments) const {
    throw Error(format_arguments(pattern.str, fmt::make_format_args(arguments...)), span(name));
  }
  const Span& span() const { return span_; }
  const Span& span(std::string_view name) const;

  const Context& context() const;
  // A stream that no other random call shares.
  std::uint64_t fresh_seed() const;
  // The number from `seed(n)` or --seed.
  std::uint64_t script_seed() const;
  // Calls a function of the script or the library.
  Value invoke(const Value& function, std::vector<Argument> arguments) const;
  // What the library, and not the user, means by a name.
  Value library(std::string_view name) const;
  // To the session's output, as it is.
  void write(std::string_view output) const;
  // Whether the output is a terminal.
  bool writes_to_terminal() const;
  // A line on standard error that starts with "warning: " and names the place of the call.
  void warn(std::string_view message) const;
  Evaluator& evaluator() const { return evaluator_; }

 private:
  Argument& argument(std::string_view name) const;

  Evaluator& evaluator_;
  const Span& span_;
  std::span<Argument> named_;
  std::span<const Argument> rest_;
};

// Every topic, in the manual's order.
std::vector<const Topic*> builtin_topics();

// Kept with the network, so that every call on it shares one.
const model::Analysis& analysed(const NetworkPointer& network);

}  // namespace nnp::language
