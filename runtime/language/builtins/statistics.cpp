#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/array/elementwise.h"
#include "runtime/array/index.h"
#include "runtime/array/join.h"
#include "runtime/array/order.h"
#include "runtime/array/shape.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/values/axes.h"
#include "runtime/language/values/text.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::language {
namespace {

using Lane = std::span<double>;

bool is_unknown(double value) { return std::isnan(value); }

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
  const auto& others = call.rest();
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
      return std::ranges::any_of(lane, is_unknown) ? unknown : function(lane);
    });
  });
}

Array variance(const Array& x, Axis axis, double ddof) {
  const auto count = static_cast<double>(axis ? x.shape()[*axis] : x.size());
  if (count <= ddof) fail("a variance with ddof = {} needs more than {} values", number_text(ddof), count);
  if (axis) {
    return reduce_lanes(x, axis, [&](Lane lane) {
      const double mean = std::reduce(lane.begin(), lane.end()) / count;
      double squares = 0;
      for (const double value : lane) squares += (value - mean) * (value - mean);
      return squares / (count - ddof);
    });
  }
  const double mean = reduce(Reduction::mean, x)[0];
  const Array squares = map_elements(x, [&](double value) { return (value - mean) * (value - mean); });
  return scalar_array(reduce(Reduction::sum, squares)[0] / (count - ddof));
}

Value var(Call& call) {
  return reduce_argument(call, [&](const Array& x, Axis axis) { return variance(x, axis, call.number("ddof")); });
}

Value standard_deviation(Call& call) { return map_elements(var(call).array(), ::sqrt); }

double quantile_of(Lane lane, double share) {
  const double place = share * static_cast<double>(lane.size() - 1);
  const auto below = lane.begin() + static_cast<std::ptrdiff_t>(place);
  select_nth(lane, below - lane.begin());
  const double past = place - std::floor(place);
  if (past == 0) return *below;
  const double above = *std::min_element(below + 1, lane.end());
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
  const double greatest = std::ranges::max(lane);
  return std::isinf(greatest) ? greatest : inference::log_sum_exp(lane);
}

double least_position(Lane lane) { return static_cast<double>(std::ranges::min_element(lane) - lane.begin()); }
double greatest_position(Lane lane) { return static_cast<double>(std::ranges::max_element(lane) - lane.begin()); }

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
  return transform_lanes(x, read_optional_axis(call, x.rank()),
                         [](Lane lane) { std::partial_sum(lane.begin(), lane.end(), lane.begin(), Step{}); });
}

Value diff(Call& call) {
  Array x = call.array("x");
  const std::size_t axis = read_axis(call, x.rank());
  const auto part = [&](Slice slice) {
    std::vector<Index> indices(axis + 1, Slice{});
    indices.back() = slice;
    return gather(x, indexing(x.shape(), indices));
  };
  for (std::size_t left = std::min(call.count("n"), x.shape()[axis]); left > 0; --left)
    x = combine(Operation::subtract, part({.start = 1}), part({.stop = -1}));
  return x;
}

Value bincount(Call& call) {
  const Array x = call.array("x");
  const Array weights = call.array("weights");
  if (weights.rank() > 0 && weights.shape() != x.shape())
    call.fail_at("weights", "the weights have the shape {}, but the values have {}", shape_text(weights.shape()),
                 shape_text(x.shape()));
  std::vector<double> counts(element_count(std::array{call.count("minlength")}));
  for (std::size_t i = 0; i < x.size(); ++i) {
    check_interrupt();
    const std::size_t bin = call.about("x", [&](const Value&) { return Value(x[i]).count(); });
    if (bin >= counts.size()) counts.resize(element_count(std::array{bin + 1}));
    counts[bin] += weights[weights.rank() > 0 ? i : 0];
  }
  return Array({counts.size()}, counts);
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
  for (std::size_t i = 0; i < x.size(); ++i) {
    check_interrupt();
    low = std::fmin(low, x[i]);
    high = std::fmax(high, x[i]);
  }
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
  for (std::size_t i = 0; i < x.size(); ++i) {
    check_interrupt();
    if (x[i] >= edges.front() && x[i] <= edges.back())
      ++counts[std::upper_bound(edges.begin(), edges.end() - 1, x[i]) - edges.begin() - 1];
  }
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
         "The least element of an array, or the least of some numbers.", extreme<Reduction::min>},
        {"max(x, others..., axis = ..., keepdims = false)",
         "The greatest element of an array, or the greatest of some numbers.", extreme<Reduction::max>},
        {"argmin(x, axis = ..., keepdims = false)", "The position of the first least element.",
         position_by_lane<least_position>},
        {"argmax(x, axis = ..., keepdims = false)", "The position of the first greatest element.",
         position_by_lane<greatest_position>},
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
