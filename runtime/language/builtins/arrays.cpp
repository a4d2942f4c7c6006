#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/unicode.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/selection.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/language/values/axes.h"
#include "runtime/language/values/display.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/text.h"

namespace nnp::language {
namespace {

Value len(Call& call) {
  const Value& x = call.value("x");
  if (x.is(Value::Kind::string)) return character_count(x.string());
  if (x.is(Value::Kind::record) && is_table(x.record())) return length_of(x.record().fields.front().second);
  return call.about("x", length_of);
}

Value shape(Call& call) {
  const Shape sizes = shape_of(call.value("x"));
  return index_array({sizes.size()}, sizes);
}

Value size(Call& call) { return element_count(axes_of(call.value("x"))); }

Value ndim(Call& call) { return axes_of(call.value("x")).size(); }

Value labels(Call& call) {
  call.about("x", length_of);
  const Shape sizes = shape_of(call.value("x"));
  const std::size_t axis = read_axis(call, sizes.size());
  const AxisLabels& known = labels_along(call.value("x"), axis);
  if (!known) return WholeRange{0, sizes[axis]};
  List list{{known->size()}};
  std::ranges::transform(*known, std::back_inserter(list.items), value_of_label);
  return list;
}

Value positions(Call& call) {
  const Value counted = WholeRange{0, call.about("x", length_of)};
  return counted.with_origin(positions_along(call, "x", Shape{0}));
}

Array filled(Shape shape, double value) {
  return generate_array(std::move(shape), false, [&](std::span<double> block) {
    tabulate_in_vectors(block.data(), block.size(), [=](std::size_t) { return value; });
  });
}

Value zeros(Call& call) { return filled(call.shape("shape"), 0); }

Value ones(Call& call) { return filled(call.shape("shape"), 1); }

Value full(Call& call) {
  const Shape shape = call.shape("shape");
  const Value& value = call.value("value");
  if (value.is(Value::Kind::number)) return Value(filled(shape, value.number())).with_origin(value.origin());
  if (!value.is_numeric()) check_item_count(element_count(shape));
  const Value source = value.is_numeric() || !shape_of(value).empty() ? value : Value(List{{1}, {value}});
  return rearrange(source, [&](const Array& array) { return gather(array, broadcasting(array.shape(), shape)); });
}

// A vector whose i-th element is element(i).
template <typename Element>
Array tabulate(std::size_t count, Element element) {
  double first = 0;
  return generate_array({count}, false, [&](std::span<double> block) {
    tabulate_in_vectors(block.data(), block.size(),
                        [=](std::size_t i) { return element(first + static_cast<int>(i)); });
    first += static_cast<double>(block.size());
  });
}

Value eye(Call& call) {
  const std::size_t rows = call.count("rows");
  const std::size_t columns = call.has("columns") ? call.count("columns") : rows;
  const std::int64_t offset = call.integer("k");
  std::vector<std::uint8_t> bytes(element_count(std::array{rows, columns}));
  for (std::size_t row = 0; row < rows; ++row)
    if (const std::size_t column = row + offset; column < columns) bytes[row * columns + column] = 1;
  return Array({rows, columns}, std::move(bytes), {0, 1});
}

double finite(const Call& call, std::string_view name) {
  const double number = call.number(name);
  if (std::isinf(number)) call.fail_at(name, "`{}` must be finite", name);
  return number;
}

Value arange(Call& call) {
  const double start = call.has("stop") ? finite(call, "start") : 0;
  const double stop = finite(call, call.has("stop") ? "stop" : "start");
  const double step = finite(call, "step");
  if (step == 0) call.fail_at("step", "the step cannot be 0");
  const std::size_t count = Value(std::max(std::ceil((stop - start) / step), 0.0)).count();
  return tabulate(count, [=](double i) { return start + i * step; });
}

// `count` values from `start` to `stop`, with at(steps taken, steps in all) between them.
template <typename At>
Array spaced(const Call& call, double start, double stop, At at) {
  const std::size_t count = call.count("num");
  const double steps = static_cast<double>(count) - (call.boolean("endpoint") ? 1 : 0);
  return tabulate(count, [=](double i) { return i == 0 ? start : i == steps ? stop : at(i, steps); });
}

Value linspace(Call& call) {
  const double start = finite(call, "start");
  const double stop = finite(call, "stop");
  return spaced(call, start, stop, [=](double i, double steps) { return start + (stop - start) * i / steps; });
}

Value geomspace(Call& call) {
  const double start = finite(call, "start");
  const double stop = finite(call, "stop");
  if (start == 0 || stop == 0 || (start < 0) != (stop < 0))
    fail("a geometric sequence cannot go from {} to {}: the ends must have one sign, and neither may be 0",
         number_text(start), number_text(stop));
  const double first = std::log10(std::abs(start));
  const double last = std::log10(std::abs(stop));
  const Array exponents =
      spaced(call, first, last, [=](double i, double steps) { return first + (last - first) * i / steps; });
  Array values = combine(Operation::power, scalar_array(10), exponents);
  const std::span each = values.own_values();
  for (std::size_t i = 0; i < each.size(); ++i)
    each[i] = i == 0 || start == stop ? start : std::copysign(each[i], start);
  if (each.size() > 1 && call.boolean("endpoint")) each.back() = stop;
  return values;
}

Value diag(Call& call) {
  const Array x = call.array("x");
  const std::int64_t offset = call.integer("k");
  const std::size_t down = std::max<std::int64_t>(-offset, 0);
  const std::size_t across = std::max<std::int64_t>(offset, 0);
  if (x.rank() == 1) {
    const std::size_t side = x.size() + down + across;
    Array matrix = filled({side, side}, 0);
    for (std::size_t i = 0; i < x.size(); ++i) matrix.set((down + i) * side + across + i, x[i]);
    return matrix;
  }
  if (x.rank() != 2) call.about("x", [](const Value& given) { given.refuse("a vector or a matrix"); });
  const std::size_t columns = x.shape()[1];
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; down + i < x.shape()[0] && across + i < columns; ++i)
    positions.push_back((down + i) * columns + across + i);
  return x.take({positions.size()}, positions);
}

// Zeroes each matrix's elements on one side of the k-th diagonal.
Value triangle(const Call& call, bool upper) {
  const Array x = call.array("x");
  if (x.rank() < 2) call.about("x", [](const Value& given) { given.refuse("a matrix"); });
  const std::int64_t offset = call.integer("k");
  const std::size_t rows = x.shape()[x.rank() - 2];
  const std::size_t columns = x.shape().back();
  ArrayWriter writer(x.shape(), has_few_values(x));
  std::vector<double> values(x.size() > 0 ? columns : 0);
  for (std::size_t row = 0; row * columns < x.size(); ++row) {
    x.copy_to(row * columns, values);
    const std::int64_t diagonal = static_cast<std::int64_t>(row % rows) + offset + (upper ? 0 : 1);
    const auto edge = values.begin() + std::clamp<std::int64_t>(diagonal, 0, columns);
    std::fill(upper ? values.begin() : edge, upper ? edge : values.end(), 0.0);
    writer.append(values);
  }
  return std::move(writer).finish().marked_boolean(x.is_boolean());
}

}  // namespace

extern const Topic arrays_topic{
    "Arrays",
    {
        {"len(x)", "The number of items along an array's first axis, of rows in a table, or of characters in a string.",
         len, false, GivesLength{}},
        {"shape(x)", "The size of each axis. A number has none.", shape},
        {"size(x)", "The number of elements.", size},
        {"ndim(x)", "The number of axes.", ndim},
        {"labels(x, axis = 0)",
         "The labels along an axis of some units, or of their values in a state. An axis without labels gives its "
         "positions. `labels(x)[x == 1]` names the units that are on.",
         labels},
        {"_positions(x)", "Those along the first axis, unless it has numbers for labels.", positions},
        {"zeros(shape)", "An array of zeros. A shape is a count, or a list of counts such as `[2, 3]`.", zeros},
        {"ones(shape)", "An array of ones.", ones},
        {"full(shape, value)", "An array with `value` everywhere, such as `full(9, ?)`. An array is broadcast.", full},
        {"eye(rows, columns = ..., k = 0)", "A matrix with ones on the `k`-th diagonal and zeros elsewhere.", eye},
        {"arange(start, stop = ..., step = 1)",
         "The numbers from `start` up to but not including `stop`. `arange(n)` counts from 0.", arange},
        {"linspace(start, stop, num = 50, endpoint = true)", "`num` evenly spaced numbers from `start` to `stop`.",
         linspace},
        {"geomspace(start, stop, num = 50, endpoint = true)",
         "`num` numbers from `start` to `stop`, each the same multiple of the one before.", geomspace},
        {"diag(x, k = 0)", "The `k`-th diagonal of a matrix, or a matrix with a vector on that diagonal.", diag},
        {"triu(x, k = 0)", "A matrix with zeros below its `k`-th diagonal.",
         [](Call& call) { return triangle(call, true); }},
        {"tril(x, k = 0)", "A matrix with zeros above its `k`-th diagonal.",
         [](Call& call) { return triangle(call, false); }},
    }};

}  // namespace nnp::language
