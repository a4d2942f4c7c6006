#include "runtime/language/values/units.h"

#include "compiler/diagnostics/error.h"
#include "runtime/language/values/states.h"
#include "runtime/language/values/text.h"

namespace nnp::language {

void check_same_network(const Space& a, const Space& b) {
  if (!a.network || !b.network || a.network == b.network) return;
  fail("units of `{}` cannot be used in another network", a.network->name);
}

Space schedule_space(const model::Network& network) {
  const auto outline = std::make_shared<model::Network>(model::Network{.name = network.name, .groups = network.groups});
  for (model::Group group : network.groups) {
    group.name = text("twin({})", group.name);
    group.units = {group.units.begin + network.unit_count(), group.units.end + network.unit_count()};
    group.rows = {group.rows.begin + network.row_count(), group.rows.end + network.row_count()};
    outline->groups.push_back(std::move(group));
  }
  return {outline, true};
}

Units::Units(Space space, const model::Group& group) : space_(std::move(space)), first_(group.units.begin) {
  for (const model::Dimension& dimension : group.dimensions) {
    shape_.push_back(dimension.size);
    labels_.push_back(dimension.labels.empty() ? nullptr
                                               : std::make_shared<std::vector<model::Label>>(dimension.labels));
  }
}

Units::Units(Space space, Shape shape, std::vector<model::Unit> units)
    : space_(std::move(space)), shape_(std::move(shape)), listed_(std::move(units)), labels_(shape_.size()) {}

std::string Units::description() const {
  return is_single() ? "a unit" : text("an array of units of shape {}", shape_text(shape_));
}

std::string Units::name() const {
  return count() == 0 ? "this group" : text("`{}`", space_.network->group_of_unit(unit()).name);
}

std::string Units::to_text() const {
  return is_single() ? space_.network->unit_name(unit()) : literal_text(to_list(std::make_shared<Units>(*this)));
}

Units Units::of_twin() const {
  Units twin = *this;
  twin.first_ += space_.own_units();
  for (model::Unit& unit : twin.listed_) unit += space_.own_units();
  return twin;
}

Value Units::select(const Selection& selection, std::span<const std::optional<std::size_t>> whole_axes) const {
  std::vector<model::Unit> chosen;
  for (const std::size_t position : selection.positions()) chosen.push_back(unit(position));
  const auto units = std::make_shared<Units>(space_, selection.shape, std::move(chosen));
  for (std::size_t axis = 0; axis < whole_axes.size(); ++axis) {
    if (whole_axes[axis]) units->labels_[axis] = labels_[*whole_axes[axis]];
  }
  return units;
}

void collect_units(const Value& value, const Space& space, std::vector<model::Unit>& units) {
  if (value.is(Value::Kind::list)) {
    for (const Value& item : value.list().items) collect_units(item, space, units);
    return;
  }
  if (value.is(Value::Kind::array) && length_of(value) == 0) return;
  const Units* held = value.as<Units>();
  if (!held) value.refuse("units");
  check_same_network(held->space(), space);
  const std::size_t count = held->count();
  for (std::size_t index = 0; index < count; ++index) units.push_back(held->unit(index));
}

std::optional<Value> units_called(std::string_view word, const Space& space) {
  const std::optional<Cover> cover = cover_called(word);
  if (!cover) return std::nullopt;
  std::vector<model::Unit> units;
  for (const model::Group* group : covered_groups(*space.network, *cover)) {
    for (model::Unit unit = group->units.begin; unit < std::min(group->units.end, space.own_units()); ++unit)
      units.push_back(unit);
  }
  const Shape shape{units.size()};
  return std::make_shared<Units>(space, shape, std::move(units));
}

}  // namespace nnp::language
