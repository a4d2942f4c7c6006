#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/array/shape.h"
#include "runtime/base/array.h"
#include "runtime/base/graph.h"

namespace nnp::language {

class Value;
class Object;
struct List;
struct Record;
struct Function;       // in function.h
struct ScheduleValue;  // in function.h

using NetworkPointer = std::shared_ptr<const model::Network>;

// Which of a network's units the last axis of an array covers. `visible` is all that are not hidden.
enum class Cover { all, visible, hidden, inputs, outputs };

// The labels along an axis. Null where it has none.
using AxisLabels = std::shared_ptr<const std::vector<model::Label>>;

// What an array knows besides its elements. Indexing keeps what still holds; arithmetic drops it.
struct ArrayNotes {
  NetworkPointer network;  // of a state, or a batch of states
  Cover cover = Cover::all;
  std::vector<AxisLabels> labels;  // for each axis, or empty
  bool pictures = false;           // the last two axes make one picture, and do not count patterns
};

// What some numbers stand for, where that decides whether they may serve as indices. It stays with them while they
// are only named, picked or moved, and arithmetic drops it.
struct Origin {
  std::uint32_t positions_among = 0;  // they are positions along an axis of this length, as `argmax` gives
  bool two_valued_units = false;      // they are the values of binary units or spins

  // What holds for these and the others together.
  Origin shared_with(Origin other) const {
    return {std::min(positions_among, other.positions_among), two_valued_units && other.two_valued_units};
  }
};

// The `count` whole numbers from `first` on.
struct WholeRange {
  double first = 0;
  std::size_t count = 0;
};

// Whatever a script can name. Values are immutable, and copies share their contents.
class Value {
 public:
  enum class Kind : std::uint8_t {
    nothing,  // what a call without a result gives
    number,
    boolean,
    string,
    array,  // of numbers or booleans, with at least one axis
    list,   // an array of anything else
    record,
    function,
    graph,
    network,
    schedule,
    object,
  };

  Value() = default;
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Value(Number number)
      : kind_(std::is_same_v<Number, bool> ? Kind::boolean : Kind::number), number_(static_cast<double>(number)) {}
  Value(std::string string);
  Value(const char* string) : Value(std::string(string)) {}
  // An array without axes becomes a number or a boolean.
  Value(Array array, ArrayNotes notes = {});
  // An array whose elements are made only if they are asked for.
  Value(WholeRange range);
  // A list without axes becomes its item, and one of numbers or booleans becomes an array.
  Value(List list);
  Value(Record record);
  Value(Graph graph);
  Value(model::Network network);
  Value(NetworkPointer network);
  // A network that also has fields, such as the history of its training.
  Value(NetworkPointer network, Record fields);
  Value(std::shared_ptr<const Function> function) : kind_(Kind::function), contents_(std::move(function)) {}
  Value(std::shared_ptr<const ScheduleValue> schedule) : kind_(Kind::schedule), contents_(std::move(schedule)) {}
  template <std::derived_from<Object> T>
  Value(std::shared_ptr<T> object) : kind_(Kind::object), contents_(std::shared_ptr<const Object>(std::move(object))) {}

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  // A number or a boolean.
  bool is_scalar() const { return kind_ == Kind::number || kind_ == Kind::boolean; }
  // A scalar or an array.
  bool is_numeric() const { return is_scalar() || kind_ == Kind::array; }
  // For messages, with its article: "a number", "an array of shape [2, 3]".
  std::string description() const;

  // Each of these throws an Error such as "expected a number, but this is a string".
  double number() const { return is_scalar() ? number_ : (refuse("a number"), 0); }
  std::int64_t integer() const;
  std::size_t count() const;  // a whole number that is not negative
  bool boolean() const;
  const std::string& string() const { return contents<std::string>(Kind::string, "a string"); }
  Array array() const;  // of a scalar too, without axes
  const List& list() const { return contents<List>(Kind::list, "an array"); }
  const Record& record() const { return contents<Record>(Kind::record, "a record"); }
  const Graph& graph() const;
  NetworkPointer network() const;
  // It may have model::Shorthand, which `network` writes out.
  NetworkPointer network_as_written() const;
  const Record& network_fields() const;
  const Function& function() const { return contents<Function>(Kind::function, "a function"); }
  const ScheduleValue& schedule() const;
  const Object& object() const;
  [[noreturn]] void refuse(std::string_view expected) const;

  // Null unless this is such an object.
  template <std::derived_from<Object> T>
  const T* as() const {
    return kind_ == Kind::object ? dynamic_cast<const T*>(static_cast<const Object*>(contents_.get())) : nullptr;
  }

  // For an array only: no copy is made.
  inline const Array& elements() const;
  inline const ArrayNotes& notes() const;  // empty for all but arrays
  inline const WholeRange* range() const;  // null unless this is an array that was made as a range
  Origin origin() const { return {positions_among_, two_valued_units_}; }
  // Only numbers and arrays of them take one.
  Value with_origin(Origin origin) const& { return Value(*this).with_origin(origin); }
  Value with_origin(Origin origin) && {
    if (is_numeric()) set_origin(origin);
    return std::move(*this);
  }
  // Makes a number or a boolean another.
  void replace_scalar(double number, Kind kind, Origin origin) {
    number_ = number;
    kind_ = kind;
    set_origin(origin);
  }
  // For a state to keep the groups that have been taken out of it. It is emptied when the elements change.
  Record& known_groups() const;

  // No other value shares the contents, so changing them in place cannot be seen.
  bool is_unshared() const { return contents_.use_count() == 1; }
  bool shares_contents(const Value& other) const { return contents_ && contents_ == other.contents_; }
  // An array to change without changing its shape. No other value sees the change.
  Array& own_elements();
  // The elements, if they are plain doubles that nothing else holds, so that a result may take their place.
  Array* spare_elements();
  // Adds to a string, in place if no other value shares it.
  void append_text(std::string_view more);
  // Whether `rows` can follow those of this array or list and leave it the same kind of thing, with the same notes.
  // A value without axes is one row.
  bool can_extend(const Value& rows) const;
  // These two copy the contents only if another value shares them.
  void extend(const Value& rows);
  void set_field(std::string_view name, const Value& part);
  // Changes the index-th field of a record or item of a list, with a copy only if another value shares them.
  // A list must keep an item that is not a scalar.
  void change_part(std::size_t index, const std::function<void(Value&)>& change);

 private:
  struct ArrayContents;
  struct NetworkContents;

  template <typename T>
  const T& contents(Kind kind, std::string_view expected) const {
    if (kind_ != kind) refuse(expected);
    return *static_cast<const T*>(contents_.get());
  }
  void set_origin(Origin origin) {
    positions_among_ = origin.positions_among;
    two_valued_units_ = origin.two_valued_units;
  }
  const Array& write_out_range() const;
  void hold(const Value& part);

  Kind kind_ = Kind::nothing;
  bool two_valued_units_ = false;
  std::uint16_t depth_ = 0;  // of lists and records inside one another
  std::uint32_t positions_among_ = 0;
  double number_ = 0;
  std::shared_ptr<const void> contents_;
};

// Strings, networks, arrays of different lengths or expressions in units, in row-major order.
struct List {
  Shape shape;
  std::vector<Value> items;
  // For each axis, or empty: the labels of the units that these were worked out from. They only name constraints.
  std::vector<AxisLabels> names;
};

// Fields in the order written. A table is a record of columns.
struct Record {
  std::vector<std::pair<std::string, Value>> fields;  // none is ever renamed or taken out
  // Once there are many fields, a hash table of the first `hashed`, counted from 1. `position` catches up with the
  // rest.
  mutable std::vector<std::uint32_t> slots;
  mutable std::size_t hashed = 0;

  std::optional<std::size_t> position(std::string_view name) const;
  const Value* find(std::string_view name) const;
  // Replaces the field, or adds it at the end.
  void set(std::string_view name, Value value);
  std::vector<std::string> names() const;
};

struct Value::ArrayContents {
  mutable std::optional<Array> array;  // a range has none until it is needed
  std::optional<WholeRange> range;
  ArrayNotes notes;
  mutable std::unique_ptr<Record> groups;
};

const Array& Value::elements() const {
  const auto& array = contents<ArrayContents>(Kind::array, "numbers").array;
  return array ? *array : write_out_range();
}

extern const ArrayNotes no_notes;

const ArrayNotes& Value::notes() const {
  return is(Kind::array) ? static_cast<const ArrayContents*>(contents_.get())->notes : no_notes;
}

const WholeRange* Value::range() const {
  if (!is(Kind::array)) return nullptr;
  const auto& range = static_cast<const ArrayContents*>(contents_.get())->range;
  return range ? &*range : nullptr;
}

// A kind of value that one part of the library defines: a result, a learning rule, ratings, a report.
class Object {
 public:
  virtual ~Object() = default;

  // With its article: "a result".
  virtual std::string description() const = 0;
  virtual std::vector<std::string> field_names() const { return {}; }
  virtual std::optional<Value> field(std::string_view /*name*/) const { return std::nullopt; }
  // What `print` writes: by default the description and the names of the fields.
  virtual std::string to_text() const;
  // An object with axes acts as a list.
  virtual const Shape& shape() const;
  virtual Value item(std::size_t /*row_major_index*/) const { return {}; }
};

// The shortest form that reads back the same; `?` for an unknown.
std::string number_text(double number);

// Refuses a list past the limit, which is lower than that on arrays. Call it before allocating.
void check_item_count(std::size_t count);

// No axes for a value that is not an array, a list or an object that acts as one.
Shape shape_of(const Value& value);
// The same without a copy, until the value changes.
std::span<const std::size_t> axes_of(const Value& value);
// One element of an array, a list or an object that acts as one; any other value is its own element.
Value element_of(const Value& value, std::size_t row_major_index);
// The elements of any value, in the shape of shape_of.
List to_list(const Value& value);
// What `[a, b, c]` gives: items of one shape gain an axis, and others make a ragged list.
Value stack_values(std::vector<Value> items);
// The number of items along the first axis, and one of them, as `for` sees them.
std::size_t length_of(const Value& value);
Value item_of(const Value& value, std::size_t index);
// Applies a function that only moves elements (a reshape, a transpose, a selection) to an array or a list.
Value rearrange(const Value& value, const std::function<Array(const Array&)>& move);

}  // namespace nnp::language
