#include "compiler/syntax/tokens.h"

#include <NnpLexer.h>
#include <utf8proc.h>

#include <deque>
#include <utility>

#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/unicode.h"
#include "compiler/syntax/brackets.h"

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

class Lexing {
 public:
  explicit Lexing(const Span& span) : span_(span), stream_(span), lexer_(&stream_) { lexer_.removeErrorListeners(); }

  // What no script may hold comes as STRAY.
  Lexeme next() {
    const std::unique_ptr<Token> token = lexer_.nextToken();
    Lexeme lexeme{static_cast<std::int32_t>(token->getType()), static_cast<std::uint32_t>(token->getStartIndex()),
                  static_cast<std::uint32_t>(token->getStopIndex() + 1)};
    if (token->getType() == Token::EOF) return lexeme;
    const std::string_view rest = std::string_view(span_.source->text).substr(0, span_.end).substr(lexeme.begin);
    const std::string_view spelling = rest.substr(0, lexeme.end - lexeme.begin);
    // A string without an end takes the rest of its line.
    if (lexeme.type() == Lexer::STRAY && spelling == "\"") {
      lexeme.end = lexeme.begin + std::min(rest.find('\n'), rest.size());
      stream_.seek(lexeme.end);
    }
    // Word processors put in curly quotes, long dashes and hard spaces, which must not pass for letters.
    if (lexeme.type() == Lexer::NAME && name_size(spelling) < spelling.size()) lexeme.kind = Lexer::STRAY;
    if (lexeme.type() == Lexer::DOT && previous_ == Lexer::NUMBER) lexeme.kind = Lexer::STRAY;
    previous_ = lexeme.type();
    return lexeme;
  }

 private:
  const Span& span_;
  ByteStream stream_;
  Lexer lexer_;
  Type previous_ = Lexer::NEWLINE;
};

bool is_one_of(Type type, std::initializer_list<Type> types) { return std::ranges::find(types, type) != types.end(); }
bool starts_statements(Type type) { return type >= Lexer::NETWORK && type <= Lexer::UNTIL; }
bool follows_values(Type type) { return type >= Lexer::BIAS && type <= Lexer::AT; }

bool changes_a_name(std::string_view spelling) {
  return spelling == "+=" || spelling == "-=" || spelling == "*=" || spelling == "/=";
}

class Filter {
 public:
  explicit Filter(Tokens& tokens) : tokens_(tokens), lexing_(tokens.whole) {}
  Filter(Tokens& tokens, const std::vector<Lexeme>& mended) : Filter(tokens) {
    ahead_.assign(mended.begin(), mended.end());
  }

  void run() {
    for (; type_at(0) != Token::EOF; ahead_.pop_front()) {
      if (tokens_.poll) tokens_.poll();
      Lexeme& token = ahead_.front();
      if (token.type() == Lexer::NEWLINE && !ends_statement()) continue;
      if (is_word(token.type()) && is_name()) token.kind = Lexer::NAME;
      track_choices(token.type());
      track_brackets(token);
      previous_ = token.type();
      tokens_.list.push_back(token);
    }
    if (!open_.empty()) throw unclosed_fault(last_opened(), tokens_.whole.end);
  }

 private:
  struct Bracket {
    Type type;
    std::size_t index;
    Brace brace;
    bool was_in_choice;
  };

  Span last_opened() const { return tokens_.place(tokens_.list[open_.back().index]); }

  // Of the token so far after the one at hand. It lexes only as far as is asked, so that a fault near the start of a
  // long text is found at once.
  Type type_at(std::size_t index) {
    if (tokens_.is_mended && ahead_.size() <= index) return Token::EOF;
    while (ahead_.size() <= index) {
      ahead_.push_back(lexing_.next());
      if (ahead_.back().type() == Lexer::STRAY) throw stray_fault(tokens_.place(ahead_.back()));
    }
    return ahead_[index].type();
  }

  bool in_block() const { return open_.empty() || open_.back().brace != Brace::record; }
  bool at_line_start() const { return is_one_of(previous_, {Lexer::NEWLINE, Lexer::SEMICOLON, Lexer::OPEN_BRACE}); }

  // Of several line ends in a row, the last one does.
  bool ends_statement() {
    if (!in_block() || previous_ == Lexer::NEWLINE) return false;
    // A statement that was left unfinished must not take the next one with it.
    if (wants_more(previous_))
      return tokens_.is_mended && (type_at(1) == Lexer::FOR || only_start_statement(type_at(1), type_at(2)));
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
    if (!in_block() || !at_line_start()) return false;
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

  // An `if` that starts no statement is followed by branches, or else is a clause and by no braces.
  void track_choices(Type type) {
    if (is_one_of(type, {Lexer::FN, Lexer::NEWLINE, Lexer::SEMICOLON})) in_choice_ = false;
    if (type == Lexer::IF && previous_ != Lexer::ELSE)
      in_choice_ = !at_line_start() || (!open_.empty() && open_.back().brace != Brace::block);
  }

  void track_brackets(Lexeme& token) {
    const Type type = token.type();
    if (opens(type)) {
      if (open_.size() == max_bracket_depth) {
        throw Error(text("brackets can be nested only {} deep", max_bracket_depth), tokens_.place(token));
      }
      // Where a value is due, a brace opens a record.
      if (type == Lexer::OPEN_BRACE && (ends_value(previous_) || previous_ == Lexer::ELSE))
        token.brace = in_choice_ ? Brace::branch : Brace::block;
      open_.push_back({type, tokens_.list.size(), token.brace, std::exchange(in_choice_, false)});
    }
    if (!closes(type)) return;
    if (open_.empty()) throw stray_fault(tokens_.place(token));
    if (type - Lexer::CLOSE_PARENTHESIS != open_.back().type - Lexer::OPEN_PARENTHESIS)
      throw unclosed_fault(last_opened(), token.begin);
    tokens_.list[open_.back().index].closer = tokens_.list.size();
    in_choice_ = open_.back().was_in_choice;
    open_.pop_back();
  }

  Tokens& tokens_;
  Lexing lexing_;
  std::deque<Lexeme> ahead_;
  Type previous_ = Lexer::NEWLINE;
  std::vector<Bracket> open_;
  bool in_choice_ = false;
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

std::optional<Tokens> read_mended_tokens(const Span& span, Poll poll) try {
  Tokens tokens{span, {}, poll, true};
  Filter(tokens, mend_brackets(lex(span, poll), span)).run();
  return tokens;
} catch (const Error&) {
  return std::nullopt;
}

Error stray_fault(const Span& stray) {
  const std::string_view spelling = text_of(stray);
  Span span = stray;
  span.begin += name_size(spelling);
  const auto [character, size] = first_character(text_of(span));
  span.end = span.begin + size;
  if (character >= 0x80) {
    return Error(text("`{}` (U+{:04X}) can only be in a string or a comment", text_of(span), character), span)
        .with_note("it may have been pasted in place of a plain quote, minus sign or space");
  }
  if (character == '"') {
    return Error("this string does not end on its line", span)
        .with_note("`{` starts a value to put into a string; write `{{` for the brace itself");
  }
  if (character == '.') return Error("a number needs a digit after its point, as in `1.0`", span);
  if (spelling.find_first_of(")]}") == 0) return Error(text("this `{}` closes nothing", spelling), span);
  static const std::map<int, std::string_view> advice{{'\'', "; strings are written in double quotes"},
                                                      {'^', "; a power is written `**`"},
                                                      {'&', "; write `and`"},
                                                      {'|', "; write `or`"},
                                                      {'!', "; write `not`"},
                                                      {'~', "; write `not`"},
                                                      {'\\', "; a line goes on after an operator or in brackets"}};
  if (std::iscntrl(character))
    return Error(text("a script cannot hold the control character {:#04x}", character), span);
  return Error(text("`{}` has no meaning here{}", spelling, advice.contains(character) ? advice.at(character) : ""),
               span);
}

Error unclosed_fault(const Span& bracket, std::uint32_t given_up_at) {
  Error error(text("this `{}` is never closed", text_of(bracket)), bracket);
  const Span other{bracket.source, given_up_at, given_up_at + 1};
  if (text_of(other).find_first_of(")]}") == 0)
    error.notes.push_back(text("a `{}` comes first, at {}", text_of(other), place_text(other)));
  return error;
}

std::vector<Lexeme> lex(const Span& span, Poll poll) {
  Lexing lexing(span);
  std::vector<Lexeme> lexemes;
  for (Lexeme lexeme; (lexeme = lexing.next()).type() != Token::EOF; lexemes.push_back(lexeme)) {
    if (poll) poll();
  }
  return lexemes;
}

bool is_word(Type type) { return type >= Lexer::LET && type <= Lexer::AT; }
bool opens(Type type) { return type >= Lexer::OPEN_PARENTHESIS && type <= Lexer::OPEN_BRACE; }
bool closes(Type type) { return type >= Lexer::CLOSE_PARENTHESIS && type <= Lexer::CLOSE_BRACE; }

// The grammar leaves operators unnamed, and ANTLR numbers such tokens first.
bool wants_more(Type type) {
  return type < Lexer::LET ||
         is_one_of(type, {Lexer::COMMA, Lexer::COLON, Lexer::ASSIGN, Lexer::AND, Lexer::OR, Lexer::IN, Lexer::ELSE});
}

bool only_start_statement(Type first, Type second) {
  if (first == Lexer::FN || starts_statements(first)) return is_one_of(second, {Lexer::NAME, Lexer::STRING});
  const bool is_reserved = is_one_of(first, {Lexer::LET, Lexer::WHILE, Lexer::BREAK, Lexer::CONTINUE, Lexer::RETURN}) ||
                           (first >= Lexer::MINIMIZE && first <= Lexer::RECORD);
  return is_reserved && !is_one_of(second, {Lexer::ASSIGN, Lexer::COLON});  // which would make it a label
}

std::size_t name_size(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size()) {
    const auto [character, size] = first_character(text.substr(end));
    const char category = character < 0 ? '?' : utf8proc_category_string(character)[0];
    if (character != '_' && category != 'L' && category != 'M' && category != 'N') break;
    end += size;
  }
  return end;
}

std::size_t indent_at(const Source& source, std::size_t offset) {
  const std::string_view before = std::string_view(source.text).substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return std::min(line.find_first_not_of(" \t"), line.size());
}

bool ends_value(Type type) {
  return closes(type) || is_one_of(type, {Lexer::NAME, Lexer::NUMBER, Lexer::STRING, Lexer::ROW, Lexer::UNKNOWN,
                                          Lexer::TRUE, Lexer::FALSE});
}

LineEnd line_end(std::string_view line) {
  const Span span{std::make_shared<Source>(Source{"", std::string(line)}), 0, static_cast<std::uint32_t>(line.size())};
  LineEnd end;
  for (const Lexeme& lexeme : lex(span)) {
    const Type type = lexeme.type();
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
