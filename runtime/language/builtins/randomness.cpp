#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_map>

#include "runtime/array/order.h"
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

// Random::below for one bound, with a multiplication in place of each division.
class Below {
 public:
  explicit Below(std::uint64_t bound) : bound_(bound), uneven_(-bound % bound), inverse_(UINT64_MAX / bound) {}

  std::int64_t operator()(Random& stream) const {
    std::uint64_t drawn = stream.bits();
    while (drawn < uneven_) drawn = stream.bits();
    const std::uint64_t rest =
        drawn - static_cast<std::uint64_t>(static_cast<__uint128_t>(drawn) * inverse_ >> 64) * bound_;
    return static_cast<std::int64_t>(std::min(rest, rest - bound_));
  }

 private:
  std::uint64_t bound_;
  std::uint64_t uneven_;
  std::uint64_t inverse_;
};

// An array whose blocks fill(stream, block) draws, from a stream of the call's own.
template <typename Fill>
Value draw_blocks(const Call& call, bool few_values, Fill fill) {
  Shape shape = call.shape("shape");
  Random stream(call.fresh_seed());
  if (double only = 0; shape.empty()) return fill(stream, std::span(&only, 1)), only;
  return generate_array(std::move(shape), few_values, [&](std::span<double> block) { fill(stream, block); });
}

template <typename Draw>
Value draw_array(const Call& call, bool few_values, Draw draw) {
  return draw_blocks(call, few_values, [&](Random& stream, std::span<double> block) {
    for (double& value : block) value = draw(stream);
  });
}

Value random(Call& call) {
  return draw_array(call, false, [](Random& stream) { return stream.uniform(); });
}

Value uniform(Call& call) {
  const double low = call.number("low");
  const double width = call.number("high") - low;
  if (!std::isfinite(width)) fail("`low` and `high` must be finite");
  if (width < 0) fail("`low` is above `high`; the shape comes last, as in `uniform(0, 1, [2, 3])`");
  return draw_array(call, false, [=](Random& stream) { return low + width * stream.uniform(); });
}

Value normal(Call& call) {
  // NumPy's normal(0, 1) would otherwise be an empty array.
  if (call.value("shape").is_scalar() && call.number("shape") == 0)
    call.fail_at("shape", "the shape comes first, as in `normal([2, 3], mean = 0, std = 1)`");
  const double mean = call.number("mean");
  const double spread = call.number("std");
  if (spread < 0) call.fail_at("std", "a standard deviation cannot be negative");
  // As Random::normal, a step at a time for the whole block.
  return draw_blocks(call, false, [=](Random& stream, std::span<double> block) {
    std::array<double, block_size> angles;
    for (std::size_t i = 0; i < block.size(); ++i) {
      block[i] = 1 - stream.uniform();
      angles[i] = 2 * std::numbers::pi * stream.uniform();
    }
    elementary::log(block);
    for (double& value : block) value *= -2;
    elementary::sqrt(block);
    elementary::cos({angles.data(), block.size()});
    for (std::size_t i = 0; i < block.size(); ++i) block[i] = mean + spread * (block[i] * angles[i]);
  });
}

Value randint(Call& call) {
  const std::int64_t low = call.has("high") ? call.integer("low") : 0;
  const std::int64_t high = call.integer(call.has("high") ? "high" : "low");
  if (low >= high) fail("there is no whole number from {} up to but not including {}", low, high);
  return draw_array(call, high - low <= 256, [low, below = Below(high - low)](Random& stream) {
    return static_cast<double>(low + below(stream));
  });
}

Value bernoulli(Call& call) {
  const Array chances = call.array("p");
  const bool are_in_range =
      chances.size() > block_size && reduce(Reduction::min, chances)[0] >= 0 && reduce(Reduction::max, chances)[0] <= 1;
  for (std::size_t i = 0; !are_in_range && i < chances.size(); ++i) {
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
      if (i % block_size == 0) check_interrupt();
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
    const auto pick = [&, below = Below(count)](std::span<double> block) {
      for (double& place : block)
        place = chances.empty() ? static_cast<double>(below(stream)) : stream.uniform() * chances.back();
      if (!chances.empty()) replace_by_places(chances, block, true);
    };
    if (values.is(Value::Kind::array) && item_shape.empty()) {
      const auto fill = [&, range = values.range()](std::span<double> block) {
        pick(block);
        const Array* pool = range ? nullptr : &values.elements();
        for (double& value : block) value = range ? range->first + value : (*pool)[static_cast<std::int64_t>(value)];
      };
      return Value(
                 generate_array(shape, count <= 256, fill).marked_boolean(item_of(values, 0).is(Value::Kind::boolean)))
          .with_origin(values.origin());
    }
    const Array places = generate_array(shape, false, pick);
    picks.assign(places.values().begin(), places.values().end());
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
