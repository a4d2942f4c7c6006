#include "compiler/syntax/tokens.h"

#include <NnpLexer.h>
#include <utf8proc.h>

#include <deque>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/unicode.h"

namespace nnp::syntax {
namespace {

using antlr4::Token;
using Lexer = NnpLexer;
using Type = std::size_t;

constexpr std::size_t max_bracket_depth = 200;

// ANTLR's own stream copies the text at four bytes a character. Over the bytes themselves, a token's
// indices are a span's, and the lexer needs no more: all that is not ASCII is a letter to it.
class ByteStream : public antlr4::CharStream {
 public:
  explicit ByteStream(const Span& span) : bytes_(span.source->text.data(), span.end), index_(span.begin) {}

  void consume() override { ++index_; }
  std::size_t LA(ssize_t ahead) override {
    const std::size_t place = index_ + (ahead > 0 ? ahead - 1 : ahead);
    return place < bytes_.size() ? static_cast<unsigned char>(bytes_[place]) : Token::EOF;
  }
  ssize_t mark() override { return -1; }
  void release(ssize_t) override {}
  std::size_t index() override { return index_; }
  void seek(std::size_t index) override { index_ = index; }
  std::size_t size() override { return bytes_.size(); }
  std::string getSourceName() const override { return {}; }
  std::string getText(const antlr4::misc::Interval& range) override {
    return std::string(bytes_.substr(range.a, range.length()));
  }
  std::string toString() const override { return std::string(bytes_); }

 private:
  std::string_view bytes_;
  std::size_t index_;
};

struct Lexing {
  explicit Lexing(const Span& span) : stream(span), lexer(&stream) { lexer.removeErrorListeners(); }

  ByteStream stream;
  Lexer lexer;
};

bool is_one_of(Type type, std::initializer_list<Type> types) { return std::ranges::find(types, type) != types.end(); }
bool is_word(Type type) { return type >= Lexer::LET && type <= Lexer::AT; }
bool starts_statements(Type type) { return type >= Lexer::NETWORK && type <= Lexer::UNTIL; }
bool follows_values(Type type) { return type >= Lexer::BIAS && type <= Lexer::AT; }
bool opens(Type type) { return type >= Lexer::OPEN_PARENTHESIS && type <= Lexer::OPEN_BRACE; }
bool closes(Type type) { return type >= Lexer::CLOSE_PARENTHESIS && type <= Lexer::CLOSE_BRACE; }

// The grammar leaves operators unnamed, and ANTLR numbers such tokens first.
bool wants_more(Type type) {
  return type < Lexer::LET ||
         is_one_of(type, {Lexer::COMMA, Lexer::COLON, Lexer::ASSIGN, Lexer::AND, Lexer::OR, Lexer::IN, Lexer::ELSE});
}

bool changes_a_name(std::string_view spelling) {
  return spelling == "+=" || spelling == "-=" || spelling == "*=" || spelling == "/=";
}

[[noreturn]] void refuse_stray(const Span& span) {
  const char stray = text_of(span).front();
  if (stray == '"') {
    throw Error("this string does not end on its line", span)
        .with_note("`{` starts a value to put into a string; write `{{` for the brace itself");
  }
  static const std::map<char, std::string_view> advice{{'\'', "; strings are written in double quotes"},
                                                       {'^', "; a power is written `**`"},
                                                       {'&', "; write `and`"},
                                                       {'|', "; write `or`"},
                                                       {'!', "; write `not`"},
                                                       {'~', "; write `not`"},
                                                       {'\\', "; a line goes on after an operator or in brackets"}};
  if (std::iscntrl(stray)) throw Error(text("a script cannot hold the control character {:#04x}", int{stray}), span);
  throw Error(text("`{}` has no meaning here{}", stray, advice.contains(stray) ? advice.at(stray) : ""), span);
}

// Word processors put in curly quotes, long dashes and hard spaces, which must not pass for letters.
void check_letters(Span span) {
  while (span.begin < span.end) {
    const auto [character, size] = first_character(text_of(span));
    const char category = utf8proc_category_string(character)[0];
    if (character != '_' && category != 'L' && category != 'M' && category != 'N') {
      span.end = span.begin + size;
      throw Error(text("`{}` (U+{:04X}) can only be in a string or a comment", text_of(span), character), span)
          .with_note("it may have been pasted in place of a plain quote, minus sign or space");
    }
    span.begin += size;
  }
}

class Filter {
 public:
  explicit Filter(Tokens& tokens) : tokens_(tokens), lexing_(tokens.whole) {}

  void run() {
    for (; type_at(0) != Token::EOF; ahead_.pop_front()) {
      if (tokens_.poll) tokens_.poll();
      Lexeme& token = ahead_.front();
      if (token.type() == Lexer::NAME) check_letters(place_of(token));
      if (token.type() == Lexer::DOT && previous_ == Lexer::NUMBER) {
        throw Error("a number needs a digit after its point, as in `1.0`", place_of(token));
      }
      if (token.type() == Lexer::NEWLINE && !ends_statement()) continue;
      if (is_word(token.type()) && is_name()) token.kind = Lexer::NAME;
      track_brackets(token);
      previous_ = token.type();
      tokens_.list.push_back(token);
    }
    if (!open_.empty()) throw never_closed();
  }

 private:
  struct Bracket {
    Type type;
    std::size_t index;
    bool is_block;
  };

  Span place_of(const Lexeme& token) const { return {tokens_.whole.source, token.begin, token.end}; }

  Error never_closed() const {
    const Span bracket = place_of(tokens_.list[open_.back().index]);
    return Error(text("this `{}` is never closed", text_of(bracket)), bracket);
  }

  // Of the token so far after the one at hand. It lexes only as far as is asked, so that a fault near the start of a
  // long text is found at once.
  Type type_at(std::size_t index) {
    while (ahead_.size() <= index) {
      const std::unique_ptr<Token> token = lexing_.lexer.nextToken();
      const Span place = span_of(*token, tokens_.whole);
      if (token->getType() == Lexer::STRAY) refuse_stray(place);
      ahead_.push_back({static_cast<std::int32_t>(token->getType()), place.begin, place.end});
    }
    return ahead_[index].type();
  }

  bool in_block() const { return open_.empty() || open_.back().is_block; }

  // Of several line ends in a row, the last one does.
  bool ends_statement() {
    if (!in_block() || wants_more(previous_) || previous_ == Lexer::NEWLINE) return false;
    return !is_one_of(type_at(1), {Lexer::NEWLINE, Lexer::ELSE});
  }

  bool is_name() {
    const Type type = type_at(0);
    const Type next = type_at(1);
    const bool is_label = !in_block() && (opens(previous_) || previous_ == Lexer::COMMA) &&
                          next == (open_.back().type == Lexer::OPEN_BRACE ? Lexer::COLON : Lexer::ASSIGN);
    if (is_label || previous_ == Lexer::DOT) return true;
    if (follows_values(type)) return !ends_value(previous_);
    return starts_statements(type) && !begins_its_statement(type, next);
  }

  // No expression has two names in a row, so `hidden h` is a declaration and `hidden = 3` is not.
  bool begins_its_statement(Type type, Type next) {
    if (!in_block() || !is_one_of(previous_, {Lexer::NEWLINE, Lexer::SEMICOLON, Lexer::OPEN_BRACE})) return false;
    if (is_one_of(next, {Lexer::NAME, Lexer::NUMBER, Lexer::STRING})) return true;
    if (next >= Lexer::MINIMIZE && next <= Lexer::AT) return true;
    if (type == Lexer::REPEAT) return comes_before_assignment(Lexer::OPEN_BRACE);
    return type == Lexer::UPDATE && opens(next) && comes_before_assignment(Lexer::BY);
  }

  // Looks along this statement, outside brackets and up to its clauses.
  bool comes_before_assignment(Type wanted) {
    int depth = 0;
    for (std::size_t index = 0; type_at(index) != Token::EOF && depth >= 0; ++index) {
      const Type type = type_at(index);
      if (depth == 0 && type == wanted) return true;
      if (depth == 0 && is_one_of(type, {Lexer::NEWLINE, Lexer::SEMICOLON, Lexer::ASSIGN, Lexer::FOR, Lexer::IF}))
        break;
      if (depth == 0 && changes_a_name(tokens_.spelling(ahead_[index]))) break;
      depth += opens(type) ? 1 : closes(type) ? -1 : 0;
    }
    return false;
  }

  void track_brackets(const Lexeme& token) {
    const Type type = token.type();
    if (!opens(type) && !closes(type)) return;
    const Span span = place_of(token);
    if (opens(type)) {
      if (open_.size() == max_bracket_depth) {
        throw Error(text("brackets can be nested only {} deep", max_bracket_depth), span);
      }
      // Where a value is due, a brace opens a record.
      open_.push_back({type, tokens_.list.size(),
                       type == Lexer::OPEN_BRACE && (ends_value(previous_) || previous_ == Lexer::ELSE)});
      return;
    }
    if (open_.empty()) throw Error(text("this `{}` closes nothing", text_of(span)), span);
    if (type - Lexer::CLOSE_PARENTHESIS != open_.back().type - Lexer::OPEN_PARENTHESIS) {
      throw never_closed().with_note(text("a `{}` comes first, at {}", text_of(span), place_text(span)));
    }
    tokens_.list[open_.back().index].closer = tokens_.list.size();
    open_.pop_back();
  }

  Tokens& tokens_;
  Lexing lexing_;
  std::deque<Lexeme> ahead_;
  Type previous_ = Lexer::NEWLINE;
  std::vector<Bracket> open_;
};

}  // namespace

void Lexemes::push_back(const Lexeme& lexeme) {
  if (size_++ % block_size == 0) blocks_.emplace_back();
  blocks_.back().push_back(lexeme);
}

void Lexemes::release(std::size_t begin, std::size_t end) {
  for (std::size_t block = begin / block_size + 1; (block + 1) * block_size < end; ++block)
    blocks_[block] = std::vector<Lexeme>();
}

std::string_view Tokens::spelling(const Lexeme& lexeme) const {
  return std::string_view(whole.source->text).substr(lexeme.begin, lexeme.end - lexeme.begin);
}

Tokens read_tokens(const Span& span, Poll poll) {
  Tokens tokens{span, {}, poll};
  Filter(tokens).run();
  return tokens;
}

bool ends_value(Type type) {
  return closes(type) || is_one_of(type, {Lexer::NAME, Lexer::NUMBER, Lexer::STRING, Lexer::ROW, Lexer::UNKNOWN,
                                          Lexer::TRUE, Lexer::FALSE});
}

LineEnd line_end(std::string_view line) {
  const Span span{std::make_shared<Source>(Source{"", std::string(line)}), 0, static_cast<std::uint32_t>(line.size())};
  Lexing lexing(span);
  LineEnd end;
  for (Type type = 0; (type = lexing.lexer.nextToken()->getType()) != Token::EOF;) {
    end.opened += opens(type) ? 1 : closes(type) ? -1 : 0;
    if (type != Lexer::NEWLINE) end.wants_more = wants_more(type);
  }
  return end;
}

Span span_of(const Token& token, const Span& within) {
  return {within.source, static_cast<std::uint32_t>(token.getStartIndex()),
          static_cast<std::uint32_t>(token.getStopIndex() + 1)};
}

}  // namespace nnp::syntax
