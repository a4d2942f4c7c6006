#include "runtime/language/values/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/diagnostics/suggest.h"
#include "compiler/model/shorthand.h"
#include "runtime/array/join.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"

namespace nnp::language {
namespace {

using Kind = Value::Kind;

constexpr std::uint16_t max_depth = 1000;
constexpr std::size_t max_items = 100'000'000;
constexpr std::size_t most_fields_searched = 16;
constexpr double largest_exact_integer = 0x1p53;

Array counting_array(Shape shape, double first) {
  return generate_array(std::move(shape), false, [&](std::span<double> block) {
    tabulate_in_vectors(block.data(), block.size(), [=](std::size_t i) { return first + static_cast<int>(i); });
    first += static_cast<double>(block.size());
  });
}

Value element_value(const Array& array, std::size_t index) {
  return array.is_boolean() && !std::isnan(array[index]) ? Value(array[index] != 0) : Value(array[index]);
}

Origin shared_origin(const std::vector<Value>& items) {
  Origin origin = items.empty() ? Origin{} : items.front().origin();
  for (const Value& item : items) origin = origin.shared_with(item.origin());
  return origin;
}

Value stack_arrays(const std::vector<Value>& items) {
  const auto all = [&](auto holds) { return std::ranges::all_of(items, holds); };
  ArrayNotes notes;
  const ArrayNotes& known = items.front().notes();
  if (all([&](const Value& item) {
        return item.notes().network == known.network && item.notes().cover == known.cover;
      })) {
    notes = {known.network, known.cover};
  }
  notes.pictures = all([](const Value& item) { return item.notes().pictures; });
  std::vector<Array> arrays;
  arrays.reserve(items.size());
  for (const Value& item : items) {
    check_interrupt();
    arrays.push_back(item.elements());
  }
  return Value(stack(arrays), std::move(notes)).with_origin(shared_origin(items));
}

}  // namespace

const ArrayNotes no_notes;

struct Value::NetworkContents {
  NetworkPointer network;
  Record fields;
};

Value::Value(std::string string) : kind_(Kind::string), contents_(std::make_shared<std::string>(std::move(string))) {}

Value::Value(Array array, ArrayNotes notes) : kind_(Kind::array) {
  if (array.rank() == 0) {
    *this = element_value(array, 0);
    return;
  }
  contents_ = std::make_shared<ArrayContents>(ArrayContents{std::move(array), std::nullopt, std::move(notes)});
}

Value::Value(WholeRange range)
    : kind_(Kind::array), contents_(std::make_shared<ArrayContents>(ArrayContents{std::nullopt, range})) {}

Value::Value(List list) : kind_(Kind::list) {
  if (list.shape.empty()) {
    *this = list.items.front();
    return;
  }
  if (std::ranges::all_of(list.items, &Value::is_scalar)) {
    std::vector<double> values(list.items.size());
    std::ranges::transform(list.items, values.begin(), &Value::number);
    // A lone `?` is a number, but among booleans it is a gap in a mask.
    const auto is_boolean = [](const Value& item) { return item.is(Kind::boolean); };
    const auto is_number = [](const Value& item) { return item.is(Kind::number) && !std::isnan(item.number()); };
    const bool boolean = std::ranges::any_of(list.items, is_boolean) && std::ranges::none_of(list.items, is_number);
    *this = Value(Array(std::move(list.shape), std::move(values)).marked_boolean(boolean))
                .with_origin(shared_origin(list.items));
    return;
  }
  for (const Value& item : list.items) hold(item);
  contents_ = std::make_shared<List>(std::move(list));
}

Value::Value(Record record) : kind_(Kind::record) {
  for (const auto& field : record.fields) hold(field.second);
  contents_ = std::make_shared<Record>(std::move(record));
}

Value::Value(Graph graph) : kind_(Kind::graph), contents_(std::make_shared<Graph>(std::move(graph))) {}

Value::Value(model::Network network) : Value(std::make_shared<const model::Network>(std::move(network))) {}

Value::Value(NetworkPointer network) : Value(std::move(network), {}) {}

Value::Value(NetworkPointer network, Record fields)
    : kind_(Kind::network),
      contents_(std::make_shared<NetworkContents>(NetworkContents{std::move(network), std::move(fields)})) {}

// Printing and freeing a value recurse, so its depth has a limit.
void Value::hold(const Value& part) {
  depth_ = std::max<std::uint16_t>(depth_, part.depth_ + 1);
  if (depth_ > max_depth) fail("arrays and records can be nested only {} deep", max_depth);
}

std::string Value::description() const {
  switch (kind_) {
    case Kind::nothing:
      return "a call that gives no value";
    case Kind::number:
      return "a number";
    case Kind::boolean:
      return "a boolean";
    case Kind::string:
      return "a string";
    case Kind::array:
      return text("an array of shape {}", shape_text(shape_of(*this)));
    case Kind::list: {
      const Value& item = *std::ranges::find_if_not(list().items, &Value::is_scalar);
      if (item.is(Kind::array)) return "an array whose rows differ in length";
      return text("an array that holds {}", item.is(Kind::list) ? "other arrays" : item.description());
    }
    case Kind::record:
      return "a record";
    case Kind::function:
      return "a function";
    case Kind::graph:
      return "a graph";
    case Kind::network:
      return "a network";
    case Kind::schedule:
      return "a schedule";
    case Kind::object:
      break;
  }
  return object().description();
}

void Value::refuse(std::string_view expected) const { fail("expected {}, but this is {}", expected, description()); }

std::int64_t Value::integer() const {
  if (!is_scalar()) refuse("a whole number");
  if (number_ != std::floor(number_)) fail("expected a whole number, but this is {}", number_text(number_));
  if (std::abs(number_) > largest_exact_integer) fail("{} is too large to count with", number_text(number_));
  return static_cast<std::int64_t>(number_);
}

std::size_t Value::count() const {
  const std::int64_t whole = integer();
  if (whole < 0) fail("expected a count of 0 or more, but this is {}", whole);
  return whole;
}

bool Value::boolean() const {
  if (kind_ != Kind::boolean) refuse("true or false");
  return number_ != 0;
}

Array Value::array() const {
  if (is(Kind::boolean)) return scalar_array(number_).marked_boolean(true);
  return is_scalar() ? scalar_array(number_) : elements();
}

const Graph& Value::graph() const { return contents<Graph>(Kind::graph, "a graph"); }
const Object& Value::object() const { return contents<Object>(Kind::object, "an object"); }

const ScheduleValue& Value::schedule() const {
  if (is(Kind::function)) fail("expected a schedule, but this is a function; a schedule with parameters needs a call");
  return contents<ScheduleValue>(Kind::schedule, "a schedule");
}

NetworkPointer Value::network() const { return model::written_out(network_as_written(), check_interrupt); }

NetworkPointer Value::network_as_written() const {
  if (is(Kind::function)) fail("expected a network, but this is a function; a network with parameters needs a call");
  return contents<NetworkContents>(Kind::network, "a network").network;
}

const Record& Value::network_fields() const { return contents<NetworkContents>(Kind::network, "a network").fields; }

const Array& Value::write_out_range() const {
  const auto& held = contents<ArrayContents>(Kind::array, "numbers");
  return held.array.emplace(counting_array({held.range->count}, held.range->first));
}

Record& Value::known_groups() const {
  std::unique_ptr<Record>& groups = contents<ArrayContents>(Kind::array, "a state").groups;
  if (!groups) groups = std::make_unique<Record>();
  return *groups;
}

Array& Value::own_elements() {
  if (!is_unshared() || range()) *this = Value(elements(), notes()).with_origin(origin());
  const auto& held = *static_cast<const ArrayContents*>(contents_.get());
  held.groups.reset();
  return *held.array;
}

Array* Value::spare_elements() {
  if (!is(Kind::array) || !is_unshared() || range() || !elements().owns_values() || elements().is_boolean())
    return nullptr;
  const bool is_plain = notes().labels.empty() && !notes().network && !notes().pictures;
  return is_plain && positions_among_ == 0 && !two_valued_units_ ? &own_elements() : nullptr;
}

void Value::append_text(std::string_view more) {
  if (!is_unshared()) *this = Value(string());
  const_cast<std::string&>(string()) += more;
}

bool Value::can_extend(const Value& rows) const {
  if (!is(Kind::list) && !(is(Kind::array) && rows.is_numeric())) return false;
  const std::span own = axes_of(*this);
  const std::span more = axes_of(rows);
  if (own.front() == 0 || !std::ranges::equal(own.subspan(1), more.subspan(more.empty() ? 0 : 1))) return false;
  const ArrayNotes& known = notes();
  const bool stays_states =
      own.size() > 1 && known.network == rows.notes().network && known.cover == rows.notes().cover;
  return known.labels.empty() && !known.pictures && (!known.network || stays_states);
}

void Value::extend(const Value& rows) {
  if (is(Kind::array)) {
    Array& own = own_elements();
    if (rows.is(Kind::boolean) || (rows.is_scalar() && !own.is_boolean())) {
      own.push_back(rows.number());
    } else {
      own.extend(rows.is_scalar() ? rows.array().reshaped({1}) : rows.elements());
    }
    return set_origin(origin().shared_with(rows.origin()));
  }
  const bool is_one = axes_of(rows).empty();
  const List listed = is_one ? List() : to_list(rows);
  const std::span more = is_one ? std::span(&rows, 1) : std::span(listed.items);
  check_item_count(list().items.size() + more.size());
  if (!is_unshared()) *this = Value(list());
  for (const Value& item : more) hold(item);
  auto& own = const_cast<List&>(list());
  own.items.insert(own.items.end(), more.begin(), more.end());
  own.shape.front() += is_one ? 1 : listed.shape.front();
}

void Value::set_field(std::string_view name, const Value& part) {
  if (!is_unshared()) *this = Value(record());
  hold(part);
  const_cast<Record&>(record()).set(name, part);
}

void Value::change_part(std::size_t index, const std::function<void(Value&)>& change) {
  if (!is_unshared()) *this = is(Kind::record) ? Value(record()) : Value(list());
  auto& part = const_cast<Value&>(is(Kind::record) ? record().fields[index].second : list().items[index]);
  change(part);
  hold(part);
}

std::optional<std::size_t> Record::position(std::string_view name) const {
  if (fields.size() <= most_fields_searched) {
    const auto found = std::ranges::find(fields, name, &std::pair<std::string, Value>::first);
    return found == fields.end() ? std::nullopt : std::optional<std::size_t>(found - fields.begin());
  }
  const auto slot_of = [&](std::string_view wanted) -> std::uint32_t& {
    for (std::size_t at = std::hash<std::string_view>{}(wanted);; ++at) {
      std::uint32_t& slot = slots[at & (slots.size() - 1)];
      if (slot == 0 || fields[slot - 1].first == wanted) return slot;
    }
  };
  if (slots.size() < 2 * fields.size()) {
    slots.assign(std::bit_ceil(4 * fields.size()), 0);
    hashed = 0;
  }
  for (; hashed < fields.size(); ++hashed)
    if (std::uint32_t& slot = slot_of(fields[hashed].first); slot == 0) slot = hashed + 1;
  const std::uint32_t found = slot_of(name);
  return found == 0 ? std::nullopt : std::optional<std::size_t>(found - 1);
}

const Value* Record::find(std::string_view name) const {
  const auto found = position(name);
  return found ? &fields[*found].second : nullptr;
}

void Record::set(std::string_view name, Value value) {
  const auto found = position(name);
  (found ? fields[*found] : fields.emplace_back(name, Value())).second = std::move(value);
}

std::vector<std::string> Record::names() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const auto& field : fields) names.push_back(field.first);
  return names;
}

const Shape& Object::shape() const {
  static const Shape none;
  return none;
}

std::string Object::to_text() const {
  const std::vector<std::string> names = field_names();
  return names.empty() ? description() : text("{} with {}", description(), quoted_list(names));
}

std::string number_text(double number) {
  if (std::abs(number) < 1e15 && number == static_cast<double>(static_cast<std::int64_t>(number)))
    return fmt::format_int(static_cast<std::int64_t>(number)).str();
  return std::isnan(number) ? "?" : text("{}", number);
}

void check_item_count(std::size_t count) {
  if (count > max_items) fail("this makes {} items one by one, and the limit is {}", count, max_items);
}

std::span<const std::size_t> axes_of(const Value& value) {
  if (const WholeRange* range = value.range()) return {&range->count, 1};
  if (value.is(Kind::array)) return value.elements().shape();
  if (value.is(Kind::list)) return value.list().shape;
  return value.is(Kind::object) ? value.object().shape() : std::span<const std::size_t>();
}

Shape shape_of(const Value& value) {
  const std::span axes = axes_of(value);
  return {axes.begin(), axes.end()};
}

Value element_of(const Value& value, std::size_t row_major_index) {
  if (const WholeRange* range = value.range()) return range->first + static_cast<double>(row_major_index);
  if (value.is(Kind::array)) return element_value(value.elements(), row_major_index).with_origin(value.origin());
  if (value.is(Kind::list)) return value.list().items[row_major_index];
  return axes_of(value).empty() ? value : value.object().item(row_major_index);
}

List to_list(const Value& value) {
  if (value.is(Kind::list)) return {value.list().shape, value.list().items};
  List list{shape_of(value)};
  if (list.shape.empty()) return {{}, {value}};
  const std::size_t count = element_count(list.shape);
  check_item_count(count);
  list.items.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    check_interrupt();
    list.items.push_back(element_of(value, index));
  }
  return list;
}

Value stack_values(std::vector<Value> items) {
  Shape shape = items.empty() ? Shape{} : shape_of(items.front());
  const bool alike = !shape.empty() && std::ranges::all_of(items, [&](const Value& item) {
    return std::ranges::equal(axes_of(item), shape);
  });
  if (!alike) return List{{items.size()}, std::move(items)};
  shape.insert(shape.begin(), items.size());
  if (std::ranges::all_of(items, &Value::is_numeric)) return stack_arrays(items);
  List list{std::move(shape)};
  check_item_count(element_count(list.shape));
  list.items.reserve(element_count(list.shape));
  for (const Value& item : items) std::ranges::move(to_list(item).items, std::back_inserter(list.items));
  return list;
}

std::size_t length_of(const Value& value) {
  const std::span axes = axes_of(value);
  if (axes.empty()) value.refuse("an array");
  return axes.front();
}

Value item_of(const Value& value, std::size_t index) {
  if (axes_of(value).size() == 1) return element_of(value, index);
  Shape shape = shape_of(value);
  shape.erase(shape.begin());
  const std::size_t size = element_count(shape);
  if (value.is(Kind::array)) {
    ArrayNotes notes = value.notes();
    if (!notes.labels.empty()) notes.labels.erase(notes.labels.begin());
    notes.pictures &= shape.size() >= 2;
    return Value(value.elements().take(std::move(shape), std::array{index * size}, size), std::move(notes))
        .with_origin(value.origin());
  }
  List list{std::move(shape)};
  for (std::size_t place = index * size; place < (index + 1) * size; ++place) {
    list.items.push_back(element_of(value, place));
  }
  return list;
}

Value rearrange(const Value& value, const std::function<Array(const Array&)>& move) {
  if (value.is_numeric()) {
    Array moved = move(value.array());
    // A picture that is turned or flipped is still one picture.
    const bool is_picture = value.notes().pictures && value.elements().rank() == 2 && moved.rank() == 2;
    return Value(std::move(moved), {.pictures = is_picture}).with_origin(value.origin());
  }
  const Shape shape = shape_of(value);
  if (shape.empty()) value.refuse("an array");
  const Array places = move(counting_array(shape, 0));
  check_item_count(places.size());
  List moved{places.shape()};
  moved.items.reserve(places.size());
  for (std::size_t index = 0; index < places.size(); ++index) {
    check_interrupt();
    moved.items.push_back(element_of(value, static_cast<std::size_t>(places[index])));
  }
  return moved;
}

}  // namespace nnp::language
