#include "compiler/syntax/cursor.h"

#include <NnpLexer.h>

#include "compiler/diagnostics/render.h"
#include "compiler/syntax/tokens.h"

namespace nnp::syntax {
namespace {

using Wants = Cursor::Wants;

// The value between the braces of a string that the offset is in. The string and the value may lack their ends.
std::optional<Span> hole_around(const Span& string, std::uint32_t offset) {
  const std::string& source = string.source->text;
  for (std::uint32_t index = string.begin + 1; index < offset; ++index) {
    if (source[index] == '\\' || (source[index] == '{' && source[index + 1] == '{')) {
      ++index;
    } else if (source[index] == '{') {
      const std::uint32_t begin = index + 1;
      index = std::min<std::size_t>(source.find('}', index), string.end);
      if (offset <= index) return Span{string.source, begin, index};
    }
  }
  return std::nullopt;
}

// The index of the first token of each item between a bracket and its partner.
std::vector<std::size_t> item_starts(const Lexemes& list, std::size_t bracket) {
  std::vector<std::size_t> starts{bracket + 1};
  for (std::size_t index = bracket + 1; index < list[bracket].closer;
       index = std::max<std::size_t>(index, list[index].closer) + 1) {
    if (list[index].type() == NnpLexer::COMMA) starts.push_back(index + 1);
  }
  return starts;
}

// Of a name that is directly in the bracket, if any.
bool names_field(const Lexemes& list, std::size_t index, const Lexeme* bracket) {
  const std::size_t before = index > 0 ? list[index - 1].type() : NnpLexer::NEWLINE;
  const bool in_record = bracket && bracket->type() == NnpLexer::OPEN_BRACE && bracket->brace == Brace::record;
  return before == NnpLexer::DOT || before == NnpLexer::RECORD ||
         (in_record && (before == NnpLexer::COMMA || before == NnpLexer::OPEN_BRACE));
}

class CursorReader {
 public:
  CursorReader(const Tokens& tokens, std::uint32_t offset) : tokens_(tokens), list_(tokens.list), offset_(offset) {
    for (; at_ < list_.size() && (list_[at_].end < offset || is_passed(list_[at_])); ++at_) {
      const std::size_t type = list_[at_].type();
      if (opens(type)) open_.push_back({at_, statement_});
      if (type == L::NEWLINE || type == L::SEMICOLON || opens(type)) statement_ = at_ + 1;
      if (!closes(type)) continue;
      statement_ = open_.back().statement;
      open_.pop_back();
    }
  }

  Cursor read() const {
    Cursor cursor{Wants::nothing, {tokens_.whole.source, offset_, offset_}, false, call()};
    const bool is_touched = at_ < list_.size() && list_[at_].begin <= offset_;
    const std::string_view gap = text_of({tokens_.whole.source, at_ > 0 ? list_[at_ - 1].end : tokens_.whole.begin,
                                          is_touched ? list_[at_].begin : offset_});
    const bool is_inside = is_touched && list_[at_].begin < offset_;
    if (is_inside && tokens_.spelling(list_[at_]).starts_with('"')) return in_string(std::move(cursor));
    if (is_touched && is_name(list_[at_])) {
      cursor.word = tokens_.place(list_[at_]);
      cursor.is_name =
          type_at(at_) == L::NAME && !names_field(list_, at_, open_.empty() ? nullptr : &list_[open_.back().bracket]);
    } else if (is_inside || gap.substr(gap.rfind('\n') + 1).find('#') != std::string_view::npos) {
      return cursor;
    }
    // Of several line ends only the last is a token, so a blank line seems to be in the statement above.
    const bool is_below = gap.find('\n') != std::string_view::npos && !wants_more(type_before());
    cursor.wants = is_below ? Wants::value : wanted(cursor.word.begin < cursor.word.end);
    return cursor;
  }

 private:
  using L = NnpLexer;

  struct Open {
    std::size_t bracket;
    std::size_t statement;  // around it
  };

  static bool is_name(const Lexeme& token) { return token.type() == L::NAME || is_word(token.type()); }

  // A place at the end of a name, a number or an unfinished string is still in it.
  bool is_passed(const Lexeme& token) const {
    const bool goes_on = is_name(token) || token.type() == L::NUMBER || token.type() == L::STRAY;
    return token.end == offset_ && token.begin < token.end && !goes_on;
  }

  std::size_t type_at(std::size_t index) const { return index < list_.size() ? list_[index].type() : L::NEWLINE; }
  std::size_t type_before() const { return at_ > 0 ? type_at(at_ - 1) : L::NEWLINE; }

  Cursor in_string(Cursor cursor) const {
    const Span string = tokens_.place(list_[at_]);
    if (at_ > 0 && tokens_.spelling(list_[at_ - 1]) == "use") {
      return {Wants::path, {string.source, string.begin + 1, type_at(at_) == L::STRING ? string.end - 1 : offset_}};
    }
    const std::optional<Span> hole = hole_around(string, offset_);
    if (!hole) return cursor;
    Cursor inner = cursor_at(*hole, offset_);
    if (!inner.call && cursor.call) {
      inner.call = std::move(cursor.call);
      inner.call->starts_argument = false;
    }
    return inner;
  }

  Wants wanted(bool has_word) const {
    const std::size_t before = type_before();
    if (before == L::DOT) return Wants::field;
    if (before == L::BY) return Wants::rule;
    if (before == L::LET || before == L::FN || before == L::FOR) return Wants::new_name;
    if (before >= L::NETWORK && before <= L::HIDDEN_ROLE) return Wants::new_name;
    const std::size_t first = statement_ < at_ ? type_at(statement_) : L::NEWLINE;
    if (first >= L::UNITS && first <= L::HIDDEN_ROLE && before == L::COLON) return Wants::domain;
    if (first == L::UPDATE && ends_value(before)) {
      for (std::size_t index = statement_; index < at_; ++index) {
        if (type_at(index) == L::BY) return Wants::order;
      }
    }
    const bool starts_item = !open_.empty() && (before == L::COMMA || opens(before));
    if (starts_item && lists_parameters(open_.back().bracket)) return Wants::new_name;
    const bool in_call = starts_item && type_at(open_.back().bracket) == L::OPEN_PARENTHESIS;
    return in_call && has_word && type_at(at_ + 1) == L::ASSIGN ? Wants::label : Wants::value;
  }

  bool lists_parameters(std::size_t bracket) const {
    if (type_at(bracket) != L::OPEN_PARENTHESIS || bracket == 0) return false;
    const std::size_t keyword = type_at(bracket - 1) == L::NAME && bracket > 1 ? bracket - 2 : bracket - 1;
    return type_at(keyword) == L::FN || type_at(keyword) == L::NETWORK || type_at(keyword) == L::SCHEDULE;
  }

  std::optional<Cursor::Call> call() const {
    for (std::size_t depth = open_.size(); depth-- > 0;) {
      const std::size_t bracket = open_[depth].bracket;
      if (list_[bracket].brace == Brace::block) break;
      if (type_at(bracket) != L::OPEN_PARENTHESIS || bracket == 0 || type_at(bracket - 1) != L::NAME) continue;
      if (lists_parameters(bracket) || (bracket > 1 && type_at(bracket - 2) == L::DOT)) break;
      Cursor::Call found{{Symbol(tokens_.spelling(list_[bracket - 1])), tokens_.place(list_[bracket - 1])}};
      for (const std::size_t start : item_starts(list_, bracket)) {
        if (start <= at_) found.position = found.labels.size();
        if (start == at_) found.starts_argument = true;
        const bool has_label = type_at(start) == L::NAME && type_at(start + 1) == L::ASSIGN;
        found.labels.emplace_back(has_label ? tokens_.spelling(list_[start]) : "");
      }
      return found;
    }
    return std::nullopt;
  }

  const Tokens& tokens_;
  const Lexemes& list_;
  std::uint32_t offset_;
  std::size_t at_ = 0;         // the token at the place, or else the next
  std::size_t statement_ = 0;  // the first token of its statement, or after its bracket
  std::vector<Open> open_;
};

}  // namespace

Cursor cursor_at(const Span& whole, std::uint32_t offset) {
  const std::optional<Tokens> tokens = read_mended_tokens(whole);
  return tokens ? CursorReader(*tokens, offset).read() : Cursor{.word = {whole.source, offset, offset}};
}

std::vector<Span> fields_in(const Span& whole) {
  const std::optional<Tokens> tokens = read_mended_tokens(whole);
  std::vector<Span> fields;
  std::vector<const Lexeme*> open{nullptr};
  for (std::size_t index = 0; tokens && index < tokens->list.size(); ++index) {
    const Lexeme& token = tokens->list[index];
    if (opens(token.type())) open.push_back(&token);
    if (closes(token.type())) open.pop_back();
    if (token.type() == NnpLexer::NAME && names_field(tokens->list, index, open.back()))
      fields.push_back(tokens->place(token));
  }
  return fields;
}

std::vector<std::string_view> parameters_in(std::string_view signature) {
  const auto source = std::make_shared<const Source>(Source{"", std::string(signature)});
  const std::optional<Tokens> tokens = read_mended_tokens({source, 0, static_cast<std::uint32_t>(signature.size())});
  std::size_t bracket = 0;
  while (tokens && bracket < tokens->list.size() && !opens(tokens->list[bracket].type())) ++bracket;
  if (!tokens || bracket == tokens->list.size()) return {};
  const Lexemes& list = tokens->list;
  std::vector<std::size_t> starts = item_starts(list, bracket);
  starts.push_back(list[bracket].closer + 1);
  std::vector<std::string_view> parameters;
  for (std::size_t item = 0; item + 1 < starts.size() && starts[item] + 1 < starts[item + 1]; ++item) {
    const std::uint32_t begin = list[starts[item]].begin;
    parameters.push_back(signature.substr(begin, list[starts[item + 1] - 2].end - begin));
  }
  return parameters;
}

}  // namespace nnp::syntax
