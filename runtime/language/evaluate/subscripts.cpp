#include "runtime/language/evaluate/subscripts.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/suggest.h"
#include "runtime/language/elaborate/formula.h"
#include "runtime/language/evaluate/operators.h"
#include "runtime/language/values/labels.h"
#include "runtime/language/values/units.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

// One axis of something that is being indexed.
class IndexedAxis {
 public:
  IndexedAxis(const Value& target, const Shape& shape, std::size_t axis, const Subscript& subscript)
      : target_(target),
        units_(target.as<Units>()),
        rest_(std::span(shape).subspan(axis)),
        labels_(labels_along(target, axis)),
        numbers_are_labels_((units_ || !subscript.is_position) && has_number_labels(labels_)) {}

  std::size_t position(const Value& given) const {
    if (given.is(Kind::string) && !labels_)
      fail("this axis{} has no labels, so it cannot be indexed by a string", units_ ? " of " + owner() : "");
    if (numbers_are_labels_) check_not_position(given);
    if (numbers_are_labels_ || given.is(Kind::string))
      return position_of_label(labels_, given, [&] { return owner(); });
    const std::int64_t index = given.integer();
    if (!units_) return resolve_index(index, length());
    if (index < 0) refuse_negative(index);
    if (std::cmp_less(index, length())) return index;
    fail("index {} is past the end of {}, which has {} along this axis", index, owner(), counted(length(), "unit"));
  }

  nnp::Index read(const Value& given) const {
    if (holds_units(given)) fail("the place that is assigned to cannot depend on the values of units");
    if (given.is(Kind::boolean)) given.refuse("an index");
    if (given.is(Kind::array)) {
      if (given.elements().is_boolean()) return given.elements();
      check_not_mask(given);
      if (!units_ && !numbers_are_labels_) return given.elements();
    }
    if (shape_of(given).empty()) return static_cast<std::int64_t>(position(given));
    return map_values(given, [&](const Value& each) -> Value { return position(each); }).elements();
  }

  nnp::Index read(const Slice& slice) const {
    if (numbers_are_labels_ && (slice.start || slice.stop)) refuse_slice(slice);
    if (units_ && slice.start.value_or(0) < 0) refuse_negative(*slice.start);
    // NumPy would cut the slice short, and with it a constraint or a connection.
    const auto size = static_cast<std::int64_t>(length());
    const bool starts_outside = slice.start && *slice.start > (slice.step > 0 ? size : size - 1);
    const bool stops_outside = slice.stop && (*slice.stop > size || *slice.stop < -size - (slice.step < 0 ? 1 : 0));
    if ((starts_outside || stops_outside) && holds_units(target_)) {
      throw Error(text("this slice goes past the end of {}, which has {} along this axis",
                       units_ ? owner() : "the array", counted(length(), "unit")))
          .with_note("to stop at the end, write `x[i:min(j, len(x))]`");
    }
    return slice;
  }

 private:
  std::size_t length() const { return rest_.front(); }
  std::string owner() const { return units_ ? units_->name() : "this axis"; }

  [[noreturn]] void refuse_negative(std::int64_t index) const {
    throw Error(text("an index into {} cannot be negative, but this is {}", owner(), index))
        .with_note("to wrap around, write `(i - 1) % n`");
  }

  [[noreturn]] void refuse_slice(const Slice& slice) const {
    const std::string range = slice.start && slice.stop ? text("{}..{}", *slice.start, *slice.stop) : "a..b";
    throw Error(text("a slice counts positions, but {} has numbers for labels", owner()))
        .with_note(text("`x[{}]` takes a range of labels, and `x[labels(x)[i:j]]` one of positions", range));
  }

  // Positions along a longer axis may well be the labels of this one, as in `units x[nonzero(open)]`.
  void check_not_position(const Value& given) const {
    const std::size_t among = given.origin().positions_among;
    if (among == 0 || among > length()) return;
    throw Error(text("this gives positions, but {} is indexed by its labels", owner()))
        .with_note("`labels(x)[i]` is the label at position i; if i is a label already, write `1 * i`");
  }

  // A state also picks from a table of its units' values, as in `["out", "in"][state.take]`.
  void check_not_mask(const Value& given) const {
    if (!given.origin().two_valued_units) return;
    const Array& values = given.elements();
    const Shape& shape = values.shape();
    constexpr std::size_t longest_table = 3;
    const bool fits = shape.back() == length() ||
                      (shape.size() <= rest_.size() && std::equal(shape.begin(), shape.end(), rest_.begin()));
    if (!fits && length() <= longest_table) return;
    // An assignment may have put other numbers in.
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (std::abs(values[index]) > 1) return;
    }
    throw Error("these are the values of units, which as indices would only pick the same two items again and again")
        .with_note("`x[state == 1]` is a mask of the units that are on, and `x[1 * state]` takes them as indices");
  }

  const Value& target_;
  const Units* units_;
  std::span<const std::size_t> rest_;  // the lengths of this axis and those after it
  const AxisLabels& labels_;
  bool numbers_are_labels_;
};

[[noreturn]] void refuse_extra_index(const Value& target, const Shape& shape, std::size_t used) {
  if (const Units* units = target.as<Units>())
    fail("{} takes only {} here", units->name(), shape.size() == 1 ? "1 index" : text("{} indices", shape.size()));
  fail("this indexes {} axes, but the array has the shape {}", used, shape_text(shape));
}

}  // namespace

Subscripts evaluate_subscripts(Evaluator& evaluator, const syntax::Index& node, Frame& frame) {
  const auto bound = [&](const syntax::ExpressionPointer& given) {
    return given ? std::optional(evaluator.evaluate_as(*given, frame, &Value::integer)) : std::nullopt;
  };
  Subscripts subscripts;
  subscripts.reserve(node.subscripts.size());
  for (const syntax::Subscript& each : node.subscripts) {
    const syntax::Expression* first = each.start ? each.start.get() : each.stop.get();
    Subscript& subscript = subscripts.emplace_back(Value(), first ? &first->span : nullptr, frame.scope->is_library);
    if (each.is_slice) {
      subscript.choice = Slice{bound(each.start), bound(each.stop), bound(each.step).value_or(1)};
    } else {
      subscript.choice = evaluator.evaluate(*each.start, frame);
    }
  }
  return subscripts;
}

std::vector<nnp::Index> read_indices(const Value& target, const Shape& shape, const Subscripts& subscripts) {
  std::vector<nnp::Index> indices;
  indices.reserve(subscripts.size());
  std::size_t axis = 0;
  for (const Subscript& subscript : subscripts) {
    if (axis >= shape.size()) refuse_extra_index(target, shape, axis + subscripts.size() - indices.size());
    const IndexedAxis along(target, shape, axis, subscript);
    static const Span nowhere;
    indices.push_back(located(subscript.span ? *subscript.span : nowhere, [&] {
      return std::visit([&](const auto& choice) { return along.read(choice); }, subscript.choice);
    }));
    axis += axes_used(indices.back());
  }
  return indices;
}

std::optional<std::size_t> single_position(const Value& target, const Shape& shape, const Subscripts& subscripts) {
  if (subscripts.size() != shape.size()) return std::nullopt;
  std::size_t position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Subscript& subscript = subscripts[axis];
    const Value* given = std::get_if<Value>(&subscript.choice);
    if (!given || !(given->is(Kind::number) || given->is(Kind::string))) return std::nullopt;
    const IndexedAxis along(target, shape, axis, subscript);
    position = position * shape[axis] + located(*subscript.span, [&] { return along.position(*given); });
  }
  return position;
}

}  // namespace nnp::language
