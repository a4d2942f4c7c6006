// Reads a text that has faults, one statement at a time.

#include <utility>

#include "compiler/diagnostics/errors.h"
#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/unicode.h"
#include "compiler/syntax/tree_reader.h"

namespace nnp::syntax {
namespace {

// The index of the separator after the statement, or else `end`.
std::size_t statement_end(const Lexemes& list, std::size_t index, std::size_t end) {
  while (index < end && list[index].type() != NnpParser::NEWLINE && list[index].type() != NnpParser::SEMICOLON)
    index = std::max<std::size_t>(index, list[index].closer) + 1;
  return index;
}

// A statement with a fault also takes the lines that are laid out as its body, whose braces it may lack.
std::size_t broken_end(const Tokens& tokens, std::size_t begin, std::size_t limit) {
  const Lexemes& list = tokens.list;
  const std::size_t indent = indent_at(*tokens.whole.source, list[begin].begin);
  std::size_t end = statement_end(list, begin, limit);
  while (end + 1 < limit) {
    const Lexeme& next = list[end + 1];
    const std::size_t next_indent = indent_at(*tokens.whole.source, next.begin);
    const bool is_brace = tokens.spelling(next) == "{" || tokens.spelling(next) == "}";
    // Its line has one error at most, so nothing is lost with the rest of that.
    if (list[end].type() == NnpParser::NEWLINE && next_indent <= indent && !is_brace) break;
    end = statement_end(list, end + 1, limit);
  }
  return end;
}

// What mending left in the statement, outside its blocks. A bad character may hide a bracket, so it comes first.
std::optional<Error> mended_fault(const Tokens& tokens, const Piece& piece) {
  std::optional<Error> of_brackets;
  for (std::size_t index = piece.begin; index < piece.end; ++index) {
    const Lexeme& token = tokens.list[index];
    const bool is_stray = token.type() == NnpParser::STRAY;
    if (is_stray && tokens.spelling(token).find_first_of(")]}") != 0) return stray_fault(tokens.place(token));
    if (is_stray && !of_brackets) of_brackets = stray_fault(tokens.place(token));
    if (token.closer == 0) continue;
    const Lexeme& partner = tokens.list[token.closer];
    if (partner.begin == partner.end) {
      // A string without an end has taken the partner, and is told of in its own place.
      std::size_t last = token.closer;
      while (tokens.list[last].begin == tokens.list[last].end || tokens.list[last].type() == NnpParser::NEWLINE) --last;
      if (tokens.list[last].type() == NnpParser::STRAY && tokens.spelling(tokens.list[last]).starts_with('"'))
        return stray_fault(tokens.place(tokens.list[last]));
      if (!of_brackets) of_brackets = unclosed_fault(tokens.place(token), partner.begin);
    }
    if (token.brace == Brace::block) index = token.closer;
  }
  return of_brackets;
}

Word word_at(const Tokens& tokens, std::size_t index) {
  return {Symbol(tokens.spelling(tokens.list[index])), tokens.place(tokens.list[index])};
}

// The names that start the items of a list, up to a colon.
std::vector<Word> listed_names(const Tokens& tokens, std::size_t begin, std::size_t end) {
  const Lexemes& list = tokens.list;
  std::vector<Word> names;
  for (std::size_t index = begin; index < end && list[index].type() != NnpParser::COLON;
       index = std::max<std::size_t>(index, list[index].closer) + 1) {
    if (list[index].type() == NnpParser::NAME && (index == begin || list[index - 1].type() == NnpParser::COMMA))
      names.push_back(word_at(tokens, index));
  }
  return names;
}

// The names that follow a `let` or a `for`.
Pattern leading_names(const Tokens& tokens, const Piece& piece) {
  Pattern pattern;
  for (std::size_t index = piece.begin + 1; index < piece.end; ++index) {
    const std::size_t type = tokens.list[index].type();
    if (type == NnpParser::NAME) pattern.parts.push_back({word_at(tokens, index)});
    const bool may_go_on = type == NnpParser::COMMA || type == NnpParser::OPEN_PARENTHESIS;
    if (!may_go_on && (index + 1 == piece.end || tokens.list[index + 1].type() != NnpParser::COMMA)) break;
  }
  if (pattern.parts.size() == 1) return {pattern.parts.front().word};
  return pattern;
}

}  // namespace

Parsed TreeReader::recover() {
  recovered_.statements = recover_block({.end = tokens_.list.size()});
  std::vector<Error>& errors = recovered_.errors;
  sort_by_place(errors);
  const auto share_line = [&](const Error& first, const Error& second) {
    return text_of({whole_.source, first.span.begin, second.span.begin}).find('\n') == std::string_view::npos;
  };
  errors.erase(std::unique(errors.begin(), errors.end(), share_line), errors.end());
  return std::move(recovered_);
}

Block TreeReader::recover_block(const Piece& piece) {
  Block statements;
  for (std::size_t begin = piece.begin, end = 0; begin < piece.end; begin = end + 1) {
    if (recovered_.errors.size() >= max_errors) {
      recovered_.lacks_names = true;
      break;
    }
    end = statement_end(tokens_.list, begin, piece.end);
    if (end == begin) continue;
    std::optional<Error> fault = try_statement({.begin = begin, .end = end}, statements);
    if (!fault) continue;
    recovered_.errors.push_back(std::move(*fault));
    end = broken_end(tokens_, begin, piece.end);
    statements.push_back(stub({.begin = begin, .end = end}));
  }
  return statements;
}

std::optional<Error> TreeReader::try_statement(const Piece& piece, Block& statements) {
  if (std::optional<Error> fault = mended_fault(tokens_, piece)) return fault;
  const Surroundings around = around_;
  const std::size_t depth = depth_;
  const bool has_separator = piece.end < tokens_.list.size() && !closes(tokens_.list[piece.end].type());
  try {
    parse(tokens_, {.begin = piece.begin, .end = piece.end + (has_separator ? 1 : 0)},
          [&](P& parser) { std::ranges::move(block(parser.script()->statements()), std::back_inserter(statements)); });
    return std::nullopt;
  } catch (const Error& error) {
    around_ = around;
    depth_ = depth;
    return error;
  }
}

// It declares what its first words say, and keeps its body, so that the names there are checked and an editor knows
// them.
Statement TreeReader::stub(const Piece& piece) {
  const Lexemes& list = tokens_.list;
  const auto type_at = [&](std::size_t offset) {
    return piece.begin + offset < piece.end ? list[piece.begin + offset].type() : P::NEWLINE;
  };
  const std::size_t first = type_at(0);
  const Span place{whole_.source, list[piece.begin].begin,
                   piece.end < list.size() ? list[piece.end].begin : whole_.end};
  if ((first == P::FN || first == P::NETWORK || first == P::SCHEDULE) && type_at(1) == P::NAME) {
    using enum Definition::Kind;
    const auto node = std::make_shared<Definition>();
    node->kind = first == P::FN ? function : first == P::NETWORK ? network : schedule;
    node->word = word_at(tokens_, piece.begin + 1);
    if (type_at(2) == P::OPEN_PARENTHESIS) {
      for (Word& name : listed_names(tokens_, piece.begin + 3, list[piece.begin + 2].closer))
        node->parameters.push_back({std::move(name)});
    }
    node->body = stub_body(piece, {node->kind, false, false});
    return {place, Define{node}};
  }
  const Pattern names = leading_names(tokens_, piece);
  const bool has_names = !names.parts.empty() || !names.word.name.empty();
  if (first == P::FOR || first == P::WHILE || first == P::IF) {
    Block body = stub_body(piece, {around_.definition, false, around_.in_loop || first != P::IF});
    if (first == P::FOR && has_names) return {place, For{names, {place}, std::move(body)}};
    return {place, While{{place}, std::move(body)}};
  }
  doubt_names(piece.begin, piece.end);
  if ((first == P::LET || first == P::PARAM) && has_names) return {place, Let{names, {place}, first == P::PARAM}};
  if (first >= P::UNITS && first <= P::HIDDEN_ROLE) {
    Units node{word_at(tokens_, piece.begin)};
    for (Word& name : listed_names(tokens_, piece.begin + 1, piece.end)) node.groups.push_back({std::move(name)});
    return {place, std::move(node)};
  }
  if (tokens_.spelling(list[piece.begin]) == "use" || (first == P::NAME && type_at(1) == P::STRING && around_.at_top &&
                                                       tokens_.spelling(list[piece.begin + 1]).ends_with(".nnp\"")))
    recovered_.lacks_names = true;
  return {place, Evaluate{{place}}};
}

// The statements of all its blocks, but for those of a function that is written in place.
Block TreeReader::stub_body(const Piece& piece, const Surroundings& inside) {
  const Lexemes& list = tokens_.list;
  const Surroundings outer = std::exchange(around_, inside);
  Block body;
  std::size_t doubted = piece.begin;
  for (std::size_t index = piece.begin + 1; index < piece.end; ++index) {
    if (list[index - 1].type() == P::FN && list[index].type() == P::OPEN_PARENTHESIS) {
      index = list[index].closer;
      if (index + 1 < piece.end && list[index + 1].brace == Brace::block) index = list[index + 1].closer;
    }
    if (list[index].type() == P::NEWLINE || list[index].type() == P::SEMICOLON) break;
    if (list[index].brace == Brace::branch) index = list[index].closer;
    if (list[index].brace != Brace::block) continue;
    doubt_names(doubted, index);
    std::ranges::move(recover_block({.begin = index + 1, .end = list[index].closer}), std::back_inserter(body));
    doubted = index = list[index].closer;
  }
  doubt_names(doubted, piece.end);
  around_ = outer;
  return body;
}

void TreeReader::doubt_names(std::size_t begin, std::size_t end) {
  const Lexemes& list = tokens_.list;
  for (std::size_t index = begin; index < end; ++index) {
    const std::size_t before = index > begin ? list[index - 1].type() : P::NEWLINE;
    // `f(x) = ...` and `def f(x)` are attempts at a definition, and any other name before a bracket is called.
    const bool is_called = index + 1 < end && list[index + 1].type() == P::OPEN_PARENTHESIS &&
                           (before == P::ASSIGN || before == P::COMMA || opens(before));
    if (list[index].type() != P::STRAY && (list[index].type() != P::NAME || is_called)) continue;
    for (std::string_view rest = tokens_.spelling(list[index]); !rest.empty();) {
      const std::size_t size = name_size(rest);
      if (size > 0) recovered_.doubtful_names.emplace(rest.substr(0, size));
      rest.remove_prefix(size > 0 ? size : first_character(rest).size);
    }
  }
}

}  // namespace nnp::syntax
