#include "runtime/language/evaluate/actions.h"

#include <algorithm>

#include "runtime/language/evaluate/name_check.h"

namespace nnp::language {
namespace {

// A branch that is not taken may hold a call that acts, as in `fn log(x) = if verbose { print(x) } else { 0 }`.
bool chooses_a_call(const syntax::Expression& value) {
  const auto* choice = std::get_if<syntax::Choice>(&value.node);
  return choice && std::ranges::any_of(choice->values, [](const syntax::Expression& branch) {
           return std::holds_alternative<syntax::Call>(branch.node) || chooses_a_call(branch);
         });
}

bool block_may_act(const syntax::Block& block, std::vector<Symbol> own) {
  for (const syntax::Statement& statement : block) {
    const auto& node = statement.node;
    if (std::holds_alternative<syntax::Evaluate>(node)) return true;
    if (std::holds_alternative<syntax::Assign>(node) && std::ranges::count(own, assigned_names(statement).front()) == 0)
      return true;
    if (const auto* leave = std::get_if<syntax::Return>(&node); leave && leave->value && chooses_a_call(*leave->value))
      return true;
    if (const auto* branches = std::get_if<syntax::If>(&node)) {
      if (std::ranges::any_of(branches->blocks, [&](const auto& inner) { return block_may_act(inner, own); }))
        return true;
    }
    if (const auto* loop = std::get_if<syntax::While>(&node); loop && block_may_act(loop->body, own)) return true;
    if (const auto* loop = std::get_if<syntax::For>(&node)) {
      std::vector<Symbol> with_variables = own;
      add_names(loop->pattern, with_variables);
      if (block_may_act(loop->body, std::move(with_variables))) return true;
    }
    std::ranges::copy(declared_names(statement), std::back_inserter(own));
  }
  return false;
}

}  // namespace

bool may_act(const syntax::Definition& function) {
  std::vector<Symbol> parameters;
  parameters.reserve(function.parameters.size());
  for (const syntax::Parameter& parameter : function.parameters) parameters.push_back(parameter.word.name);
  return block_may_act(function.body, std::move(parameters));
}

}  // namespace nnp::language
