#include "compiler/syntax/format.h"

#include <NnpLexer.h>
#include <utf8proc.h>

#include <stdexcept>
#include <utility>

#include "compiler/diagnostics/unicode.h"
#include "compiler/syntax/tokens.h"

namespace nnp::syntax {
namespace {

constexpr std::size_t indent_step = 2;
// A longer list of names keeps its colon to itself, as the others would be too far from theirs.
constexpr std::size_t most_padding = 16;

// In the columns of an editor.
std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto [character, size] = first_character(text);
    width += character < 0x80 ? 1 : utf8proc_charwidth(character);
    text.remove_prefix(size);
  }
  return width;
}

// Works on tokens and not on the AST, so that no bracket, comment or spelling of a number can be lost.
class Formatter {
 public:
  Formatter(std::string name, std::string text, Poll poll)
      : source_(std::make_shared<const Source>(Source{std::move(name), std::move(text)})), text_(source_->text) {
    const Tokens tokens = read_tokens({source_, 0, static_cast<std::uint32_t>(text_.size())}, poll);
    bool starts_statement = true;
    for (std::size_t index = 0; index < tokens.list.size(); ++index) {
      const Lexeme& token = tokens.list[index];
      if (token.type() == L::ROW) {
        add_row(token, starts_statement);
      } else if (token.type() != L::NEWLINE) {
        items_.push_back({token, starts_statement});
      }
      starts_statement = token.type() == L::NEWLINE || token.type() == L::SEMICOLON || token.brace != Brace::record;
    }
    pair_brackets();
  }

  std::size_t row_count() const { return row_count_; }

  bool has_same_tokens(const Formatter& other) const {
    return std::ranges::equal(items_, other.items_, [&](const Item& own, const Item& theirs) {
      return own.kind == theirs.kind && own.starts_statement == theirs.starts_statement &&
             spelling(own) == other.spelling(theirs);
    });
  }

  std::string format(std::string_view line_end) {
    choose_spaces();
    align_declarations();
    lay_out();
    align_comments();
    std::string result;
    for (const Line& line : lines_)
      result.append(line.code).append(line.spaces, ' ').append(line.comment).append(line_end);
    return result;
  }

 private:
  using L = NnpLexer;

  struct Item : Lexeme {
    bool starts_statement = false;
    std::uint32_t spaces = 0;  // before it, unless it starts a line
  };

  struct Line {
    std::string code;
    std::string_view comment;
    std::size_t spaces = 0;          // between the two
    std::size_t written_column = 0;  // of a comment that follows code
  };

  // The inside of a bracket, or the top level.
  struct Level {
    bool has_statements = true;
    std::size_t indent = 0;         // of its statements or items
    std::size_t closer_indent = 0;  // of its closing bracket
    std::size_t line_indent = 0;    // of the last line that started in it, or else of the one that it starts on
    bool has_value = false;         // the statement at hand is past its `=`
  };

  void add_row(const Lexeme& row, bool starts_statement) {
    ++row_count_;
    items_.push_back({{L::OPEN_BRACKET, row.begin, row.begin + 1}, starts_statement});
    for (const Lexeme& token : lex({source_, row.begin + 1, row.end})) {
      if (token.type() != L::NEWLINE) items_.push_back({token});
    }
  }

  void pair_brackets() {
    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      if (opens(items_[index].type())) open.push_back(index);
      if (!closes(items_[index].type())) continue;
      items_[open.back()].closer = index;
      items_[index].brace = items_[open.back()].brace;
      open.pop_back();
    }
  }

  std::string_view spelling(const Item& item) const { return text_.substr(item.begin, item.end - item.begin); }
  bool is_sign(const Item& item) const { return spelling(item) == "-" || spelling(item) == "+"; }
  static bool is_role(const Item& item) { return item.type() >= L::UNITS && item.type() <= L::HIDDEN_ROLE; }

  // The blanks and comments before an item, or after the last.
  std::string_view gap(std::size_t index) const {
    const std::size_t begin = index > 0 ? items_[index - 1].end : 0;
    return text_.substr(begin, (index < items_.size() ? items_[index].begin : text_.size()) - begin);
  }
  bool starts_line(std::size_t index) const { return index == 0 || gap(index).find('\n') != std::string_view::npos; }
  bool follows_value(std::size_t index) const {
    return !items_[index].starts_statement && ends_value(items_[index - 1].type());
  }

  bool wants_space(std::size_t index, bool in_brackets) const {
    const Item& left = items_[index - 1];
    const Item& right = items_[index];
    const auto either = [&](std::size_t type) { return left.type() == type || right.type() == type; };
    if (right.type() == L::COMMA || right.type() == L::SEMICOLON || either(L::DOT)) return false;
    if (opens(left.type())) return left.brace != Brace::record;
    if (closes(right.type())) return right.brace != Brace::record;
    if (left.type() == L::COMMA) return true;
    if (either(L::COLON)) return left.type() == L::COLON && !in_brackets;
    // `0...5` would start with an ellipsis.
    if (spelling(left) == "..") return spelling(right).starts_with('.') || right.type() == L::NOT;
    if (spelling(right) == "..") return spelling(items_[index + 1]).starts_with('.');
    if (is_sign(left) && !follows_value(index - 1)) return false;
    if (right.type() == L::OPEN_PARENTHESIS && left.type() == L::FN) return false;
    return (right.type() != L::OPEN_PARENTHESIS && right.type() != L::OPEN_BRACKET) || !follows_value(index);
  }

  void choose_spaces() {
    // A table is an array that is written over several lines. Its rows keep the spaces that line up their columns.
    enum class Within { other, brackets, table, row };
    std::vector<Within> open{Within::other};
    for (std::size_t index = 0; index < items_.size(); ++index) {
      Item& item = items_[index];
      item.spaces = index > 0 && wants_space(index, open.back() != Within::other) ? 1 : 0;
      if (open.back() == Within::row && gap(index).find_first_not_of(' ') == std::string_view::npos) {
        const std::size_t before = items_[index - 1].type();
        const bool is_number = item.type() == L::NUMBER || item.type() == L::UNKNOWN || is_sign(item);
        if ((before == L::COMMA && !closes(item.type())) || (before == L::OPEN_BRACKET && is_number))
          item.spaces = std::max<std::size_t>(item.spaces, gap(index).size());
      }
      if (closes(item.type())) open.pop_back();
      if (!opens(item.type())) continue;
      if (item.type() != L::OPEN_BRACKET || follows_value(index)) {
        open.push_back(item.type() == L::OPEN_BRACKET ? Within::brackets : Within::other);
      } else if (open.back() == Within::table || open.back() == Within::row) {
        open.push_back(Within::row);
      } else {
        const std::string_view inside = text_.substr(item.begin, items_[item.closer].begin - item.begin);
        open.push_back(inside.find('\n') == std::string_view::npos ? Within::brackets : Within::table);
      }
    }
  }

  // Declarations of units on neighbouring lines have their names in one column, and their colons in another.
  void align_declarations() {
    struct Declaration {
      std::size_t role = 0;
      std::size_t colon = 0;
      std::size_t names_width = 0;
    };
    std::vector<Declaration> run;
    const auto finish_run = [&] {
      std::size_t role_width = 0;
      std::size_t names_width = 0;
      std::ranges::sort(run, {}, &Declaration::names_width);
      for (const Declaration& each : run) {
        role_width = std::max(role_width, spelling(items_[each.role]).size());
        if (each.names_width <= run.front().names_width + most_padding) names_width = each.names_width;
      }
      for (const Declaration& each : run) {
        items_[each.role + 1].spaces += role_width - spelling(items_[each.role]).size();
        if (each.names_width < names_width) items_[each.colon].spaces += names_width - each.names_width;
      }
      run.clear();
    };
    std::size_t next_line = 0;  // the first item of the line after the run
    for (std::size_t role = 0; role < items_.size(); ++role) {
      if (!is_role(items_[role])) continue;
      Declaration found{role, role};
      while (items_[found.colon].type() != L::COLON)
        found.colon = std::max<std::size_t>(found.colon, items_[found.colon].closer) + 1;
      items_[found.colon].spaces = 1;
      if (!starts_line(role)) continue;
      if (role != next_line || std::ranges::count(gap(role), '\n') != 1) finish_run();
      std::size_t end = role + 1;
      for (; end < items_.size() && !starts_line(end) && !items_[end].starts_statement; ++end) {
        if (end < found.colon) found.names_width += items_[end].spaces + width_of(spelling(items_[end]));
      }
      next_line = end > found.colon && items_[end - 1].type() != L::OPEN_BRACE ? end : 0;
      if (end > found.colon) run.push_back(found);
    }
    finish_run();
  }

  // Of the item if it starts a line, and of the comments above it.
  std::size_t indent_for(std::size_t index) const {
    const Level& level = levels_.back();
    if (index == items_.size() || !level.has_statements) return level.indent;
    const Item& item = items_[index];
    if (item.type() == L::ELSE) return level.has_value ? level.line_indent : level.indent;
    return item.starts_statement || closes(item.type()) || item.type() == L::SEMICOLON ? level.indent
                                                                                       : level.indent + indent_step;
  }

  // Keeps its comments, and one of several blank lines, but none at either end of a bracket or of the text.
  void add_gap(std::size_t index) {
    std::string_view rest = gap(index);
    bool is_at_top = index == 0 || opens(items_[index - 1].type());
    bool follows_blank = false;
    for (bool follows_code = index > 0;; follows_code = false) {
      const std::size_t end = rest.find('\n');
      const std::string_view line = rest.substr(0, end);
      if (const std::size_t mark = line.find('#'); mark != std::string_view::npos) {
        const std::string_view comment = line.substr(mark, line.find_last_not_of(" \t\f") + 1 - mark);
        if (follows_code) {
          const std::string_view before = text_.substr(0, items_[index - 1].end + mark);
          lines_.back().comment = comment;
          lines_.back().spaces = std::max<std::size_t>(mark, 1);
          lines_.back().written_column = width_of(before.substr(before.rfind('\n') + 1));
        } else {
          if (follows_blank && !is_at_top) lines_.emplace_back();
          lines_.push_back({"", comment, indent_for(index)});
          is_at_top = follows_blank = false;
        }
      } else if (!follows_code && end != std::string_view::npos) {
        follows_blank = true;
      }
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
    }
    if (follows_blank && !is_at_top && index < items_.size() && !closes(items_[index].type())) lines_.emplace_back();
  }

  // What follows a bracket on its line sets the column for the rest. Otherwise the inside is indented by a step.
  Level level_inside(std::size_t index, std::size_t column) const {
    const Level& outer = levels_.back();
    const Brace brace = items_[index].brace;
    if (brace == Brace::record && !starts_line(index + 1)) return {false, column, column - 1, outer.line_indent};
    const bool is_body = brace == Brace::block && outer.has_statements && !outer.has_value;
    const std::size_t base = is_body ? outer.indent : outer.line_indent;
    return {brace != Brace::record, base + indent_step, base, base};
  }

  void lay_out() {
    std::size_t column = 0;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      const Item& item = items_[index];
      if (starts_line(index)) {
        add_gap(index);
        column = closes(item.type()) ? levels_.back().closer_indent : indent_for(index);
        levels_.back().line_indent = column;
        lines_.push_back({std::string(column, ' ')});
      } else {
        lines_.back().code.append(item.spaces, ' ');
        column += item.spaces;
      }
      lines_.back().code += spelling(item);
      column += width_of(spelling(item));
      if (item.starts_statement || item.type() == L::ASSIGN) levels_.back().has_value = !item.starts_statement;
      if (opens(item.type())) levels_.push_back(level_inside(index, column));
      if (closes(item.type())) levels_.pop_back();
    }
    add_gap(items_.size());
  }

  // Comments at the ends of neighbouring lines stay in one column, if they were written in one.
  void align_comments() {
    for (std::size_t first = 0, end = 0; first < lines_.size(); first = end) {
      std::size_t column = lines_[first].written_column;
      for (end = first + 1; column > 0 && end < lines_.size() && lines_[end].written_column == column;) ++end;
      if (end == first + 1) continue;
      for (std::size_t line = first; line < end; ++line) column = std::max(column, width_of(lines_[line].code) + 1);
      for (std::size_t line = first; line < end; ++line) lines_[line].spaces = column - width_of(lines_[line].code);
    }
  }

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  std::vector<Item> items_;
  std::size_t row_count_ = 0;
  std::vector<Level> levels_{1};
  std::vector<Line> lines_;
};

// As make_source does, but each accent stays as it was written.
std::string with_plain_line_ends(std::string_view script) {
  std::string plain;
  plain.reserve(script.size());
  for (std::size_t index = 0; index < script.size(); ++index) {
    if (script.substr(index, 2) != "\r\n") plain += script[index] == '\r' ? '\n' : script[index];
  }
  return plain;
}

}  // namespace

std::string format_script(const std::string& name, const std::string& script, Poll poll) {
  parse_statements(make_source(name, script), Mode::script, poll);
  const std::string mark = script.starts_with("\uFEFF") ? "\uFEFF" : "";
  const std::string_view body = std::string_view(script).substr(mark.size());
  const std::string_view first_end = body.substr(std::min(body.find_first_of("\r\n"), body.size()), 2);
  Formatter formatter(name, with_plain_line_ends(body), poll);
  const std::string formatted = formatter.format(first_end == "\r\n"           ? "\r\n"
                                                 : first_end.starts_with('\r') ? "\r"
                                                                               : "\n");
  if (formatted == body) return script;
  // The result is about to replace the user's file.
  const Formatter again(name, with_plain_line_ends(formatted), poll);
  if (!formatter.has_same_tokens(again)) throw std::logic_error(text("laying out `{}` would change its meaning", name));
  // Without the space in `- 1`, many numbers may have become one token, which cannot be a list of indices.
  if (again.row_count() != formatter.row_count()) parse_statements(make_source(name, formatted), Mode::script, poll);
  return mark + formatted;
}

}  // namespace nnp::syntax
