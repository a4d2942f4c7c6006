#include <limits>
#include <set>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/literals.h"
#include "compiler/syntax/tree_reader.h"

namespace nnp::syntax {
namespace {

constexpr std::size_t max_depth = 500;

}  // namespace

Span TreeReader::span(const antlr4::Token* token) const { return span_of(*token, whole_); }

Span TreeReader::span(const antlr4::ParserRuleContext* tree) const {
  return {whole_.source, span(tree->start).begin, span(tree->stop).end};
}

Word TreeReader::word(const antlr4::Token* token) const { return {Symbol(text_of(span(token))), span(token)}; }

void TreeReader::descend(const antlr4::ParserRuleContext* tree, std::size_t levels) {
  depth_ += levels;
  if (depth_ > max_depth) throw Error(text("this is nested more than {} deep", max_depth), span(tree));
}

Operator TreeReader::operator_of(std::string_view spelling) {
  constexpr std::array<std::string_view, 19> spellings{"+",  "-",   "*",  "/",  "//", "%",  "**", "@",  "..", "and",
                                                       "or", "not", "==", "!=", "<",  "<=", ">",  ">=", "in"};
  return static_cast<Operator>(std::ranges::find(spellings, spelling) - spellings.begin());
}

Expression TreeReader::expression(P::ValueContext* tree) {
  if (auto* simple = dynamic_cast<P::SimpleContext*>(tree)) return expression(simple->expr());
  if (auto* lambda = dynamic_cast<P::LambdaContext*>(tree)) {
    return {span(tree),
            Lambda{definition(Definition::Kind::function, word(lambda->FN()), lambda->parameters(), lambda->body())}};
  }
  auto* choice = static_cast<P::ChoiceContext*>(tree);
  Choice node{expressions(choice->expr())};
  for (P::BranchContext* branch : choice->branch()) node.values.push_back(expression(branch->value()));
  return {span(tree), std::move(node)};
}

Expression TreeReader::expression(P::ExprContext* tree) {
  if (stand_in_of(tree)) throw Error("expected one value here, but found several", span(tree));
  if (auto* token = dynamic_cast<P::AtomContext*>(tree)) return atom(token->token);
  descend(tree, 1);
  Expression read = operation(tree);
  --depth_;
  return read;
}

Expression TreeReader::operation(P::ExprContext* tree) {
  if (auto* binary = dynamic_cast<P::BinaryContext*>(tree)) return {span(tree), chain(binary)};
  if (auto* called = dynamic_cast<P::CallContext*>(tree)) return {span(tree), call(called)};
  if (auto* indexed = dynamic_cast<P::IndexContext*>(tree)) return {span(tree), index(indexed)};
  if (auto* braces = dynamic_cast<P::BracesContext*>(tree)) return {span(tree), record(braces)};
  if (auto* member = dynamic_cast<P::MemberContext*>(tree)) {
    return {span(tree), Member{pointer(member->expr()), word(member->NAME())}};
  }
  if (auto* unary = dynamic_cast<P::UnaryContext*>(tree)) {
    return {span(tree), Unary{operator_of(unary->op->getText()), pointer(unary->expr())}};
  }
  if (auto* brackets = dynamic_cast<P::BracketsContext*>(tree)) {
    if (brackets->clause(0)) return {span(tree), comprehension(brackets->value(0), brackets->clause())};
    return {span(tree), array(brackets)};
  }
  Expressions items = expressions(static_cast<P::ParenthesesContext*>(tree)->value());
  if (items.size() == 1) return {span(tree), std::move(items.front().node)};
  return {span(tree), ArrayLiteral{std::move(items)}};
}

Expression TreeReader::atom(const antlr4::Token* token) const {
  const Span place = span(token);
  switch (token->getType()) {
    case P::NAME:
      return {place, Name{Symbol(text_of(place))}};
    case P::NUMBER:
      return {place, read_number(place)};
    case P::STRING:
      return {place, read_string(place)};
    case P::ROW:
      return {place, read_row(place)};
    case P::UNKNOWN:
      return {place, Number{std::numeric_limits<double>::quiet_NaN()}};
    default:
      return {place, Boolean{token->getType() == P::TRUE}};
  }
}

ArrayLiteral TreeReader::array(P::BracketsContext* tree) {
  ArrayLiteral node;
  const std::vector<P::ValueContext*> items = tree->value();
  node.items.reserve(items.size());
  for (P::ValueContext* item : items) {
    const StandIn* stand_in = stand_in_of(item);
    if (!stand_in) {
      node.items.push_back(expression(item));
      continue;
    }
    node.items.reserve(items.size() + stand_in->count);
    for (const Piece& piece : stand_in->pieces) {
      parse(tokens_, piece, [&](P& parser) {
        std::ranges::move(array(static_cast<P::BracketsContext*>(parser.expr())).items, std::back_inserter(node.items));
      });
    }
  }
  return node;
}

Chain TreeReader::chain(P::BinaryContext* tree) {
  const auto compares = [](P::BinaryContext* link) { return operator_of(link->op->getText()) >= Operator::equal; };
  std::vector<P::BinaryContext*> links{tree};
  while (auto* left = dynamic_cast<P::BinaryContext*>(links.back()->expr(0))) {
    if (compares(left) != compares(tree)) break;
    links.push_back(left);
  }
  std::ranges::reverse(links);
  Chain node;
  node.operands.reserve(links.size() + 1);
  node.operands.push_back(expression(links.front()->expr(0)));
  for (P::BinaryContext* link : links) {
    const StandIn* stand_in = stand_in_of(link->expr(1));
    if (!stand_in) {
      node.operators.push_back(operator_of(link->op->getText()));
      node.operands.push_back(expression(link->expr(1)));
      continue;
    }
    for (const Piece& piece : stand_in->pieces) {
      parse(tokens_, piece, [&](P& parser) {
        Chain terms =
            chain(static_cast<P::BinaryContext*>(static_cast<P::SimpleContext*>(parser.loneValue()->value())->expr()));
        std::ranges::copy(terms.operators, std::back_inserter(node.operators));
        std::move(terms.operands.begin() + 1, terms.operands.end(), std::back_inserter(node.operands));
      });
    }
  }
  return node;
}

Call TreeReader::call(P::CallContext* tree) {
  Call node{pointer(tree->expr())};
  for (P::ArgumentContext* argument : tree->argument()) {
    Word name = argument->NAME() ? word(argument->NAME()) : Word{};
    if (!argument->NAME() && !node.arguments.empty() && !node.arguments.back().word.name.empty()) {
      throw Error("an argument without a name cannot follow one with a name", span(argument));
    }
    ExpressionPointer value = argument->clause(0)
                                  ? std::make_unique<Expression>(Expression{
                                        span(argument), comprehension(argument->value(), argument->clause())})
                                  : pointer(argument->value());
    node.arguments.push_back({std::move(name), std::move(value)});
  }
  return node;
}

Index TreeReader::index(P::IndexContext* tree) {
  Index node{pointer(tree->expr())};
  for (P::SubscriptContext* subscript : tree->subscript()) {
    P::SliceContext* slice = subscript->slice();
    node.subscripts.push_back({slice != nullptr, pointer(subscript->expr()), pointer(slice ? slice->upper : nullptr),
                               pointer(slice ? slice->step : nullptr)});
  }
  return node;
}

RecordLiteral TreeReader::record(P::BracesContext* tree) {
  RecordLiteral node;
  std::set<std::string> names;
  for (P::FieldContext* field : tree->field()) {
    std::string name = field->NAME() ? field->key->getText() : read_plain_string(span(field->key));
    if (!names.insert(name).second) throw Error(text("the field `{}` is given twice", name), span(field->key));
    node.fields.emplace_back(std::move(name), pointer(field->value()));
  }
  return node;
}

Comprehension TreeReader::comprehension(P::ValueContext* item, const std::vector<P::ClauseContext*>& clauses) {
  if (!clauses.front()->pattern()) {
    throw Error("`if` needs a `for` before it here", span(clauses.front()))
        .with_note("to choose between two values, write `if c { a } else { b }`");
  }
  descend(item, clauses.size());
  Comprehension node{pointer(item)};
  for (P::ClauseContext* clause : clauses) {
    node.clauses.push_back(
        {clause->pattern() ? std::optional(pattern(clause->pattern())) : std::nullopt, pointer(clause->expr())});
  }
  depth_ -= clauses.size();
  return node;
}

Pattern TreeReader::pattern(P::PatternContext* tree) {
  if (tree->NAME()) return {word(tree->NAME())};
  Pattern node{{Symbol(), span(tree)}};
  for (P::PatternContext* part : tree->pattern()) node.parts.push_back(pattern(part));
  return node;
}

}  // namespace nnp::syntax
