#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/evaluator.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/text.h"
#include "runtime/language/values/view.h"

namespace nnp::language {
namespace {

constexpr std::string_view blanks = " \t\r\n";

// Applies a function to the argument `text`, or to each string if it is an array. A gap in a column stays one.
Value each_string(const Call& call, const std::function<Value(const std::string&)>& function) {
  return call.about("text", [&](const Value& given) {
    return map_values(given, [&](const Value& item) {
      return item.is_scalar() && std::isnan(item.number()) ? item : function(item.string());
    });
  });
}

std::string_view stripped(std::string_view content) {
  const std::size_t first = content.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : content.substr(first, content.find_last_not_of(blanks) + 1 - first);
}

using Visit = std::function<void(std::string_view)>;

// Visits the pieces between the separators, or the characters if the separator is empty.
void for_each_piece(std::string_view content, std::string_view separator, const Visit& visit) {
  for (std::size_t end = 0; !content.empty(); content.remove_prefix(end + separator.size())) {
    check_interrupt();
    end = separator.empty() ? first_character(content).size : content.find(separator);
    if (end == std::string_view::npos) break;
    visit(content.substr(0, end));
  }
  if (!separator.empty()) visit(content);
}

void for_each_word(std::string_view content, const Visit& visit) {
  const auto is_blank = [](char letter) { return std::ranges::count(blanks, letter) > 0; };
  for (const char* end = content.begin();;) {
    check_interrupt();
    const char* first = std::find_if_not(end, content.end(), is_blank);
    if (first == content.end()) return;
    end = std::find_if(first, content.end(), is_blank);
    visit({first, end});
  }
}

Value split(Call& call) {
  const std::string content = call.string("text");
  std::vector<Value> pieces;
  pieces.reserve(8);
  const auto add = [&](std::string_view piece) {
    check_item_count(pieces.size() + 1);
    pieces.emplace_back(std::string(piece));
  };
  call.has("separator") ? for_each_piece(content, call.string("separator"), add) : for_each_word(content, add);
  return stack_values(std::move(pieces));
}

Value join(Call& call) {
  const std::string separator = call.string("separator");
  const Value& items = call.value("items");
  std::string joined;
  for (std::size_t i = 0, count = call.about("items", length_of); i < count; ++i) {
    check_interrupt();
    if (i > 0) joined += separator;
    joined += to_text(item_of(items, i));
    check_string_size(joined.size());
  }
  return joined;
}

Value replace(Call& call) {
  const std::string old = call.string("old");
  const std::string replacement = call.string("new");
  if (old.empty()) call.fail_at("old", "the text to replace cannot be empty");
  return each_string(call, [&](const std::string& content) {
    std::size_t size = 0;
    for_each_piece(content, old, [&](std::string_view piece) { size += piece.size() + replacement.size(); });
    check_string_size(size - replacement.size());
    std::string replaced;
    replaced.reserve(size);
    for_each_piece(content, old, [&](std::string_view piece) { replaced.append(piece).append(replacement); });
    replaced.resize(size - replacement.size());
    return replaced;
  });
}

template <utf8proc_int32_t (*change)(utf8proc_int32_t)>
Value change_case(Call& call) {
  return each_string(call, [](const std::string& content) {
    std::string changed;
    if (std::ranges::all_of(content, [](unsigned char byte) { return byte < 128; })) {
      // Each of these has its other case among them.
      static const std::array<char, 128> ascii = [] {
        std::array<char, 128> table{};
        for (int code = 0; code < 128; ++code) table[code] = static_cast<char>(change(code));
        return table;
      }();
      changed.resize(content.size());
      std::ranges::transform(content, changed.begin(), [](unsigned char byte) { return ascii[byte]; });
      return changed;
    }
    for_each_piece(content, "", [&](std::string_view character) {
      const int code = change(first_character(character).code);
      std::array<utf8proc_uint8_t, 4> bytes{};
      changed.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
    });
    return changed;
  });
}

Value contains(Call& call) {
  const std::string part = call.string("part");
  return each_string(call, [&](const std::string& content) { return content.find(part) != std::string::npos; });
}

Value startswith(Call& call) {
  const std::string part = call.string("part");
  return each_string(call, [&](const std::string& content) { return content.starts_with(part); });
}

Value endswith(Call& call) {
  const std::string part = call.string("part");
  return each_string(call, [&](const std::string& content) { return content.ends_with(part); });
}

double read_number(const std::string& content) {
  std::string_view digits = stripped(content);
  if (digits == "?") return unknown;
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  double number = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (fault != std::errc{} || end != digits.data() + digits.size()) fail("{} is not a number", literal_text(content));
  return number;
}

Value number(Call& call) {
  const Value& given = call.value("text");
  return given.is_numeric() ? given.array().marked_boolean(false) : each_string(call, read_number);
}

Value show(Call& call) {
  const DisplayOptions options{.width = output_width(call.writes_to_terminal()), .whole = call.boolean("all")};
  if (call.evaluator().options().show) {
    call.evaluator().show(view_of(call.value("x"), options));
  } else {
    call.write(display_text(call.value("x"), options) + '\n');
  }
  return {};
}

}  // namespace

extern const Topic strings_topic{
    "Text",
    {
        {"show(x, all = false)",
         "Prints a value for people, as the prompt does: tables aligned, grids drawn and numbers rounded. "
         "Long arrays are cut short unless `all` is true.",
         show},
        {"str(x)", "The text that `print` writes for a value.",
         [](Call& call) -> Value { return to_text(call.value("x")); }},
        {"number(text)", "Reads a number from a string, or from each of an array. Booleans become 0 and 1.", number},
        {"join(items, separator = \"\")", "The items as one string, with the separator between them.", join},
        {"split(text, separator = ...)",
         "The pieces between separators. Without one it gives the words, and with `\"\"` the characters.", split},
        {"replace(text, old, new)", "Replaces each `old` by `new`, in a string or in each of an array.", replace},
        {"strip(text)", "Removes white space from both ends.",
         [](Call& call) {
           return each_string(call, [](const std::string& each) { return std::string(stripped(each)); });
         }},
        {"lower(text)", "The text in lower case.", change_case<utf8proc_tolower>},
        {"upper(text)", "The text in upper case.", change_case<utf8proc_toupper>},
        {"contains(text, part)", "Whether `part` occurs in a string, or in each of an array.", contains},
        {"startswith(text, part)", "Whether the text begins with `part`.", startswith},
        {"endswith(text, part)", "Whether the text ends with `part`.", endswith},
    }};

}  // namespace nnp::language
