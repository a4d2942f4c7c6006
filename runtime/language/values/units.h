#pragma once

#include <optional>
#include <span>
#include <vector>

#include "runtime/array/selection.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

// Where a value that stands for units was made: in a network's own body, or in a schedule that it runs. A schedule sees
// only the network's groups, and after them the same again for the twin.
struct Space {
  NetworkPointer network;
  bool is_schedule = false;

  model::Unit own_units() const { return network->unit_count() / (is_schedule ? 2 : 1); }
};

Space schedule_space(const model::Network& network);

// Refuses units that were carried from one network into another. A constant's space has no network.
void check_same_network(const Space& a, const Space& b);

// One unit, a group, or some units of a group: what a group's name means in a network or a schedule.
class Units final : public Object {
 public:
  // `group` need not be in the network if it has no units.
  Units(Space space, const model::Group& group);
  Units(Space space, model::Unit unit) : space_(std::move(space)), first_(unit) {}
  Units(Space space, Shape shape, std::vector<model::Unit> units);

  std::string description() const override;
  std::string to_text() const override;
  const Shape& shape() const override { return shape_; }
  Value item(std::size_t index) const override { return std::make_shared<Units>(space_, unit(index)); }

  const Space& space() const { return space_; }
  bool is_single() const { return shape_.empty(); }
  std::size_t count() const { return element_count(shape_); }
  model::Unit unit(std::size_t index = 0) const { return listed_.empty() ? first_ + index : listed_[index]; }

  const std::vector<AxisLabels>& labels() const { return labels_; }
  // Of the group, for messages.
  std::string name() const;

  // The same units of the twin, in a schedule.
  Units of_twin() const;

  // `whole_axes` gives, for each axis of the selection, the axis here whose labels it keeps.
  Value select(const Selection& selection, std::span<const std::optional<std::size_t>> whole_axes) const;

 private:
  Space space_;
  Shape shape_;
  model::Unit first_ = 0;
  std::vector<model::Unit> listed_;  // empty when they run on from first_
  std::vector<AxisLabels> labels_;
};

// Appends the units that a value holds: units, or any array of them. They must be of this space.
void collect_units(const Value& value, const Space& space, std::vector<model::Unit>& units);

// What `all`, `visible` and `hidden` stand for; nothing for any other word.
std::optional<Value> units_called(std::string_view word, const Space& space);

}  // namespace nnp::language
