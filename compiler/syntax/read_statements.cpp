#include <utility>

#include "compiler/diagnostics/error.h"
#include "compiler/syntax/literals.h"
#include "compiler/syntax/tree_reader.h"

namespace nnp::syntax {
namespace {

using Kind = Definition::Kind;

Block block_of(Statement statement) {
  Block block;
  block.push_back(std::move(statement));
  return block;
}

}  // namespace

const Expression* assigned_name(const Expression& target) {
  if (const auto* index = std::get_if<Index>(&target.node)) return assigned_name(*index->target);
  if (const auto* member = std::get_if<Member>(&target.node)) return assigned_name(*member->target);
  return std::holds_alternative<Name>(target.node) ? &target : nullptr;
}

Block TreeReader::block(P::StatementsContext* tree) {
  Block statements;
  const std::vector<P::StatementContext*> trees = tree->statement();
  for (P::StatementContext* each : trees) {
    const StandIn* stand_in = stand_in_of(each);
    if (!stand_in) {
      statements.push_back(statement(each));
      continue;
    }
    if (stand_in->block) return recover_block(*stand_in->block);
    statements.reserve(trees.size() + stand_in->count);
    for (const Piece& piece : stand_in->pieces) {
      parse(tokens_, piece, [&](P& parser) {
        std::ranges::move(block(parser.script()->statements()), std::back_inserter(statements));
      });
    }
  }
  return statements;
}

Block TreeReader::inner_block(P::BlockContext* tree, bool is_loop) {
  const Surroundings outer = std::exchange(around_, {around_.definition, false, around_.in_loop || is_loop});
  Block statements = block(tree->statements());
  around_ = outer;
  return statements;
}

std::shared_ptr<const Definition> TreeReader::definition(Kind kind, Word name, P::ParametersContext* parameters,
                                                         P::BodyContext* body) {
  if (kind == Kind::function && !parameters) {
    throw Error(text("a function needs its parameters in brackets: `fn {}()`", name.name.text()), name.span);
  }
  if (kind != Kind::function && !body->block()) throw Error("expected `{`, but found `=`", span(body->start));
  const auto node = std::make_shared<Definition>(Definition{kind, std::move(name)});
  for (P::ParameterContext* tree : parameters ? parameters->parameter() : std::vector<P::ParameterContext*>{}) {
    const Word given = word(tree->NAME());
    if (std::ranges::any_of(node->parameters, [&](const Parameter& other) { return other.word.name == given.name; })) {
      throw Error(text("there are two parameters named `{}`", given.name.text()), given.span);
    }
    node->parameters.push_back({given, tree->ASSIGN() != nullptr, pointer(tree->value())});
  }
  const Surroundings outer = std::exchange(around_, {kind, false, false});
  node->body = body->block() ? block(body->block()->statements())
                             : block_of({span(body->value()), Return{pointer(body->value())}});
  around_ = outer;
  return node;
}

Statement TreeReader::statement(P::StatementContext* tree) {
  if (auto* clauses = dynamic_cast<P::ClausesContext*>(tree)) return with_clauses(clauses);
  if (auto* let = dynamic_cast<P::LetContext*>(tree)) {
    return {span(tree), Let{pattern(let->pattern()), expression(let->value())}};
  }
  if (auto* define = dynamic_cast<P::DefinitionContext*>(tree)) {
    const Kind kind = define->FN() ? Kind::function : define->NETWORK() ? Kind::network : Kind::schedule;
    return {span(tree), Define{definition(kind, word(define->NAME()), define->parameters(), define->body())}};
  }
  if (auto* branches = dynamic_cast<P::IfContext*>(tree)) {
    If node{expressions(branches->expr())};
    for (P::BlockContext* branch : branches->block()) node.blocks.push_back(inner_block(branch, false));
    return {span(tree), std::move(node)};
  }
  if (auto* loop = dynamic_cast<P::ForContext*>(tree)) {
    return {span(tree), For{pattern(loop->pattern()), expression(loop->expr()), inner_block(loop->block(), true)}};
  }
  if (auto* loop = dynamic_cast<P::WhileContext*>(tree)) {
    return {span(tree), While{expression(loop->expr()), inner_block(loop->block(), true)}};
  }
  if (!around_.at_top) {
    throw Error(text("`{}` belongs at the top level of a script", tree->start->getText()), span(tree->start));
  }
  if (auto* use = dynamic_cast<P::UseContext*>(tree)) {
    return {span(tree), Use{read_plain_string(span(use->STRING()->getSymbol()))}};
  }
  auto* param = static_cast<P::ParamContext*>(tree);
  return {span(tree), Let{{word(param->NAME())}, expression(param->value()), true}};
}

Statement TreeReader::with_clauses(P::ClausesContext* tree) {
  std::vector<P::ClauseContext*> clauses = tree->clause();
  descend(tree, clauses.size());
  const bool at_top = std::exchange(around_.at_top, around_.at_top && clauses.empty());
  Statement inner = action(tree->action());
  around_.at_top = at_top;
  std::ranges::reverse(clauses);
  for (P::ClauseContext* clause : clauses) {
    if (clause->pattern()) {
      inner = {span(tree), For{pattern(clause->pattern()), expression(clause->expr()), block_of(std::move(inner))}};
      continue;
    }
    If condition{expressions(std::vector{clause->expr()})};
    condition.blocks.push_back(block_of(std::move(inner)));
    inner = {span(tree), std::move(condition)};
  }
  depth_ -= clauses.size();
  return inner;
}

Statement TreeReader::action(P::ActionContext* tree) {
  if (auto* other = dynamic_cast<P::PlainContext*>(tree)) return other->arrow ? connection(other) : plain(other);
  if (auto* leave = dynamic_cast<P::ReturnContext*>(tree)) {
    require_inside(Kind::function, tree->start);
    return {span(tree), Return{pointer(leave->value())}};
  }
  if (auto* leave = dynamic_cast<P::LeaveContext*>(tree)) {
    if (!around_.in_loop) throw Error(text("`{}` belongs in a `for` or `while` loop", tree->getText()), span(tree));
    return {span(tree), Leave{leave->BREAK() != nullptr}};
  }
  const std::size_t keyword = tree->start->getType();
  const bool is_step = keyword == P::UPDATE || keyword == P::REPEAT || keyword == P::UNTIL || keyword == P::RECORD;
  require_inside(is_step ? Kind::schedule : Kind::network, tree->start);
  return is_step ? schedule_action(tree) : network_action(tree);
}

Statement TreeReader::network_action(P::ActionContext* tree) {
  if (auto* declaration = dynamic_cast<P::UnitsContext*>(tree)) return {span(tree), units(declaration)};
  if (auto* objective = dynamic_cast<P::ObjectiveContext*>(tree)) {
    return {span(tree), Objective{objective->MAXIMIZE() != nullptr, expression(objective->value())}};
  }
  antlr4::tree::TerminalNode* name = tree->getToken(P::NAME, 0);
  const auto parts = tree->getRuleContexts<P::ExprContext>();
  return {span(tree),
          Constrain{name ? name->getText() : "", expression(parts[0]), pointer(parts.size() > 1 ? parts[1] : nullptr)}};
}

Statement TreeReader::schedule_action(P::ActionContext* tree) {
  if (auto* update = dynamic_cast<P::UpdateContext*>(tree)) {
    return {span(tree), Update{expressions(update->exprs()->expr()), word(update->NAME(0)), pointer(update->expr()),
                               update->NAME(1) ? std::optional(word(update->NAME(1))) : std::nullopt}};
  }
  if (auto* keep = dynamic_cast<P::RecordContext*>(tree)) {
    return {span(tree), Keep{keep->NAME() ? word(keep->NAME()) : Word{}, pointer(keep->value())}};
  }
  // These loops run in the kernel, where `break` has no meaning.
  const bool in_loop = std::exchange(around_.in_loop, false);
  Block body = inner_block(tree->getRuleContext<P::BlockContext>(0), false);
  around_.in_loop = in_loop;
  if (auto* repeat = dynamic_cast<P::RepeatContext*>(tree)) {
    return {span(tree), Repeat{expression(repeat->expr()), std::move(body)}};
  }
  const Word condition = word(tree->getToken(P::NAME, 0));
  if (condition.name.text() != "stable") throw Error("`until` is always followed by `stable`", condition.span);
  return {span(tree), UntilStable{std::move(body)}};
}

Statement TreeReader::plain(P::PlainContext* tree) {
  if (P::ExprContext* second = tree->exprs(0)->expr(1)) {
    throw Error("several values in a row can only be the ends of a connection", span(second))
        .with_note("`let (a, b) = [1, 2]` binds two names at once");
  }
  Expression first = expression(tree->exprs(0)->expr(0));
  if (!tree->assign) {
    check_dropped(first);
    return {span(tree), Evaluate{std::move(first)}};
  }
  if (!assigned_name(first)) throw Error("only a name, or a part of one, can be given a new value", first.span);
  const auto op = tree->ASSIGN() ? std::nullopt : std::optional(operator_of(tree->assign->getText().substr(0, 1)));
  return {span(tree), Assign{std::move(first), op, expression(tree->value())}};
}

Statement TreeReader::connection(P::PlainContext* tree) {
  using Arrow = Connect::Arrow;
  require_inside(Kind::network, tree->arrow);
  const std::string spelling = tree->arrow->getText();
  const Arrow arrow = spelling == "<->" ? Arrow::symmetric : spelling == "->" ? Arrow::directed : Arrow::inhibitory;
  if (arrow == Arrow::inhibitory && tree->value()) {
    throw Error("an inhibitory input has no weight: while it is on, its target is off", span(tree->value()));
  }
  return {span(tree), Connect{arrow, expressions(tree->exprs(0)->expr()), expressions(tree->exprs(1)->expr()),
                              pointer(tree->value())}};
}

Units TreeReader::units(P::UnitsContext* tree) {
  std::vector<Units::Group> groups;
  for (P::GroupContext* group : tree->group()) {
    groups.push_back({word(group->NAME()), group->exprs() ? expressions(group->exprs()->expr()) : Expressions{}});
  }
  return {word(tree->role),       std::move(groups),     word(tree->NAME()),
          pointer(tree->value()), pointer(tree->expr()), tree->THRESHOLD() != nullptr};
}

void TreeReader::check_dropped(const Expression& value) const {
  if (std::holds_alternative<Call>(value.node) || (mode_ == Mode::prompt && around_.at_top)) return;
  if (around_.definition == Kind::schedule && assigned_name(value)) return;  // it may name another schedule
  Error error("the value of this expression is not used", value.span);
  const char first = whole_.source->text[value.span.begin];
  if (first == '+' || first == '-') {
    error.notes.emplace_back("to go on over two lines, put the operator at the end of the first");
  } else {
    error.notes.emplace_back(around_.definition == Kind::function ? "a function with a block needs `return`"
                             : around_.definition == Kind::network
                                 ? "a condition needs `require`, and an objective `minimize`"
                                 : "to see it, use `print`");
  }
  throw std::move(error);
}

void TreeReader::require_inside(Kind kind, const antlr4::Token* keyword) const {
  constexpr std::array names{"function", "network", "schedule"};
  if (around_.definition == kind) return;
  throw Error(text("`{}` belongs in a {}", keyword->getText(), names[static_cast<std::size_t>(kind)]), span(keyword));
}

}  // namespace nnp::syntax
