#include "compiler/syntax/pieces.h"

#include <array>

namespace nnp::syntax {
namespace {

using antlr4::CommonToken;
using antlr4::Token;
using PieceKind = Piece::Kind;

constexpr std::size_t piece_length = 8192;

class PieceWriter {
 public:
  explicit PieceWriter(const Tokens& tokens) : tokens_(tokens), list_(tokens.list) {}

  std::vector<std::unique_ptr<Token>> write(const Piece& piece) && {
    const bool is_whole = piece.end == list_.size();
    const std::uint32_t end = is_whole ? tokens_.whole.end : list_[piece.end].begin;
    const std::uint32_t begin = piece.begin < piece.end ? list_[piece.begin].begin : end;
    if (piece.kind == PieceKind::items) add({NnpParser::OPEN_BRACKET, begin, begin});
    if (piece.kind == PieceKind::terms) add({NnpParser::NAME, begin, begin});
    add_level(piece.begin, piece.end, piece.kind == PieceKind::items);
    if (piece.kind == PieceKind::items) add({NnpParser::CLOSE_BRACKET, end, end});
    add({static_cast<std::int32_t>(Token::EOF), end, end});
    return std::move(written_);
  }

 private:
  template <typename Made = CommonToken>
  Made& add(const Lexeme& lexeme) {
    auto token = std::make_unique<Made>(lexeme.type(), std::string(tokens_.spelling(lexeme)));
    token->setStartIndex(lexeme.begin);
    token->setStopIndex(std::size_t{lexeme.end} - 1);
    return static_cast<Made&>(*written_.emplace_back(std::move(token)));
  }

  bool follows_value(std::size_t index) const { return index > 0 && ends_value(list_[index - 1].type()); }

  // What the token parts from one another, if anything.
  std::optional<PieceKind> separated_by(std::size_t index, bool in_array) const {
    const std::size_t type = list_[index].type();
    if (type == NnpParser::NEWLINE || type == NnpParser::SEMICOLON) return PieceKind::statements;
    if (type == NnpParser::COMMA && in_array) return PieceKind::items;
    const std::string_view spelling = tokens_.spelling(list_[index]);
    return (spelling == "+" || spelling == "-") && follows_value(index) ? std::optional(PieceKind::terms)
                                                                        : std::nullopt;
  }

  bool belongs_in_sum(const Lexeme& token) const {
    constexpr std::array<std::string_view, 11> marks{"(", "[", ".", "+", "-", "*", "/", "//", "%", "@", "**"};
    return ends_value(token.type()) || std::ranges::count(marks, tokens_.spelling(token)) > 0;
  }

  // Those of the run that goes on from the separator `first`.
  std::vector<std::size_t> separators_from(std::size_t first, std::size_t end, PieceKind kind) const {
    std::vector<std::size_t> separators;
    for (std::size_t index = first; index < end; index = std::max<std::size_t>(index, list_[index].closer) + 1) {
      if (kind == PieceKind::terms && !belongs_in_sum(list_[index])) break;
      if (separated_by(index, kind == PieceKind::items) == kind) separators.push_back(index);
    }
    return separators;
  }

  void add_stand_in(const std::vector<std::size_t>& separators, PieceKind kind) {
    const std::uint32_t place = list_[separators.front()].end;
    auto& stand_in = add<StandIn>({NnpParser::NAME, place, place});
    stand_in.count = separators.size() - 1;
    const std::size_t shift = kind == PieceKind::terms ? 0 : 1;
    std::size_t begin = separators.front();
    for (const std::size_t end : separators) {
      if (end - begin < piece_length && end != separators.back()) continue;
      stand_in.pieces.push_back({kind, begin + shift, end + shift});
      begin = end;
    }
  }

  // The tokens between two brackets, or those of a whole piece.
  void add_level(std::size_t begin, std::size_t end, bool in_array) {
    std::array<std::size_t, 3> looked_up_to{};  // for each kind of run
    for (std::size_t index = begin; index < end;) {
      const Lexeme& token = list_[index];
      add(token);
      if (tokens_.is_mended && token.brace == Brace::block) {
        add<StandIn>({NnpParser::NAME, token.end, token.end}).block = {PieceKind::statements, index + 1, token.closer};
        index = token.closer;
        continue;
      }
      if (token.closer != 0) {
        add_level(index + 1, token.closer, token.type() == NnpParser::OPEN_BRACKET && !follows_value(index));
        index = token.closer;
        continue;
      }
      const auto kind = end - index > 2 * piece_length ? separated_by(index, in_array) : std::nullopt;
      if (!kind || index < looked_up_to[static_cast<std::size_t>(*kind)]) {
        ++index;
        continue;
      }
      const std::vector<std::size_t> separators = separators_from(index, end, *kind);
      looked_up_to[static_cast<std::size_t>(*kind)] = separators.back() + 1;
      // With only two, they may be the line ends around the one value of a branch.
      const bool is_long = separators.size() > 2 && separators.back() - index > 2 * piece_length;
      if (is_long) add_stand_in(separators, *kind);
      index = is_long ? separators.back() : index + 1;
    }
  }

  const Tokens& tokens_;
  const Lexemes& list_;
  std::vector<std::unique_ptr<Token>> written_;
};

}  // namespace

const StandIn* stand_in_of(const antlr4::ParserRuleContext* tree) {
  return tree->start == tree->stop ? dynamic_cast<const StandIn*>(tree->start) : nullptr;
}

std::vector<std::unique_ptr<Token>> tokens_of(const Tokens& tokens, const Piece& piece) {
  return PieceWriter(tokens).write(piece);
}

}  // namespace nnp::syntax
