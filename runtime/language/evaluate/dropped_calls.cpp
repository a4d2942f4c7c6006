#include "runtime/language/evaluate/dropped_calls.h"

#include <algorithm>
#include <set>

#include "runtime/language/evaluate/actions.h"

namespace nnp::language {

void DroppedCalls::add_call(const syntax::Definition& caller, const Reach& reach) {
  if (!reach) return acting_.push_back(&caller);
  for (const syntax::Definition* callee : *reach) callers_[callee].push_back(&caller);
}

void DroppedCalls::add_statement(syntax::Symbol callee, const Span& span, const Reach& reach) {
  if (reach) statements_.push_back({callee, span, *reach});
}

void DroppedCalls::add_definition(const syntax::Definition& definition) {
  if (definition.kind == syntax::Definition::Kind::function && may_act(definition)) acting_.push_back(&definition);
}

std::vector<Error> DroppedCalls::errors() && {
  std::set<const syntax::Definition*> acts;
  while (!acting_.empty()) {
    const syntax::Definition* definition = acting_.back();
    acting_.pop_back();
    if (acts.insert(definition).second) std::ranges::copy(callers_[definition], std::back_inserter(acting_));
  }
  std::vector<Error> errors;
  for (const Statement& statement : statements_) {
    if (std::ranges::any_of(statement.reach, [&](const auto* each) { return acts.contains(each); })) continue;
    const std::string& name = statement.callee.text();
    errors.push_back(
        Error(text("`{}` only gives a value, which is not used", name), statement.span)
            .with_note(
                text("a call changes none of its arguments; keep its value, as in `x = {}(...)`, or print it", name)));
  }
  return errors;
}

bool library_call_acts(const Function& function, const syntax::Call& call) {
  static const std::set<std::string_view> acting{"print", "show", "assert",          "error",
                                                 "warn",  "seed", "evaluate_ratings"};
  // `save`, and all that draw.
  const bool writes = function.builtin && function.builtin->is_work &&
                      std::ranges::count(function.parameters, "file", &Parameter::name) > 0;
  return writes || acting.contains(function.name) ||
         std::ranges::any_of(call.arguments, [](const auto& each) { return each.word.name.text() == "checkpoint"; });
}

}  // namespace nnp::language
