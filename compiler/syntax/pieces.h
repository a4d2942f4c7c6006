#pragma once

#include <NnpParser.h>

#include "compiler/syntax/tokens.h"

// ANTLR's tokens and parse tree take 200 times the memory of their text, so a long script is parsed piece by piece.
// In a long run of statements, of an array's items or of a sum's terms, one name stands in for all but the first and
// the last. When the reader of the tree meets that name, it has the pieces parsed in turn.
//
// In a text with faults a name stands in for the inside of every block, so that each statement is parsed by itself.
//
// This header is private to the folder, as it brings in ANTLR's.
namespace nnp::syntax {

// The tokens [begin, end). A piece of statements or items has a separator after each, and one of terms before each.
struct Piece {
  enum class Kind { statements, items, terms };
  Kind kind = Kind::statements;
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct StandIn : antlr4::CommonToken {
  using CommonToken::CommonToken;
  std::vector<Piece> pieces;
  std::size_t count = 0;  // of the statements, items or terms in them
  std::optional<Piece> block;
};

// Null unless the tree is that name alone.
const StandIn* stand_in_of(const antlr4::ParserRuleContext* tree);

// What to parse, up to the end of the text. Items come in brackets, and terms after a first one that means nothing.
std::vector<std::unique_ptr<antlr4::Token>> tokens_of(const Tokens& tokens, const Piece& piece);

// Lends `read` a parser of the piece, which throws an Error at the first fault. A piece can be parsed only once, as its
// tokens are then freed. This is in parse.cpp.
void parse(Tokens& tokens, const Piece& piece, const std::function<void(NnpParser&)>& read);

}  // namespace nnp::syntax
