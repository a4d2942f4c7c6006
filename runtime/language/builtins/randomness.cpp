#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/language/values/axes.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Indices = std::vector<std::size_t>;

// An array of draw(stream), from a stream of the call's own.
template <typename Draw>
Array draw_array(const Call& call, Shape shape, bool few_values, Draw draw) {
  Random random(call.fresh_seed());
  return generate_array(std::move(shape), few_values, [&](std::span<double> block) {
    for (double& value : block) value = draw(random);
  });
}

Value random(Call& call) { return draw_array(call, call.shape("shape"), false, std::mem_fn(&Random::uniform)); }

Value uniform(Call& call) {
  const double low = call.number("low");
  const double width = call.number("high") - low;
  if (!std::isfinite(width)) fail("`low` and `high` must be finite");
  if (width < 0) fail("`low` is above `high`; the shape comes last, as in `uniform(0, 1, [2, 3])`");
  return draw_array(call, call.shape("shape"), false, [&](Random& stream) { return low + width * stream.uniform(); });
}

Value normal(Call& call) {
  // NumPy's normal(0, 1) would otherwise be an empty array.
  if (call.value("shape").is_scalar() && call.number("shape") == 0)
    call.fail_at("shape", "the shape comes first, as in `normal([2, 3], mean = 0, std = 1)`");
  const double mean = call.number("mean");
  const double spread = call.number("std");
  if (spread < 0) call.fail_at("std", "a standard deviation cannot be negative");
  return draw_array(call, call.shape("shape"), false, [&](Random& stream) { return mean + spread * stream.normal(); });
}

Value randint(Call& call) {
  const std::int64_t low = call.has("high") ? call.integer("low") : 0;
  const std::int64_t high = call.integer(call.has("high") ? "high" : "low");
  if (low >= high) fail("there is no whole number from {} up to but not including {}", low, high);
  return draw_array(call, call.shape("shape"), high - low <= 256, [&](Random& stream) {
    return static_cast<double>(low + static_cast<std::int64_t>(stream.below(high - low)));
  });
}

Value bernoulli(Call& call) {
  const Array chances = call.array("p");
  for (std::size_t i = 0; i < chances.size(); ++i) {
    if (chances[i] < 0 || chances[i] > 1)
      call.fail_at("p", "a probability is from 0 to 1, but this is {}{}", number_text(chances[i]),
                   chances.rank() > 0 ? " at " + position_text(chances.shape(), i) : "");
  }
  const Shape shape = call.has("shape") ? call.shape("shape") : chances.shape();
  SelectionCursor cursor(broadcasting(chances.shape(), shape));
  Random stream(call.fresh_seed());
  return generate_array(shape, true, [&](std::span<double> block) {
    cursor.read(chances, block);
    for (double& value : block) value = std::isnan(value) ? unknown : stream.uniform() < value;
  });
}

// A count stands for the numbers below it.
Value population(const Call& call, std::string_view name) {
  return call.value(name).is_scalar() ? WholeRange{0, call.count(name)} : call.value(name);
}

std::vector<double> read_chances(const Call& call, std::size_t count) {
  const Array given = call.array("p");
  if (given.shape() != Shape{count})
    call.fail_at("p", "expected a probability for each of {} values, but this has the shape {}", count,
                 shape_text(given.shape()));
  std::vector<double> chances = given.to_vector();
  for (const double chance : chances)
    if (!(chance >= 0)) call.fail_at("p", "a probability cannot be {}", number_text(chance));
  const double total = std::reduce(chances.begin(), chances.end());
  if (std::abs(total - 1) > 1e-6) call.fail_at("p", "the probabilities add up to {}, not to 1", total);
  return chances;
}

// The first steps of a shuffle, which remembers only the places that it has changed.
Indices draw_few(Random& stream, std::size_t count, std::size_t wanted) {
  std::unordered_map<std::size_t, std::size_t> changed;
  const auto at = [&](std::size_t place) -> std::size_t& { return changed.try_emplace(place, place).first->second; };
  Indices drawn(wanted);
  for (std::size_t i = 0; i < wanted; ++i) {
    check_interrupt();
    const std::size_t displaced = at(i);
    drawn[i] = std::exchange(at(i + stream.below(count - i)), displaced);
  }
  return drawn;
}

// The first `wanted` of a random order, in which each next item is drawn by its chance among those left.
Indices draw_distinct(Random& stream, std::size_t count, std::size_t wanted, const std::vector<double>& chances) {
  const std::size_t possible = count - std::ranges::count(chances, 0.0);
  if (wanted > possible) fail("{} different values cannot be drawn from {}", wanted, possible);
  // Up to this share of the items, a table of swaps is smaller than a list of them all.
  constexpr std::size_t sparse_share = 16;
  if (chances.empty() && wanted < count / sparse_share) return draw_few(stream, count, wanted);
  Indices order(element_count(std::array{count}));
  std::iota(order.begin(), order.end(), 0);
  if (chances.empty()) {
    for (std::size_t i = 0; i < wanted; ++i) {
      check_interrupt();
      std::swap(order[i], order[i + stream.below(count - i)]);
    }
  } else {  // items arrive after exponential waits
    std::vector<double> waits(count, std::numeric_limits<double>::infinity());
    for (std::size_t i = 0; i < count; ++i)
      if (chances[i] > 0) waits[i] = -std::log1p(-stream.uniform()) / chances[i];
    std::ranges::partial_sort(order, order.begin() + wanted, {}, [&](std::size_t i) {
      check_interrupt();
      return waits[i];
    });
  }
  order.resize(wanted);
  return order;
}

Value choice(Call& call) {
  const Value values = population(call, "values");
  const std::size_t count = call.about("values", [&](const Value&) { return length_of(values); });
  if (count == 0) call.fail_at("values", "there are no values to choose from");
  Shape shape = call.shape("shape");
  const Shape item_shape = without_axis(shape_of(values), 0);
  std::vector<double> chances = call.has("p") ? read_chances(call, count) : std::vector<double>{};
  Random stream(call.fresh_seed());
  Indices picks;
  if (call.boolean("replace")) {
    std::partial_sum(chances.begin(), chances.end(), chances.begin());
    const auto pick = [&]() -> std::size_t {
      check_interrupt();
      if (chances.empty()) return stream.below(count);
      return std::ranges::upper_bound(chances, stream.uniform() * chances.back()) - chances.begin();
    };
    if (values.is(Value::Kind::array) && item_shape.empty()) {
      const auto fill = [&](std::span<double> block) {
        for (double& value : block) value = item_of(values, pick()).number();
      };
      return Value(
                 generate_array(shape, count <= 256, fill).marked_boolean(item_of(values, 0).is(Value::Kind::boolean)))
          .with_origin(values.origin());
    }
    picks.resize(element_count(shape));
    std::ranges::generate(picks, pick);
  } else {
    picks = draw_distinct(stream, count, element_count(shape), chances);
  }
  if (shape.empty()) return item_of(values, picks.front());
  if (shape.size() == 1) return take_rows(values, picks);
  shape.insert(shape.end(), item_shape.begin(), item_shape.end());
  return rearrange(take_rows(values, picks), [&](const Array& rows) { return rows.reshaped(shape); });
}

Value permutation(Call& call) {
  const Value values = population(call, "x");
  const std::size_t count = call.about("x", [&](const Value&) { return length_of(values); });
  Random stream(call.fresh_seed());
  return take_rows(values, draw_distinct(stream, count, count, {}));
}

}  // namespace

extern const Topic randomness_topic{
    "Random numbers",
    {
        {"random(shape = [])", "Numbers drawn evenly from 0 up to but not including 1. With no shape it is one number.",
         random},
        {"uniform(low = 0, high = 1, shape = [])", "Numbers drawn evenly from `low` to `high`.", uniform},
        {"normal(shape = [], mean = 0, std = 1)", "Numbers drawn from a normal distribution.", normal},
        {"randint(low, high = ..., shape = [])",
         "Whole numbers from `low` up to but not including `high`. `randint(n)` is below n.", randint},
        {"bernoulli(p, shape = ...)",
         "1 with probability `p`, and otherwise 0. `bernoulli(pixels / 255)` draws each pixel as a coin.", bernoulli},
        {"choice(values, shape = [], replace = true, p = ...)",
         "Items or rows drawn from `values`, evenly or with the probabilities `p`. A count stands for `0..count`.",
         choice},
        {"permutation(x)", "The items or rows of `x` in a random order. A count stands for `0..count`.", permutation},
    }};

}  // namespace nnp::language
