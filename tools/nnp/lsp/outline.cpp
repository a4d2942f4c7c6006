#include "tools/nnp/lsp/outline.h"

namespace nnp::lsp {
namespace {

void add_bound(const syntax::Pattern& pattern, Heading::Kind kind, const Span& statement,
               std::vector<Heading>& outline) {
  if (pattern.parts.empty()) outline.push_back({kind, pattern.word.name.text(), statement, pattern.word.span});
  for (const syntax::Pattern& part : pattern.parts) add_bound(part, kind, statement, outline);
}

void add_headings(const syntax::Block& block, bool is_top, std::vector<Heading>& outline) {
  using enum Heading::Kind;
  for (const auto& [span, node] : block) {
    if (const auto* define = std::get_if<syntax::Define>(&node)) {
      const syntax::Definition& definition = *define->definition;
      const Heading::Kind kind = definition.kind == syntax::Definition::Kind::network    ? network
                                 : definition.kind == syntax::Definition::Kind::schedule ? schedule
                                                                                         : function;
      outline.push_back({kind, definition.word.name.text(), span, definition.word.span});
      add_headings(definition.body, false, outline.back().parts);
    }
    if (const auto* bound = std::get_if<syntax::Let>(&node); bound && is_top)
      add_bound(bound->pattern, bound->is_param ? param : let, span, outline);
    if (const auto* units = std::get_if<syntax::Units>(&node)) {
      for (const auto& each : units->groups) outline.push_back({group, each.word.name.text(), span, each.word.span});
    }
    if (const auto* rule = std::get_if<syntax::Constrain>(&node); rule && !rule->name.empty())
      outline.push_back({constraint, rule->name, span, span});
    if (const auto* loop = std::get_if<syntax::For>(&node)) add_headings(loop->body, false, outline);
    if (const auto* loop = std::get_if<syntax::While>(&node)) add_headings(loop->body, false, outline);
    if (const auto* branches = std::get_if<syntax::If>(&node)) {
      for (const syntax::Block& branch : branches->blocks) add_headings(branch, false, outline);
    }
  }
}

}  // namespace

std::vector<Heading> outline_of(const syntax::Block& script) {
  std::vector<Heading> outline;
  add_headings(script, true, outline);
  return outline;
}

}  // namespace nnp::lsp
