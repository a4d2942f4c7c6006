#include "compiler/syntax/parse.h"

#include "compiler/diagnostics/errors.h"
#include "compiler/diagnostics/render.h"
#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "compiler/syntax/tree_reader.h"

namespace nnp::syntax {
namespace {

using antlr4::Token;
using P = NnpParser;

constexpr std::size_t max_source_bytes = 16 << 20;
// A longer text was made by a program, and its first fault should be told at once.
constexpr std::size_t max_recovered_bytes = 1 << 20;
constexpr std::size_t max_rule_depth = 1500;

// The parser recurses on each prefix operator and each power, which no bracket announces.
class DepthLimit : public antlr4::tree::ParseTreeListener {
 public:
  DepthLimit(const Span& span, Poll poll) : span_(span), poll_(poll) {}

  void enterEveryRule(antlr4::ParserRuleContext* rule) override {
    if (poll_) poll_();
    if (++depth_ > max_rule_depth) throw Error("this is nested too deep to read", span_of(*rule->start, span_));
  }
  void exitEveryRule(antlr4::ParserRuleContext*) override { --depth_; }
  void visitTerminal(antlr4::tree::TerminalNode*) override {}
  void visitErrorNode(antlr4::tree::ErrorNode*) override {}

 private:
  const Span& span_;
  Poll poll_;
  std::size_t depth_ = 0;
};

// Stops at the first fault, and says it in the user's terms.
class FirstFault : public antlr4::DefaultErrorStrategy {
 public:
  explicit FirstFault(const Span& span) : span_(span) {}

  void sync(antlr4::Parser*) override {}
  Token* recoverInline(antlr4::Parser* parser) override {
    refuse(*parser, *parser->getCurrentToken(), parser->getExpectedTokens());
  }
  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& fault) override {
    // A choice that fails some tokens in knows only what it could have started with.
    const bool at_start = fault.getOffendingToken() == parser->getCurrentToken();
    refuse(*parser, *fault.getOffendingToken(), at_start ? fault.getExpectedTokens() : antlr4::misc::IntervalSet());
  }

 private:
  // A block's last statement may be parsed by itself, and its text then ends at the brace.
  bool ends_block(const Token& token) const {
    const std::size_t place = token.getStartIndex();
    return token.getType() == Token::EOF && place < span_.end && span_.source->text[place] == '}';
  }

  bool ends_line(const Token& token) const {
    return token.getType() == P::NEWLINE || (token.getType() == Token::EOF && !ends_block(token));
  }

  std::string found_text(const Token& token) const {
    if (ends_block(token)) return "`}`";
    if (ends_line(token)) return token.getStartIndex() < span_.end ? "the end of the line" : "the end of the text";
    if (token.getType() == P::STRING) return "a string";
    return token.getType() == P::ROW ? "`[`" : text("`{}`", text_of(span_of(token, span_)));
  }

  static std::string expected_text(antlr4::Parser& parser, const antlr4::misc::IntervalSet& expected) {
    const auto has = [&](std::size_t type) { return expected.contains(type); };
    if (has(P::NUMBER)) return "a value";
    if (has(P::NAME)) return "a name";
    if (has(P::STRING)) return "a string";
    const bool in_block = parser.getContext()->getRuleIndex() == P::RuleBlock && has(P::CLOSE_BRACE);
    if (in_block || has(Token::EOF) || has(P::NEWLINE)) return "the end of the statement";
    std::vector<std::string> spellings;
    for (const ssize_t type : expected.toList()) {
      const std::string_view quoted = parser.getVocabulary().getLiteralName(type);
      spellings.emplace_back(quoted.substr(1, quoted.size() - 2));
    }
    return spellings.size() <= 3 ? quoted_list(spellings, "or") : "";
  }

  // `minimise x` and `lett x = 1` fail only at their second word.
  static std::optional<std::string> misspelt_keyword(antlr4::TokenStream& tokens, std::size_t fault) {
    std::size_t first = fault;
    const auto ends = [](std::size_t type) {
      return type == P::NEWLINE || type == P::SEMICOLON || type == P::OPEN_BRACE;
    };
    while (first > 0 && !ends(tokens.get(first - 1)->getType())) --first;
    if (first + 1 != fault || tokens.get(first)->getType() != P::NAME) return std::nullopt;
    const std::string word = tokens.get(first)->getText();
    if (word == "def" || word == "function" || word == "func") return "fn";
    if (word == "var" || word == "const") return "let";
    if (word == "import" || word == "include") return "use";
    if (word == "elif") return "else if";
    if (word == "from") return "use";
    if (word == "print" || word == "assert") return word + "(...)";
    const std::vector<std::string> keywords{"let",     "param",   "network", "schedule", "return",   "input",
                                            "output",  "visible", "hidden",  "units",    "minimize", "maximize",
                                            "require", "prefer",  "update",  "repeat",   "until",    "record"};
    return nearest_name(word, keywords);
  }

  // Most of these are for habits from Python.
  std::optional<std::string> advice(antlr4::TokenStream& tokens, const Token& token, std::string_view wanted) const {
    const std::size_t type = token.getType();
    const std::size_t index = token.getTokenIndex();
    const std::string before = index > 0 ? tokens.get(index - 1)->getText() : "";
    if (wanted == "`{`" && ends_line(token)) {
      return "a block opens on its statement's line, and a `for` or `if` clause stays on that line too";
    }
    if (type == P::COLON && (wanted == "`{`" || before == "else")) return "a block goes in braces: `if c { ... }`";
    if (type == P::COMMA && (wanted == "`in`" || wanted == "`=`")) return "several names go in brackets: `(i, x)`";
    if (type == P::STRING && before == "f") return "every string takes values, without an `f`: \"T = {t}\"";
    if (type == P::NUMBER && index > 0 && tokens.get(index - 1)->getType() == P::NUMBER) return "commas part numbers";
    if (type == P::NOT) return "`not` comes before a condition: `not x in xs`";
    if (type == P::ELLIPSIS) return "`:` stands for the whole of one axis";
    if (before == "lambda") return "a function is written `fn(x) = x + 1`";
    if (token.getText() == "elif") return "write `else if`";
    if (token.getText() == "is") return "`==` compares two values, and `known(x)` tests for `?`";
    if (type == P::ASSIGN)
      return before == "//" || before == "%" || before == "**" ? text("write `x = x {} y`", before)
                                                               : "`==` compares two values";
    if (type == P::ELSE) return "to choose between two values, write `if c { a } else { b }`";
    if (type == P::COLON) return "a declaration of units starts with their role, as in `units s[3] : spin`";
    if (token.getText() == "//") return "a comment starts with `#`";
    if (type >= P::LET && type <= P::RECORD) return text("`{}` is a reserved word", token.getText());
    return std::nullopt;
  }

  [[noreturn]] void refuse(antlr4::Parser& parser, const Token& token,
                           const antlr4::misc::IntervalSet& expected) const {
    antlr4::TokenStream& tokens = *parser.getTokenStream();
    Span place = span_of(token, span_);
    if (token.getTokenIndex() > 0) {
      const Span before = span_of(*tokens.get(token.getTokenIndex() - 1), span_);
      if (const auto keyword = misspelt_keyword(tokens, token.getTokenIndex())) {
        throw Error(text("no statement starts with `{}` in this way; did you mean `{}`?", text_of(before), *keyword),
                    before);
      }
      if (ends_line(token)) place.begin = place.end = before.end;
    }
    const std::string wanted = expected_text(parser, expected);
    Error error(wanted.empty() ? text("did not expect {} here", found_text(token))
                               : text("expected {}, but found {}", wanted, found_text(token)),
                place);
    if (const auto note = advice(tokens, token, wanted)) error.notes.push_back(*note);
    throw std::move(error);
  }

  const Span& span_;
};

[[noreturn]] void refuse_encoding(const std::shared_ptr<const Source>& source) {
  std::uint32_t index = 0;
  while (index + 1 < source->text.size()) {
    const Character character = first_character(std::string_view(source->text).substr(index));
    if (character.code < 0) break;
    index += character.size;
  }
  throw Error("this is not UTF-8 text; save the script as UTF-8", {source, index, index + 1});
}

}  // namespace

// The grammar needs no more than SLL prediction, which is much the quicker while ANTLR's tables are cold.
void parse(Tokens& tokens, const Piece& piece, const std::function<void(NnpParser&)>& read) {
  antlr4::ListTokenSource source(tokens_of(tokens, piece));
  antlr4::CommonTokenStream stream(&source);
  DepthLimit limit(tokens.whole, tokens.poll);
  P parser(&stream);
  parser.removeErrorListeners();
  parser.addParseListener(&limit);
  parser.setErrorHandler(std::make_shared<FirstFault>(tokens.whole));
  parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
  read(parser);
  if (!tokens.is_mended) tokens.list.release(piece.begin, piece.end);
}

Span make_source(std::string name, std::string contents, std::size_t first_line) {
  if (contents.size() > max_source_bytes) {
    fail("`{}` is larger than {} MB, the limit for a script; keep data in a file and `load` it", name,
         max_source_bytes >> 20);
  }
  if (contents.starts_with("\uFEFF")) contents.erase(0, std::string_view("\uFEFF").size());
  // A carriage return by itself ends a line too, or a first comment would swallow the whole script.
  for (std::size_t index = 0; index < contents.size(); ++index) {
    if (contents[index] == '\r' && contents[index + 1] != '\n') contents[index] = '\n';
  }
  // Text from files is composed too, so a name matches however each editor wrote its accents.
  std::optional<std::string> normal = composed(contents);
  if (!normal) refuse_encoding(std::make_shared<Source>(Source{std::move(name), std::move(contents), first_line}));
  const auto size = static_cast<std::uint32_t>(normal->size());
  return {std::make_shared<Source>(Source{std::move(name), std::move(*normal), first_line}), 0, size};
}

// A text without faults is read in one go, which takes less time and memory than going statement by statement.
Parsed parse_script(const Span& span, Mode mode, Poll poll) try {
  Tokens tokens = read_tokens(span, poll);
  Parsed parsed;
  parse(tokens, {.end = tokens.list.size()},
        [&](P& parser) { parsed.statements = TreeReader(tokens, mode).block(parser.script()->statements()); });
  return parsed;
} catch (const Error& first) {
  std::optional<Tokens> tokens =
      span.end - span.begin <= max_recovered_bytes ? read_mended_tokens(span, poll) : std::nullopt;
  Parsed parsed = tokens ? TreeReader(*tokens, mode).recover() : Parsed{};
  // The limits on nesting count the blocks around a statement too.
  if (parsed.errors.empty()) return {.errors = {first}, .lacks_names = true};
  return parsed;
}

Block parse_statements(const Span& span, Mode mode, Poll poll) {
  Parsed parsed = parse_script(span, mode, poll);
  throw_all(std::move(parsed.errors));
  return std::move(parsed.statements);
}

Expression parse_expression(const Span& span) {
  Tokens tokens = read_tokens(span);
  Expression value;
  parse(tokens, {.end = tokens.list.size()},
        [&](P& parser) { value = TreeReader(tokens, Mode::script).expression(parser.loneValue()->value()); });
  return value;
}

std::string comment_above(const Span& span) {
  std::string_view before = std::string_view(span.source->text).substr(0, span.begin);
  before = before.substr(0, before.rfind('\n') + 1);
  std::string comment;
  while (!before.empty()) {
    before.remove_suffix(1);
    std::string_view line = before.substr(before.rfind('\n') + 1);
    before.remove_suffix(line.size());
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!line.starts_with('#')) break;
    line.remove_prefix(line.starts_with("# ") ? 2 : 1);
    if (line.ends_with('\r')) line.remove_suffix(1);
    comment = comment.empty() ? std::string(line) : text("{}\n{}", line, comment);
  }
  return comment;
}

}  // namespace nnp::syntax
