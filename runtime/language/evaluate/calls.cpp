#include <algorithm>
#include <charconv>
#include <filesystem>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/parse.h"
#include "runtime/base/interrupt.h"
#include "runtime/device/device.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/elaborate/network_statements.h"
#include "runtime/language/elaborate/parts.h"
#include "runtime/language/elaborate/unit_functions.h"
#include "runtime/language/evaluate/actions.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/routine.h"
#include "runtime/language/values/function.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

constexpr std::size_t max_call_depth = 10'000;
constexpr std::size_t most_call_notes = 5;

bool is_builtin(const Value& callee, std::string_view name) {
  return callee.is(Kind::function) && callee.function().builtin && callee.function().name == name;
}

bool is_library(const Function& function) { return function.builtin || function.scope->is_library; }

bool joins_arrays(const Value& callee) {
  if (!callee.is(Kind::function) || !is_library(callee.function())) return false;
  const std::vector<Parameter>& parameters = callee.function().parameters;
  return !parameters.empty() && parameters.front().name == "arrays";
}

// The file may be one that skipped work would have written.
bool loads_missing_file(const Function& function, const std::vector<Argument>& arguments) {
  std::error_code ignored;
  return function.name.starts_with("load") && !arguments.empty() && arguments.front().value.is(Kind::string) &&
         !std::filesystem::exists(arguments.front().value.string(), ignored);
}

}  // namespace

void Evaluator::trace_call(Error& error, const Function& function, const Span& call) const {
  if (!error.span.source || !call.source || library_.holds(call)) return;
  if (library_.holds(error.span)) {
    error.span = call;
    if (function.scope->is_library) error.notes.push_back(text("this arose inside `{}`", document(function).signature));
    return;
  }
  const bool is_at_call =
      error.span.source == call.source && call.begin <= error.span.begin && error.span.end <= call.end;
  if (is_at_call || error.notes.size() >= most_call_notes || function.scope->is_library) return;
  if (error.notes.empty() || !error.notes.back().starts_with(text("`{}` is called", function.name))) {
    error.notes.push_back(text("`{}` is called at {}", function.name, place_text(call)));
  }
}

void Evaluator::evaluate_arguments(const syntax::Call& call, Frame& frame, Arguments& arguments, Gathering gathering) {
  for (const auto& [word, expression] : call.arguments) {
    const auto& node = expression->node;
    const bool is_gathered =
        gathering != Gathering::stacked && arguments.empty() &&
        (std::holds_alternative<syntax::Comprehension>(node) || std::holds_alternative<syntax::ArrayLiteral>(node));
    const bool is_watched = watch_.node && watch_.node == std::get_if<syntax::Chain>(&node);
    // An argument that was left out may be passed on, and is then left out again.
    Value value = is_gathered || is_watched                    ? evaluate_in_full(*expression, frame, gathering)
                  : std::holds_alternative<syntax::Name>(node) ? evaluate_or_nothing(*expression, frame)
                                                               : evaluate(*expression, frame);
    arguments.emplace_back(std::move(value), word.name.text(), &expression->span);
  }
  if (watch_.node == &call && arguments.size() > 1) watch_.operands = {arguments[0].value, arguments[1].value};
}

bool Evaluator::reads_own_arguments(const Value& callee) {
  return is_builtin(callee, "assert") || is_builtin(callee, "near") || is_builtin(callee, "sum") ||
         joins_arrays(callee);
}

Value Evaluator::evaluate_call(const syntax::Call& call, const Span& span, Frame& frame, bool is_dropped) {
  Value callee = evaluate(*call.callee, frame);
  if (is_builtin(callee, "assert") && !call.arguments.empty()) return evaluate_assert(callee, call, span, frame);
  // Adding a million terms as they come takes far less memory than listing them first.
  const bool adds_units = call.arguments.size() == 1 && is_builtin(callee, "sum");
  Arguments arguments(*this);
  evaluate_arguments(call, frame, arguments,
                     adds_units             ? Gathering::units_added
                     : joins_arrays(callee) ? Gathering::apart
                                            : Gathering::stacked);
  if (callee.is(Kind::network) && frame.network && !arguments.empty()) {
    return add_part(*frame.network, *callee.network(), arguments, is_dropped);
  }
  if (callee.is(Kind::function)) {
    // A user's function that was handed in under another name may be a callback that is meant to do nothing.
    const auto* named = std::get_if<syntax::Name>(&call.callee->node);
    const Function& function = callee.function();
    const bool is_checked = is_dropped && (is_library(function) || (named && named->name.text() == function.name));
    return is_checked ? call_for_effect(callee, arguments, span, frame) : call_with(callee, arguments, span);
  }
  const std::string_view name = text_of(call.callee->span);
  if (callee.is(Kind::network) || callee.is(Kind::schedule)) {
    if (arguments.empty()) return callee;
    fail("`{}` is {} without parameters, so it takes no arguments", name, callee.description());
  }
  Error error(text("`{}` is {}, so it cannot be called", name, callee.description()), call.callee->span);
  if (library_.contains(Symbol(name))) error.notes.push_back(text("this `{}` hides the library's", name));
  throw std::move(error);
}

Value Evaluator::call_for_effect(const Value& callee, std::vector<Argument>& arguments, const Span& span,
                                 const Frame& frame) {
  const std::uint64_t actions_before = actions_;
  Value value = call_with(callee, arguments, span);
  // The statement sees to these.
  if (value.is(Kind::schedule) || (frame.network && value.is(Kind::network))) return value;
  if (actions_ != actions_before) return value;
  const Function& function = callee.function();
  if (!value.is(Kind::nothing)) {
    throw Error(text("`{}` gives {}, which is not used", function.name,
                     shape_of(value).empty() ? value.description() : "a new array"))
        .with_note(text("a call changes none of its arguments; keep its value, as in `x = {}(...)`, or print it",
                        function.name));
  }
  // An empty body is plainly meant to do nothing.
  if (is_library(function) || function.definition->body.empty()) return value;
  throw Error(text("`{}` gives no value and changes only its own names, so its work is not used", function.name))
      .with_note("a call changes none of its arguments; `return` the new value, and keep it");
}

Value Evaluator::evaluate_assert(const Value& callee, const syntax::Call& call, const Span& span, Frame& frame) {
  const auto& condition = call.arguments.front().value->node;
  const void* watched = std::get_if<syntax::Chain>(&condition);
  if (const auto* inner = std::get_if<syntax::Call>(&condition); inner && text_of(inner->callee->span) == "near") {
    watched = inner;
  }
  const ScopedValue watching(watch_, {frame.scope->is_library ? nullptr : watched});
  Arguments arguments(*this);
  evaluate_arguments(call, frame, arguments);
  try {
    return call_with(callee, arguments, span);
  } catch (Error& error) {
    if (watch_.operands.empty()) throw;
    error.notes.push_back(
        text("it compares {} with {}", brief_text(watch_.operands[0]), brief_text(watch_.operands[1])));
    throw;
  }
}

Value Evaluator::call_with(const Value& callee, std::vector<Argument>& arguments, const Span& span) {
  check_interrupt();
  const Function& function = callee.function();
  if (function.builtin) {
    if (!function.for_units) function.for_units = overload_for_units(function.name);
    const Function* on_units = *function.for_units;
    const bool has_units = on_units && std::ranges::any_of(arguments, holds_units, &Argument::value);
    return call_builtin(has_units ? *on_units : function, arguments, span);
  }
  const bool enters_library = function.scope->is_library && !library_.holds(span);
  const ScopedValue entry(users_call_, enters_library ? &span : users_call_);
  try {
    return call_definition(callee, arguments);
  } catch (Error& error) {
    trace_call(error, function, span);
    throw;
  }
}

Value Evaluator::call_builtin(const Function& function, std::vector<Argument>& arguments, const Span& span) {
  function.match(arguments);
  if (function.builtin->is_work || (skipped_work_ && loads_missing_file(function, arguments))) begin_work();
  const std::size_t named = function.parameters.size();
  for (std::size_t position = 0; position < named; ++position) {
    if (arguments[position].value.is(Kind::nothing) && !function.parameters[position].default_text.empty())
      arguments[position].value = default_of(function.parameters[position]);
  }
  Call call(*this, span, arguments, named);
  Value value = function.builtin->function(call);
  if (options_.context.wants_gpu()) {
    for (const std::string& work : left_on_cpu_.take_news()) warn(device::left_on_cpu_text(work), span);
  }
  // The library's own assertions give its caller no reason to drop the value.
  if (value.is(Kind::nothing) && !library_.holds(span)) note_action();
  return value;
}

Value Evaluator::default_of(const Parameter& parameter) {
  const std::string_view written = parameter.default_text;
  if (!parameter.default_value.is(Kind::nothing)) return parameter.default_value;
  double number = 0;
  if (std::from_chars(written.data(), written.data() + written.size(), number).ptr == written.data() + written.size()) {
    return parameter.default_value = number;
  }
  Frame frame{library_scope_};
  return parameter.default_value =
             evaluate(syntax::parse_expression(syntax::make_source("<default>", std::string(written))), frame);
}

Value Evaluator::call_definition(const Value& callee, std::vector<Argument>& arguments) {
  const Function& function = callee.function();
  const syntax::Definition& definition = *function.definition;
  function.match(arguments);
  const auto has_value = [](const Argument& argument, const syntax::Parameter& parameter) {
    return !argument.value.is(Kind::nothing) || !parameter.default_value;
  };
  if (Routine* routine = Routine::of(*this, function);
      routine && std::ranges::equal(arguments, definition.parameters, has_value)) {
    const Routine::Stacked stacked(*this);
    for (Argument& argument : arguments) call_stack_.push_back(std::move(argument.value));
    Frame outside;
    Run run{*this, outside};
    return run.take(routine->call(function, stacked, run));
  }
  Frame frame{function.scope};
  const InnerScope inner(frame);
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const syntax::Parameter& parameter = definition.parameters[position];
    Value& value = arguments[position].value;
    if (value.is(Kind::nothing) && parameter.default_value) value = evaluate(*parameter.default_value, frame);
    frame.scope->bind(parameter.word.name, std::move(value));
  }
  if (definition.kind == syntax::Definition::Kind::schedule) {
    return std::make_shared<const ScheduleValue>(ScheduleValue{callee, frame.scope});
  }
  if (definition.kind == syntax::Definition::Kind::network) return build_network(*this, function, frame);
  if (!function.may_act) function.may_act = !is_library(function) && may_act(definition);
  if (*function.may_act) note_action();
  run_body(function, frame);
  return std::move(frame.returned);
}

void Evaluator::check_call_depth(const Function& function) const {
  if (call_depth_ >= max_call_depth) {
    fail("calls are nested more than {} deep; the recursion in `{}` may lack its end", max_call_depth, function.name);
  }
}

void Evaluator::run_body(const Function& function, Frame& frame) {
  check_call_depth(function);
  const ScopedValue deeper(call_depth_, call_depth_ + 1);
  execute_in_place(function.definition->body, frame);
}

}  // namespace nnp::language
