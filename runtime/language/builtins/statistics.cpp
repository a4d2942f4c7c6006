#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "runtime/array/elementwise.h"
#include "runtime/array/index.h"
#include "runtime/array/join.h"
#include "runtime/array/order.h"
#include "runtime/array/shape.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/axes.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

using Lane = std::span<const double>;

template <Reduction reduction>
Array reduce_by(const Array& x, Axis axis) {
  return reduce(reduction, x, axis);
}

template <Reduction reduction>
Value reducing(Call& call) {
  return reduce_argument(call, reduce_by<reduction>);
}

// Python's min(a, b, c) of numbers, and NumPy's min(x, axis) of an array.
template <Reduction reduction>
Value extreme(Call& call) {
  const std::span others = call.rest();
  const Value& x = call.value("x");
  if (others.empty()) return reducing<reduction>(call).with_origin(x.origin());
  if (!call.has("axis") && !x.is_scalar() && others.size() == 1 && others[0].value.is_scalar())
    return reduce_argument(call, others[0].value, reduce_by<reduction>).with_origin(x.origin());
  std::vector<Value> all{x};
  for (const Argument& other : others) all.push_back(other.value);
  if (call.has("axis") || !std::ranges::all_of(all, &Value::is_scalar))
    throw Error("expected one array, or several numbers")
        .with_note("`minimum(a, b)` and `maximum(a, b)` compare arrays element by element");
  return rearrange(stack_values(std::move(all)), [](const Array& numbers) { return reduce(reduction, numbers); });
}

Value reduce_each_lane(const Call& call, const std::function<double(Lane)>& function) {
  return reduce_argument(call, [&](const Array& x, Axis axis) {
    return reduce_lanes(x, axis, [&](Lane lane) {
      if (lane.empty()) call.fail_at("x", "this array is empty");
      return function(lane);
    });
  });
}

// The sum of what `change` makes of the lane, a block at a time.
template <typename Change>
double sum_of_changed(Lane lane, Change change) {
  if (lane.size() > block_size) {
    check_interrupt();
    const std::size_t half = (lane.size() / block_size + 1) / 2 * block_size;
    return sum_of_changed(lane.first(half), change) + sum_of_changed(lane.subspan(half), change);
  }
  std::array<double, block_size> block;
  change(lane.data(), std::span(block.data(), lane.size()));
  return fold(Operation::add, {block.data(), lane.size()});
}

Array variance(const Array& x, Axis axis, double ddof) {
  const auto count = static_cast<double>(axis ? x.shape()[*axis] : x.size());
  if (count <= std::max(ddof, 0.0))
    fail("a variance with ddof = {} needs more than {} values", number_text(ddof), count);
  if (!axis && x.palette()) {  // which stay bytes
    const Array squares =
        combine(Operation::power, combine(Operation::subtract, x, reduce(Reduction::mean, x)), scalar_array(2));
    return scalar_array(reduce(Reduction::sum, squares)[0] / (count - ddof));
  }
  return reduce_lanes(x, axis, [&](Lane lane) {
    const auto square = [mean = fold(Operation::add, lane) / count](const double* values, std::span<double> out) {
      tabulate_in_vectors(out.data(), out.size(),
                          [=](std::size_t i) { return (values[i] - mean) * (values[i] - mean); });
    };
    return sum_of_changed(lane, square) / (count - ddof);
  });
}

Value var(Call& call) {
  return reduce_argument(call, [&](const Array& x, Axis axis) { return variance(x, axis, call.number("ddof")); });
}

Value standard_deviation(Call& call) { return map_blocks(var(call).array(), elementary::sqrt); }

double quantile_of(Lane given, double share) {
  if (std::isnan(fold(Operation::maximum, given))) return unknown;
  std::vector<double> lane(given.begin(), given.end());
  const double place = share * static_cast<double>(lane.size() - 1);
  const auto below = lane.begin() + static_cast<std::ptrdiff_t>(place);
  select_nth(lane, below - lane.begin());
  const double past = place - std::floor(place);
  if (past == 0) return *below;
  const double above = fold(Operation::minimum, {below + 1, lane.end()});
  return std::isinf(*below) || std::isinf(above) ? *below + above : std::lerp(*below, above, past);
}

Value quantile(Call& call) {
  const Array shares = call.array("q");
  if (shares.rank() > 1 || shares.size() == 0) call.fail_at("q", "expected a number, or a list of numbers");
  std::vector<Array> results;
  for (const double share : shares.to_vector()) {
    if (std::isnan(share) || share < 0 || share > 1)
      call.fail_at("q", "a quantile is from 0 to 1, not {}", number_text(share));
    results.push_back(reduce_each_lane(call, [&](Lane lane) { return quantile_of(lane, share); }).array());
  }
  return shares.rank() == 0 ? results.front() : stack(results);
}

double log_sum_exp(Lane lane) {
  const double greatest = fold(Operation::maximum, lane);
  if (!std::isfinite(greatest)) return greatest;
  double total = sum_of_changed(lane, [greatest](const double* values, std::span<double> out) {
    tabulate_in_vectors(out.data(), out.size(), [=](std::size_t i) { return values[i] - greatest; });
    elementary::exp(out);
  });
  elementary::log({&total, 1});
  return greatest + total;
}

// Of the greatest element once each is multiplied by the sign. Eight searches run side by side.
template <int sign>
double extreme_position(Lane lane) {
  using Eight [[gnu::vector_size(8 * sizeof(double))]] = double;
  constexpr double endless = std::numeric_limits<double>::infinity();
  std::array<double, 8> padded;
  if (lane.size() < padded.size()) {
    padded.fill(lane.back());
    std::ranges::copy(lane, padded.begin());
    lane = padded;
  }
  return in_vectors([=](auto) {
    Eight best = Eight{} - endless;
    Eight places{};
    Eight gaps{};
    for (std::size_t next = 0; next < lane.size(); next += 8) {
      const auto first = static_cast<std::int64_t>(std::min(next, lane.size() - 8));
      Eight values;
      std::memcpy(&values, &lane[first], sizeof values);
      values *= sign;
      places = values > best ? Eight{} + static_cast<double>(first) : places;
      best = values > best ? values : best;
      gaps = values != values ? values : gaps;  // NOLINT(misc-redundant-expression)
    }
    if (__builtin_reduce_or(gaps != 0)) return unknown;
    places += Eight{0, 1, 2, 3, 4, 5, 6, 7};
    return __builtin_reduce_min(best == __builtin_reduce_max(best) ? places : Eight{} + endless);
  });
}

template <double (*function)(Lane)>
Value by_lane(Call& call) {
  return reduce_each_lane(call, function);
}

template <double (*function)(Lane)>
Value position_by_lane(Call& call) {
  const auto read = [&](const Value& axes) { return read_axes(axes, call.array("x").rank()); };
  const Origin origin =
      positions_along(call, "x", call.has("axis") ? std::optional(call.about("axis", read)) : std::nullopt);
  return reduce_each_lane(call, function).with_origin(origin);
}

template <typename Step>
Value accumulating(Call& call) {
  const Array x = call.array("x");
  return transform_lanes(x, read_optional_axis(call, x.rank()), [](std::span<double> lane) {
    std::partial_sum(lane.begin(), lane.end(), lane.begin(), Step{});
  });
}

Value diff(Call& call) {
  Array x = call.array("x");
  const std::size_t axis = read_axis(call, x.rank());
  const auto part = [&](Slice slice) {
    std::vector<Index> indices(axis + 1, Slice{});
    indices.back() = slice;
    return indexing(x.shape(), indices);
  };
  for (std::size_t left = std::min(call.count("n"), x.shape()[axis]); left > 0; --left) {
    x = combine(Operation::subtract, gather(x, part({.start = 1})), gather(x, part({.stop = -1})));
  }
  return x;
}

Value bincount(Call& call) {
  const Array x = call.array("x");
  const Array weights = call.array("weights");
  if (weights.rank() > 0 && weights.shape() != x.shape())
    call.fail_at("weights", "the weights have the shape {}, but the values have {}", shape_text(weights.shape()),
                 shape_text(x.shape()));
  const auto bin_of = [&](double value) { return call.about("x", [&](const Value&) { return Value(value).count(); }); };
  const std::size_t needed = x.size() == 0 ? 0 : bin_of(reduce(Reduction::max, x)[0]) + 1;
  Array result = Array::unwritten({std::max(needed, call.count("minlength"))});
  const std::span counts = result.own_values();
  std::ranges::fill(counts, 0);
  std::size_t next = 0;
  for_each_block(x, [&](Lane block) {
    std::array<double, block_size> buffer;
    const std::size_t step = weights.rank() > 0;
    const double* shares = view_of(weights, step * next, step ? block.size() : 1, buffer.data()).data();
    for (std::size_t i = 0; i < block.size(); ++i) {
      const auto bin_at = [&](std::size_t place) { return static_cast<std::int32_t>(std::max(block[place], 0.0)); };
      if (i + 32 < block.size()) __builtin_prefetch(&counts[bin_at(i + 32)], 1);
      const std::int32_t bin = bin_at(i);
      counts[bin == block[i] ? bin : bin_of(block[i])] += shares[step * i];
    }
    next += block.size();
  });
  return result;
}

std::vector<double> bin_edges(const Call& call, const Array& x) {
  if (!call.value("bins").is_scalar()) {
    std::vector<double> edges = call.array("bins").to_vector();
    if (edges.size() < 2 || std::ranges::adjacent_find(edges, std::not_fn(std::less{})) != edges.end())
      call.fail_at("bins", "the bins' edges must be two or more rising numbers");
    return edges;
  }
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for_each_block(x, [&](Lane block) {
    const std::array ends{fold(Operation::minimum, block), fold(Operation::maximum, block)};
    for (const double value : std::isnan(ends[0]) ? block : Lane(ends)) {
      low = std::fmin(low, value);
      high = std::fmax(high, value);
    }
  });
  if (call.has("range")) {
    const Array range = call.array("range");
    if (range.size() != 2 || !(range[0] < range[1])) call.fail_at("range", "expected a range such as [0, 1]");
    std::tie(low, high) = std::pair(range[0], range[1]);
  }
  if (!std::isfinite(high - low)) fail("these values have no finite range to divide into bins; give `range`");
  if (low == high) std::tie(low, high) = std::pair(low - 0.5, high + 0.5);
  const std::size_t bins = call.count("bins", 1);
  std::vector<double> edges(element_count(std::array{bins + 1}), high);
  for (std::size_t i = 0; i < bins; ++i)
    edges[i] = low + (high - low) * static_cast<double>(i) / static_cast<double>(bins);
  return edges;
}

Value histogram(Call& call) {
  const Array x = call.array("x");
  const std::vector<double> edges = bin_edges(call, x);
  const std::size_t bins = edges.size() - 1;
  std::vector<double> counts(bins);
  for_each_block(x, [&](Lane block) {
    std::array<double, block_size> places;
    std::ranges::copy(block, places.begin());
    replace_by_places(std::span(edges).subspan(1, bins - 1), {places.data(), block.size()}, true);
    for (std::size_t i = 0; i < block.size(); ++i)
      if (block[i] >= edges.front() && block[i] <= edges.back()) ++counts[static_cast<std::uint32_t>(places[i])];
  });
  std::vector<double> centres(bins);
  for (std::size_t bin = 0; bin < bins; ++bin) centres[bin] = std::midpoint(edges[bin], edges[bin + 1]);
  return Record{
      {{"centres", Array({bins}, centres)}, {"counts", Array({bins}, counts)}, {"edges", Array({bins + 1}, edges)}}};
}

}  // namespace

extern const Topic statistics_topic{
    "Sums and statistics",
    {
        {"sum(x, axis = ..., keepdims = false)",
         "The sum of all the elements, or along an axis or a list of axes. `keepdims` leaves those axes with size 1. "
         "A `?` makes the sum `?`: `sum(x[known(x)])` leaves unknown values out.",
         reducing<Reduction::sum>},
        {"mean(x, axis = ..., keepdims = false)", "The mean of the elements.", reducing<Reduction::mean>},
        {"prod(x, axis = ..., keepdims = false)", "The product of the elements.", reducing<Reduction::product>},
        {"min(x, others..., axis = ..., keepdims = false)",
         "The least element of an array, or the least of some numbers.", extreme<Reduction::min>, false,
         Operation::minimum},
        {"max(x, others..., axis = ..., keepdims = false)",
         "The greatest element of an array, or the greatest of some numbers.", extreme<Reduction::max>, false,
         Operation::maximum},
        {"argmin(x, axis = ..., keepdims = false)", "The position of the first least element.",
         position_by_lane<extreme_position<-1>>},
        {"argmax(x, axis = ..., keepdims = false)", "The position of the first greatest element.",
         position_by_lane<extreme_position<1>>},
        {"any(x, axis = ..., keepdims = false)", "Whether some element is true.", reducing<Reduction::any>},
        {"all(x, axis = ..., keepdims = false)", "Whether every element is true.", reducing<Reduction::all>},
        {"var(x, axis = ..., ddof = 0, keepdims = false)",
         "The variance: the squared distances from the mean, over their count less `ddof`.", var},
        {"std(x, axis = ..., ddof = 0, keepdims = false)", "The standard deviation, which is the root of `var`.",
         standard_deviation},
        {"median(x, axis = ..., keepdims = false)", "The middle element, or the mean of the middle two.",
         [](Call& call) { return reduce_each_lane(call, [](Lane lane) { return quantile_of(lane, 0.5); }); }},
        {"quantile(x, q, axis = ..., keepdims = false)",
         "The value that a share `q` of the elements lie below, interpolated. `q` may be a list.", quantile},
        {"logsumexp(x, axis = ..., keepdims = false)", "`log(sum(exp(x)))`, without overflow.", by_lane<log_sum_exp>},
        {"cumsum(x, axis = ...)", "The running sums.", accumulating<std::plus<>>},
        {"cumprod(x, axis = ...)", "The running products.", accumulating<std::multiplies<>>},
        {"diff(x, n = 1, axis = -1)", "The differences between neighbours, taken `n` times.", diff},
        {"bincount(x, weights = 1, minlength = 0)", "How often each whole number from 0 up occurs.", bincount},
        {"histogram(x, bins = 10, range = ...)",
         "Counts the known elements in bins, and gives a record of `centres`, `counts` and `edges`. `bins` is a count "
         "or the edges. A bin includes its lower edge, and the last bin both.",
         histogram},
    }};

}  // namespace nnp::language
