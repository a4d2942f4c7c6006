#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/diagnostics/suggest.h"
#include "compiler/diagnostics/unicode.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/product.h"
#include "runtime/array/reduce.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/values/text.h"
#include "runtime/methods/hopfield/spin_rows.h"

namespace nnp::language {
namespace {

double spin_of(std::string_view character) {
  if (character == "#" || character == "+") return 1;
  if (character == "." || character == "-") return -1;
  if (character != "?")
    fail("a picture is made of `#` for on, `.` for off and `?` for unknown, not {}",
         literal_text(std::string(character)));
  return unknown;
}

Value picture(Call& call) {
  std::vector<double> spins;
  Shape shape{0, 0};
  for (const Argument& argument : call.rest()) {
    try {
      for (const Value& row : to_list(argument.value).items) {
        const auto characters = characters_of(row.string());
        if (shape[0]++ > 0 && characters.size() != shape[1])
          fail("this row has {}, but the first has {}", counted(characters.size(), "pixel"), shape[1]);
        shape[1] = characters.size();
        std::ranges::transform(characters, std::back_inserter(spins), spin_of);
      }
    } catch (Error& error) {
      if (argument.span) error.span = *argument.span;
      throw;
    }
  }
  if (spins.empty()) fail(R"(a picture needs rows, as in picture("#.", ".#"))");
  return {Array(shape, std::move(spins)), {.pictures = true}};
}

// Whether the off units are 0, and not -1. Fails unless the values are all of one kind.
bool is_binary(const Array& patterns) {
  std::optional<double> off;
  for (std::size_t i = 0; i < patterns.size(); ++i) {
    const double value = patterns[i];
    // Without a branch for each, as on and off come in no order.
    if (int{value == 1} + int{value == off.value_or(1)} + int{std::isnan(value)} > 0) continue;
    if (off || (value != 0 && value != -1))
      fail("patterns hold only 1 and {}, but there is {} at {}", off.value_or(-1), number_text(value),
           position_text(patterns.shape(), i));
    off = value;
  }
  return patterns.is_boolean() || off == 0;
}

Array read_spins(const Value& value) {
  if (value.is_scalar()) value.refuse("a pattern, or a batch of them");
  Array spins = value.array();
  if (is_binary(spins))
    throw Error("these patterns hold 0 and 1, but they must be spins, which are -1 and 1")
        .with_note("`2 * x - 1` turns 0 and 1 into spins");
  return spins;
}

Value pattern_rows(Call& call) {
  return call.about("patterns", [](const Value& value) {
    const Array spins = read_spins(value);
    if (spins.rank() < 2 || spins.size() == 0)
      throw Error(text("expected a list of patterns, but this is {}", value.description()))
          .with_note("the first axis counts the patterns, so a single one is written [pattern]");
    for (std::size_t i = 0; i < spins.size(); ++i)
      if (std::isnan(spins[i])) fail("a pattern to store cannot be unknown, as at {}", position_text(spins.shape(), i));
    return spins.reshaped({spins.shape()[0], spins.size() / spins.shape()[0]});
  });
}

// The number of units in one pattern. The first axis counts patterns, unless the value is known to be otherwise.
std::size_t pattern_width(const Value& value) {
  const Shape shape = shape_of(value);
  if (shape.empty()) value.refuse("a pattern, or a batch of them");
  const std::size_t axes = value.notes().pictures                       ? 2
                           : value.notes().network || shape.size() == 1 ? 1
                                                                        : shape.size() - 1;
  return element_count(std::span(shape).last(axes));
}

// As [..., width], where the leading axes count the patterns.
Array as_patterns(const Array& array, std::size_t width) {
  const Shape& shape = array.shape();
  for (std::size_t axis = shape.size(); axis-- > 0;)
    if (element_count(std::span(shape).subspan(axis)) == width)
      return array.reshaped(with_axis({shape.begin(), shape.begin() + axis}, axis, width));
  fail("an array of shape {} is not made of patterns of {}", shape_text(shape), counted(width, "unit"));
}

// How many units of each pattern the argument `name` picks.
std::vector<std::size_t> read_counts(const Call& call, std::string_view name, const Shape& batch) {
  return call.about(name, [&](const Value& given) {
    std::vector<std::size_t> counts;
    for (const double count : gather(given.array(), broadcasting(shape_of(given), batch)).to_vector()) {
      if (0 < count && count < 1) fail("`{}` counts units, but this is {}; `rate` takes a probability", name, count);
      counts.push_back(Value(count).count());
    }
    return counts;
  });
}

// The value of an off unit. A state's network knows it even when every unit is on.
double off_value(const Value& patterns) {
  const NetworkPointer& network = patterns.notes().network;
  return is_binary(patterns.array()) || (network && !network->has_domain(model::Domain::spin)) ? 0 : -1;
}

Value noisy(Call& call) {
  const Value& given = call.value("patterns");
  const std::size_t width = call.about("patterns", pattern_width);
  const double off = call.about("patterns", off_value);
  const Array patterns = as_patterns(given.array(), width);
  const Shape batch = without_axis(patterns.shape(), patterns.rank() - 1);
  if (!call.has("flips") && !call.has("rate") && !call.has("hide")) fail("`noisy` needs `flips`, `rate` or `hide`");
  const auto counts = [&](std::string_view name) {
    return call.has(name) ? read_counts(call, name, batch) : std::vector<std::size_t>(element_count(batch));
  };
  const std::vector<std::size_t> flips = counts("flips");
  const std::vector<std::size_t> hidden = counts("hide");
  const double rate = call.has("rate") ? call.number("rate") : 0;
  if (rate < 0 || rate > 1) call.fail_at("rate", "a rate is from 0 to 1, not {}", rate);
  if (call.has("rate") && call.has("flips")) fail("`flips` and `rate` are two ways to say one thing; give only one");

  Random random(call.fresh_seed());
  ArrayWriter writer(shape_of(given), true);
  std::vector<double> pattern(width);
  std::vector<std::size_t> units(width);
  std::iota(units.begin(), units.end(), 0);
  for (std::size_t row = 0; row < flips.size(); ++row) {
    check_interrupt();
    const std::size_t damaged = flips[row] + hidden[row];
    if (damaged > width) fail("a pattern has {}, so {} cannot be changed", counted(width, "unit"), damaged);
    patterns.copy_to(row * width, pattern);
    for (std::size_t i = 0; i < damaged; ++i) {
      std::swap(units[i], units[i + random.below(width - i)]);
      pattern[units[i]] = i < flips[row] ? 1 + off - pattern[units[i]] : unknown;
    }
    for (std::size_t unit = 0; rate > 0 && unit < width; ++unit)
      if (random.uniform() < rate) pattern[unit] = 1 + off - pattern[unit];
    writer.append(pattern);
  }
  return Value(std::move(writer).finish().marked_boolean(patterns.is_boolean()), given.notes())
      .with_origin(given.origin());
}

Value overlap(Call& call) {
  const std::size_t width = std::max(call.about("a", pattern_width), call.about("b", pattern_width));
  const auto read = [&](const Value& value) { return as_patterns(read_spins(value), width); };
  if (width == 0) fail("patterns with no units have no overlap");
  const Array a = call.about("a", read);
  const Array b = call.about("b", read);
  if (call.boolean("pairs")) {
    if (std::optional<Array> counted = hopfield::overlaps_of_pairs(a, b, call.context())) return *std::move(counted);
    const Array rows = b.reshaped(resolve_reshape(b.shape(), std::array<std::int64_t, 2>{-1, std::int64_t(width)}));
    const Array sums = matmul(call.context(), a, gather(rows, transposing(rows.shape())));
    return combine(Operation::divide, sums, scalar_array(static_cast<double>(width)));
  }
  try {
    const Array products = combine(Operation::multiply, a, b);
    return reduce(Reduction::mean, products, products.rank() - 1);
  } catch (Error& error) {
    throw std::move(error).with_note("`pairs = true` compares each pattern of one batch with each of the other");
  }
}

}  // namespace

extern const Topic patterns_topic{
    "Patterns",
    {
        {"picture(rows...)",
         "A matrix of spins from rows of text: `#` or `+` is 1, `.` or `-` is -1, and `?` is unknown.", picture},
        {"noisy(patterns, flips = ..., rate = ..., hide = ...)",
         "Damages each pattern at random: exactly `flips` units are inverted, or each with probability `rate`, and "
         "`hide` others become `?`. The first axis counts patterns, except in a vector, a state or a `picture`. "
         "`flips` and `hide` may have a count for each pattern.",
         noisy},
        {"overlap(a, b, pairs = false)",
         "The mean product of two spin patterns: 1 if they are equal, and -1 if opposite. A pattern is compared with "
         "each of a batch, and two batches row by row, or with `pairs` each with each.",
         overlap},
        {"pattern_rows(patterns)",
         "Checks that a list of patterns holds only spins, and gives it as [patterns, units].", pattern_rows},
    }};

}  // namespace nnp::language
