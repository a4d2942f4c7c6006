#pragma once

#include <NnpParser.h>

#include "compiler/syntax/pieces.h"

namespace nnp::syntax {

// Turns ANTLR's parse tree into the AST, and refuses statements that are out of place.
// This header is private to the folder, as it brings in ANTLR's.
class TreeReader {
 public:
  TreeReader(Tokens& tokens, Mode mode) : tokens_(tokens), whole_(tokens.whole), mode_(mode) {}

  Block block(NnpParser::StatementsContext* tree);
  Expression expression(NnpParser::ValueContext* tree);
  // Reads the whole of a text whose tokens are mended.
  Parsed recover();

 private:
  using P = NnpParser;

  struct Surroundings {
    std::optional<Definition::Kind> definition;
    bool at_top = true;
    bool in_loop = false;
  };

  Span span(const antlr4::Token* token) const;
  Span span(const antlr4::ParserRuleContext* tree) const;
  Word word(const antlr4::Token* token) const;
  Word word(antlr4::tree::TerminalNode* token) const { return word(token->getSymbol()); }
  // The passes that follow recurse over the AST, so its depth has a limit.
  void descend(const antlr4::ParserRuleContext* tree, std::size_t levels);

  // In read_expressions.cpp.
  static Operator operator_of(std::string_view spelling);
  Expression expression(P::ExprContext* tree);
  Expression operation(P::ExprContext* tree);
  template <typename Tree>
  ExpressionPointer pointer(Tree* tree) {
    return tree ? std::make_unique<Expression>(expression(tree)) : nullptr;
  }
  template <typename Tree>
  Expressions expressions(const std::vector<Tree*>& trees) {
    Expressions list;
    list.reserve(trees.size());
    for (Tree* tree : trees) list.push_back(expression(tree));
    return list;
  }
  Expression atom(const antlr4::Token* token) const;
  ArrayLiteral array(P::BracketsContext* tree);
  Chain chain(P::BinaryContext* tree);
  Call call(P::CallContext* tree);
  Index index(P::IndexContext* tree);
  RecordLiteral record(P::BracesContext* tree);
  Comprehension comprehension(P::ValueContext* item, const std::vector<P::ClauseContext*>& clauses);
  Pattern pattern(P::PatternContext* tree);

  // In read_statements.cpp.
  Block inner_block(P::BlockContext* tree, bool is_loop);
  std::shared_ptr<const Definition> definition(Definition::Kind kind, Word name, P::ParametersContext* parameters,
                                               P::BodyContext* body);
  Statement statement(P::StatementContext* tree);
  Statement with_clauses(P::ClausesContext* tree);
  Statement action(P::ActionContext* tree);
  Statement network_action(P::ActionContext* tree);
  Statement schedule_action(P::ActionContext* tree);
  Statement plain(P::PlainContext* tree);
  Statement connection(P::PlainContext* tree);
  Units units(P::UnitsContext* tree);
  void check_dropped(const Expression& value) const;
  void require_inside(Definition::Kind kind, const antlr4::Token* keyword) const;

  // In recovery.cpp.
  Block recover_block(const Piece& piece);
  std::optional<Error> try_statement(const Piece& piece, Block& statements);
  Statement stub(const Piece& piece);
  Block stub_body(const Piece& piece, const Surroundings& inside);
  void doubt_names(std::size_t begin, std::size_t end);

  Tokens& tokens_;
  const Span& whole_;
  Mode mode_;
  Surroundings around_;
  std::size_t depth_ = 0;
  Parsed recovered_;
};

}  // namespace nnp::syntax
