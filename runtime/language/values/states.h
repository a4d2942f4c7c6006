#pragma once

#include <string_view>
#include <vector>

#include "runtime/language/builtins/builtin.h"

namespace nnp::language {

// What a function accepts where it takes values of units.
struct StateForm {
  Cover cover = Cover::all;
  bool unknowns = false;       // `?`, and records that leave groups out
  bool probabilities = false;  // anything from 0 to 1 for a binary unit
};

inline constexpr StateForm whole_states{};
// For `start`, `clamp` and probes. Values of the visible units alone leave the hidden ones `?`.
inline constexpr StateForm partial_states{.unknowns = true};
inline constexpr StateForm complete_data{.cover = Cover::visible};
inline constexpr StateForm partial_data{.cover = Cover::visible, .unknowns = true};
inline constexpr StateForm training_data{.cover = Cover::visible, .unknowns = true, .probabilities = true};

struct States {
  Array rows;   // [rows, covered units], in the order declared; an array of bytes stays one
  Shape batch;  // the axes that the rows were given along; none for a single state

  std::size_t count() const { return rows.shape().front(); }
};

// A call's arguments `chains`, `start` and `clamp`. A batch as either of the last two sets the number of chains.
struct Starts {
  std::size_t chains = 1;
  std::optional<Array> start;  // [1 or chains, units]
  std::optional<Array> clamp;
};

Shape declared_shape(const model::Group& group);

// For the words `all`, `visible` and `hidden`.
std::optional<Cover> cover_called(std::string_view word);
// The groups that a cover takes in, and the number of their units.
std::vector<const model::Group*> covered_groups(const model::Network& network, Cover cover);
std::size_t covered_unit_count(const model::Network& network, Cover cover);

// Reads a state or a batch: an array with the units along its last axis, an array that ends in the shape
// of the only visible group, or a record of groups. Checks each value against its unit's domain.
States read_states(const Value& value, const model::Network& network, StateForm form);
States read_states(const Call& call, std::string_view argument, const model::Network& network, StateForm form);
// With `started`, the caller has read `start` itself, and found so many chains in it.
Starts read_starts(const Call& call, const model::Network& network, std::size_t default_chains = 1,
                   std::optional<std::size_t> started = {});

// Rows over `from` as rows over `to`, with `?` for the units that `from` lacks.
Array change_cover(const Array& rows, const model::Network& network, Cover from, Cover to);

// States [..., covered units] that know their groups.
Value state_value(Array states, NetworkPointer network, Cover cover = Cover::all);
// The same for [rows, covered units], with the rows laid along `batch`.
Value state_value(const Array& rows, const Shape& batch, NetworkPointer network, Cover cover = Cover::all);
// Where a group lies in some states.
struct GroupPlace {
  const model::Group* group = nullptr;
  std::size_t column = 0;  // of its first unit
  Shape shape;             // of `states.name`
  ArrayNotes notes;        // the same
};
// If the states cover a group of that name.
std::optional<GroupPlace> place_of_group(const Value& states, std::string_view name);
// `state.name`: the group in its declared shape, if the states cover one of that name.
std::optional<Value> group_of_states(const Value& states, std::string_view name);

}  // namespace nnp::language
