#include "runtime/language/values/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/diagnostics/unicode.h"
#include "runtime/base/interrupt.h"
#include "runtime/io/text.h"

namespace nnp::language {
namespace {

using Json = nlohmann::json;

constexpr std::size_t deepest_json = 200;

// Makes values as the text is parsed, as the library's own objects would lose the order of fields.
class JsonReader final : public Json::json_sax_t {
 public:
  explicit JsonReader(const io::File& file) : file_(file), text_(io::text_of(file)), open_(1) {}

  Value read() && {
    Json::sax_parse(text_, this);
    return std::move(open_[0].items.front());
  }

  bool null() override { return add(unknown); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add_whole(text("{}", value), static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) override {
    return add_whole(text("{}", value), static_cast<double>(value));
  }
  bool number_float(double value, const std::string& written) override {
    return written.find_first_of(".eE") == std::string::npos ? add_whole(written, value) : add(value);
  }
  bool string(std::string& value) override { return add(composed(value).value_or(value)); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }

  bool key(std::string& name) override {
    open_.back().names.push_back(composed(name).value_or(name));
    return true;
  }

  bool end_object() override {
    Record record;
    for (std::size_t at = 0; const std::string& name : open_.back().names) {
      if (record.find(name)) file_.fail("an object has the field {} twice", io::excerpt(name));
      record.set(name, std::move(open_.back().items[at++]));
    }
    open_.pop_back();
    return add(std::move(record));
  }

  bool end_array() override {
    std::vector<Value> items = std::move(open_.back().items);
    open_.pop_back();
    return add(stack_values(std::move(items)));
  }

  bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& error) override {
    std::size_t line = 0;
    for (std::string_view before = text_.substr(0, position); !before.empty(); io::take_line(before)) ++line;
    // Without the library's prefix, and the token, which may be as long as the file.
    std::string_view cause = error.what();
    cause = cause.substr(0, cause.find("; last read"));
    cause.remove_prefix(cause.find(" - ") == std::string_view::npos ? cause.find("] ") + 2 : cause.find(" - ") + 3);
    file_.fail_at(std::max<std::size_t>(line, 1), "this is not JSON: {}", cause.substr(0, 200));
  }

 private:
  struct Open {
    std::vector<std::string> names;
    std::vector<Value> items;
  };

  bool add(Value value) {
    check_interrupt();
    open_.back().items.push_back(std::move(value));
    return true;
  }

  // One that a double would round stays text, so that ids stay apart.
  bool add_whole(const std::string& digits, double value) {
    return std::abs(value) < 0x1p53 || text("{:.0f}", value) == digits ? add(value) : add(digits);
  }

  bool open() {
    if (open_.size() > deepest_json) file_.fail("its arrays and objects are nested more than {} deep", deepest_json);
    open_.emplace_back();
    return true;
  }

  const io::File& file_;
  std::string_view text_;
  std::vector<Open> open_;
};

std::string json_string(const std::string& string) {
  return Json(string).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void put_json(const Value& value, std::size_t depth, std::string& out) {
  if (depth >= deepest_json) fail("arrays and records are saved as JSON only up to {} deep", deepest_json);
  check_interrupt();
  if (value.is(Value::Kind::boolean)) {
    out += value.boolean() ? "true" : "false";
  } else if (value.is(Value::Kind::number)) {
    if (std::isinf(value.number())) fail("JSON has no number for {}", number_text(value.number()));
    out += std::isnan(value.number()) ? "null" : text("{}", value.number());
  } else if (value.is(Value::Kind::string)) {
    out += json_string(value.string());
  } else if (value.is(Value::Kind::record)) {
    out += '{';
    for (const char* separator = ""; const auto& [name, field] : value.record().fields) {
      out += std::exchange(separator, ", ") + json_string(name) + ": ";
      put_json(field, depth + 1, out);
    }
    out += '}';
  } else if (!shape_of(value).empty()) {
    out += '[';
    for (std::size_t at = 0, length = length_of(value); at < length; ++at) {
      if (at > 0) out += ", ";
      put_json(item_of(value, at), depth + 1, out);
    }
    out += ']';
  } else {
    fail("JSON holds numbers, strings, arrays and records, but not {}", value.description());
  }
}

}  // namespace

Value read_json(const io::File& file) { return JsonReader(file).read(); }

std::string encode_json(const Value& value) {
  std::string out;
  put_json(value, 0, out);
  return out + "\n";
}

}  // namespace nnp::language
