#include "runtime/language/values/text.h"

#include <fmt/format.h>

#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/evaluate/stack_guard.h"
#include "runtime/language/values/function.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

constexpr std::size_t max_string_bytes = std::size_t{1} << 30;
constexpr std::size_t brief_bytes = 100;
constexpr std::size_t max_specification_digits = 4;

std::string in_quotes(std::string_view string) {
  std::string literal = "\"";
  for (const char character : string) {
    const std::size_t special = std::string_view("\n\t\r\\\"{").find(character);
    if (special != std::string_view::npos) literal += '\\';
    literal += special != std::string_view::npos ? "ntr\\\"{"[special] : character;
  }
  return literal + '"';
}

template <typename T>
std::string format_one(const T& value, std::string_view specification) {
  return fmt::format(fmt::runtime(std::string("{:").append(specification) += '}'), value);
}

std::string format_element(const Value& value, std::string_view specification) {
  if (!value.is(Kind::number)) return format_one(to_text(value), specification);
  const double number = value.number();
  if (specification.ends_with('%')) {
    const std::string fixed = std::string(specification.substr(0, specification.size() - 1)) + 'f';
    std::string percentage = format_element(100 * number, fixed);
    percentage.insert(percentage.find_last_not_of(' ') + 1, "%");
    // The sign counts towards the width.
    if (const std::size_t blank = percentage.rfind(' '); blank != std::string::npos) percentage.erase(blank, 1);
    return percentage;
  }
  if (std::isnan(number)) {
    const std::size_t width =
        format_one(0, specification.substr(0, specification.find_first_of(".abdoxXefgAEFG"))).size();
    return specification.find('<') == std::string_view::npos ? text("{:>{}}", "?", width) : text("{:<{}}", "?", width);
  }
  if (std::string_view("bdoxX").find(specification.back()) == std::string_view::npos) {
    return format_one(number == 0 ? 0.0 : number, specification);
  }
  return format_one(value.integer(), specification);
}

class Writer {
 public:
  explicit Writer(std::size_t enough = max_string_bytes + 1, std::string_view specification = {})
      : enough_(enough), specification_(specification) {}

  std::string write(const Value& value) && {
    // Each element takes a character, a comma and a space, so too long a text need not be started.
    if (enough_ > max_string_bytes) check_string_size(3 * element_count(axes_of(value)));
    add(value);
    check_string_size(out_.size());
    return std::move(out_);
  }

 private:
  void add(const Value& value) {
    if (out_.size() >= enough_) return;
    check_interrupt();
    check_stack();
    if (value.is(Kind::record)) return add_record(value.record());
    if (value.is(Kind::array) || value.is(Kind::list)) return add_axes(value, shape_of(value), 0);
    out_ += specification_.empty() ? leaf_text(value) : format_element(value, specification_);
  }

  void add_axes(const Value& value, std::span<const std::size_t> axes, std::size_t row) {
    if (axes.empty()) return add(element_of(value, row));
    check_interrupt();
    out_ += '[';
    for (std::size_t index = 0; index < axes.front() && out_.size() < enough_; ++index) {
      if (index > 0) out_ += ", ";
      add_axes(value, axes.subspan(1), row * axes.front() + index);
    }
    out_ += ']';
  }

  void add_record(const Record& record) {
    out_ += '{';
    for (const auto& field : record.fields) {
      if (&field != &record.fields.front()) out_ += ", ";
      out_ += field.first + ": ";
      add(field.second);
    }
    out_ += '}';
  }

  static std::string leaf_text(const Value& value) {
    switch (value.kind()) {
      case Kind::number:
        return number_text(value.number());
      case Kind::boolean:
        return value.boolean() ? "true" : "false";
      case Kind::string:
        return in_quotes(value.string());
      case Kind::function:
        return text("function {}", value.function().name);
      case Kind::schedule:
        return text("schedule {}", value.schedule().function.function().name);
      case Kind::graph:
        return text("graph of {} and {}", counted(value.graph().node_count, "node"),
                    counted(value.graph().edges.shape().front(), "edge"));
      case Kind::network:
        return text("network {} of {}", value.network_as_written()->name,
                    counted(value.network_as_written()->unit_count(), "unit"));
      case Kind::object:
        return value.object().to_text();
      default:
        return "...";
    }
  }

  std::size_t enough_;
  std::string_view specification_;
  std::string out_;
};

}  // namespace

std::string to_text(const Value& value) { return value.is(Kind::string) ? value.string() : literal_text(value); }

std::string literal_text(const Value& value) {
  return value.is(Kind::number) ? number_text(value.number()) : Writer().write(value);
}

std::string brief_text(const Value& value) {
  const std::string start = Writer(brief_bytes + 1).write(value);
  return start.size() <= brief_bytes ? start : start.substr(0, start.rfind(' ', brief_bytes) + 1) + "...";
}

std::string format(const Value& value, std::string_view specification) {
  if (specification.empty()) return to_text(value);
  const auto is_digit = [](char character) { return character >= '0' && character <= '9'; };
  try {
    if (std::cmp_less_equal(std::ranges::count_if(specification, is_digit), max_specification_digits)) {
      if (value.is_scalar()) return format_element(value, specification);
      return Writer(max_string_bytes + 1, specification).write(value);
    }
  } catch (const fmt::format_error&) {  // NOLINT(bugprone-empty-catch): it is refused below, in the user's terms
  }
  fail("`{}` is not a format for {}; formats look like .3f, .1%, 8d or >10", specification, value.description());
}

void check_string_size(std::size_t bytes) {
  if (bytes > max_string_bytes) fail("this makes a string of over {} GB, which is the limit", max_string_bytes >> 30);
}

}  // namespace nnp::language
