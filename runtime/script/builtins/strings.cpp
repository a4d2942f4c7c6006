#include <fmt/ranges.h>
#include <utf8proc.h>

#include <array>
#include <charconv>

#include "runtime/script/builtin.h"
#include "runtime/script/characters.h"
#include "runtime/script/display.h"
#include "runtime/script/text.h"

namespace nnp::script {
namespace {

constexpr std::string_view blanks = " \t\r\n";

// Applies a function to the argument `text`, or to each string if it is an array.
Value each_string(const Call& call, const std::function<Value(const std::string&)>& function) {
  return call.about("text", [&](const Value& given) -> Value {
    List list = to_list(given);
    for (Value& item : list.items) item = function(item.string());
    return list;
  });
}

std::string_view stripped(std::string_view content) {
  const std::size_t first = content.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : content.substr(first, content.find_last_not_of(blanks) + 1 - first);
}

std::vector<std::string_view> pieces_of(std::string_view content, std::string_view separator) {
  if (separator.empty()) return characters_of(content);
  std::vector<std::string_view> pieces;
  for (std::size_t end = 0; (end = content.find(separator)) != std::string_view::npos;) {
    pieces.push_back(content.substr(0, end));
    content.remove_prefix(end + separator.size());
  }
  pieces.push_back(content);
  return pieces;
}

std::vector<std::string_view> words_of(std::string_view content) {
  std::vector<std::string_view> words;
  for (std::size_t first = 0; (first = content.find_first_not_of(blanks, first)) != std::string_view::npos;) {
    words.push_back(content.substr(first, content.find_first_of(blanks, first) - first));
    first += words.back().size();
  }
  return words;
}

Value split(Call& call) {
  const std::string content = call.string("text");
  std::vector<Value> pieces;
  for (const auto piece : call.has("separator") ? pieces_of(content, call.string("separator")) : words_of(content))
    pieces.emplace_back(std::string(piece));
  return stack_values(std::move(pieces));
}

Value join(Call& call) {
  const std::string separator = call.string("separator");
  std::string joined;
  for (std::size_t i = 0, count = call.about("items", length_of); i < count; ++i) {
    joined += (i > 0 ? separator : "") + to_text(item_of(call.value("items"), i));
    check_string_size(joined.size());
  }
  return joined;
}

Value replace(Call& call) {
  const std::string old = call.string("old");
  const std::string replacement = call.string("new");
  if (old.empty()) call.fail_at("old", "the text to replace cannot be empty");
  return each_string(call, [&](const std::string& content) {
    const auto pieces = pieces_of(content, old);
    check_string_size(content.size() + (pieces.size() - 1) * replacement.size());
    return text("{}", fmt::join(pieces, replacement));
  });
}

template <utf8proc_int32_t (*change)(utf8proc_int32_t)>
Value change_case(Call& call) {
  return each_string(call, [](const std::string& content) {
    std::string changed;
    for (const std::string_view character : characters_of(content)) {
      utf8proc_int32_t code = 0;
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(character.data()), character.size(), &code);
      std::array<utf8proc_uint8_t, 4> bytes{};
      changed.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(change(code), bytes.data()));
    }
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
  const bool whole = call.boolean("all");
  call.write(display_text(call.value("x"), {.width = output_width(call.writes_to_terminal()), .whole = whole}) + '\n');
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

}  // namespace nnp::script
