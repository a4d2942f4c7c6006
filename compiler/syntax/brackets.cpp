#include "compiler/syntax/brackets.h"

#include <NnpLexer.h>

#include <array>

namespace nnp::syntax {
namespace {

class BracketMender {
 public:
  BracketMender(const std::vector<Lexeme>& lexemes, const Span& whole)
      : lexemes_(lexemes), whole_(whole), closable_(lexemes.size() + 1) {
    if (!lexemes.empty()) levels_.back().indent = indent_of(0);
    for (std::size_t index = lexemes.size(); index-- > 0;) {
      const std::size_t type = type_at(index);
      Counts& counts = closable_[index] = closable_[index + 1];
      if (closes(type)) ++counts[shape_of(type)];
      if (opens(type) && counts[shape_of(type)] > 0) --counts[shape_of(type)];
    }
  }

  std::vector<Lexeme> mend() && {
    for (std::size_t index = 0; index < lexemes_.size(); ++index) {
      Lexeme token = lexemes_[index];
      if (token.type() == L::NEWLINE) {
        if (index + 1 < lexemes_.size() && type_at(index + 1) != L::NEWLINE) start_line(index + 1);
        mended_.push_back(token);
        continue;
      }
      if (opens(token.type())) open(token.type());
      if (closes(token.type()) && !close(index)) token.kind = L::STRAY;
      previous_ = previous_ == L::DOT && is_word(token.type()) ? std::size_t{L::NAME} : token.type();
      mended_.push_back(token);
    }
    while (levels_.size() > 1) give_up(whole_.end);
    return std::move(mended_);
  }

 private:
  using L = NnpLexer;
  using Counts = std::array<std::uint32_t, 3>;  // for (), [] and {}

  // The inside of a bracket, or the top level.
  struct Level {
    std::size_t shape = 0;
    bool is_block = true;
    std::size_t outer_indent = 0;  // of the statement or item that opened it
    std::size_t indent = 0;        // of the one at hand
  };

  static std::size_t shape_of(std::size_t type) {
    return type - (opens(type) ? L::OPEN_PARENTHESIS : L::CLOSE_PARENTHESIS);
  }

  std::size_t type_at(std::size_t index) const { return index < lexemes_.size() ? lexemes_[index].type() : L::NEWLINE; }
  std::size_t indent_of(std::size_t index) const { return indent_at(*whole_.source, lexemes_[index].begin); }

  // Whether the text from this token on has too few closing brackets of the shape, or too many.
  bool lacks(std::size_t shape, std::size_t index) const { return closable_[index][shape] < open_[shape]; }
  bool has_spare(std::size_t shape, std::size_t index) const { return closable_[index][shape] > open_[shape]; }

  void open(std::size_t type) {
    const bool follows_value = ends_value(previous_) || (is_word(previous_) && previous_ >= L::NETWORK);
    const std::size_t indent = levels_.back().indent;
    levels_.push_back(
        {shape_of(type), type == L::OPEN_BRACE && (follows_value || previous_ == L::ELSE), indent, indent});
    ++open_[shape_of(type)];
  }

  void leave_level() {
    --open_[levels_.back().shape];
    levels_.pop_back();
  }

  void give_up(std::uint32_t place) {
    mended_.push_back({static_cast<std::int32_t>(L::CLOSE_PARENTHESIS + levels_.back().shape), place, place});
    previous_ = mended_.back().type();
    leave_level();
  }

  void start_line(std::size_t index) {
    const std::size_t indent = indent_of(index);
    const std::size_t type = type_at(index);
    while (levels_.size() > 1) {
      const Level& level = levels_.back();
      const bool is_its_end = closes(type) && shape_of(type) == level.shape && indent == level.outer_indent;
      if (indent > level.outer_indent || is_its_end) break;
      // A spare bracket further on may hide the lack of this one.
      const bool starts_statement =
          only_start_statement(type, type_at(index + 1)) || (type == L::NAME && ends_value(previous_));
      if (!lacks(level.shape, index) && (level.is_block || !starts_statement)) break;
      give_up(lexemes_[index - 1].begin);
    }
    const bool goes_on = levels_.back().is_block && wants_more(previous_);
    if (!goes_on) levels_.back().indent = indent;
  }

  // Whether the indentation says that the block goes on after this brace.
  bool is_early(std::size_t index) const {
    const std::size_t outer_indent = levels_.back().outer_indent;
    if (type_at(index - 1) == L::NEWLINE && indent_of(index) > outer_indent) return true;
    std::size_t next = index + 1;
    if (type_at(next) != L::NEWLINE) return false;
    while (next < lexemes_.size() && type_at(next) == L::NEWLINE) ++next;
    if (next == lexemes_.size()) return false;
    return indent_of(next) > outer_indent || (indent_of(next) == outer_indent && type_at(next) == L::CLOSE_BRACE);
  }

  // False if the bracket closes nothing.
  bool close(std::size_t index) {
    const std::size_t shape = shape_of(type_at(index));
    while (levels_.size() > 1 && levels_.back().shape != shape) {
      const Level& level = levels_.back();
      const bool has_partner = open_[shape] > 0;
      const bool is_unclosed = level.is_block ? lacks(level.shape, index) && has_partner
                                              : lacks(level.shape, index) || (has_partner && !has_spare(shape, index));
      if (!is_unclosed) return false;
      give_up(lexemes_[index].begin);
    }
    if (levels_.size() == 1 || (levels_.back().is_block && has_spare(shape, index) && is_early(index))) return false;
    leave_level();
    return true;
  }

  const std::vector<Lexeme>& lexemes_;
  const Span& whole_;
  std::vector<Counts> closable_;  // how many brackets the text from each token on would close, beyond its own
  Counts open_{};
  std::vector<Level> levels_{1};
  std::size_t previous_ = L::NEWLINE;
  std::vector<Lexeme> mended_;
};

}  // namespace

std::vector<Lexeme> mend_brackets(const std::vector<Lexeme>& lexemes, const Span& whole) {
  return BracketMender(lexemes, whole).mend();
}

}  // namespace nnp::syntax
