#include "compiler/lower/scoring/row_features.h"

#include <algorithm>
#include <limits>

namespace nnp::lower {

using kernel::Element;
using kernel::Value;

Groups groups_of(const model::Network& network, bool hidden) {
  Groups groups;
  for (const model::Group& group : network.groups) {
    if ((group.role == model::Role::hidden) == hidden) groups.push_back(&group);
  }
  return groups;
}

std::size_t count_units(const Groups& groups) {
  std::size_t count = 0;
  for (const model::Group* group : groups) count += group->units.size();
  return count;
}

std::size_t count_rows(const Groups& groups) {
  std::size_t count = 0;
  for (const model::Group* group : groups) count += group->rows.size();
  return count;
}

RowFeatures::RowFeatures(kernel::Builder& builder, const Groups& groups) {
  const auto is_categorical = [](const model::Group* group) { return group->domain == model::Domain::categorical; };
  if (std::ranges::none_of(groups, is_categorical)) return;
  std::vector<std::uint32_t> units;
  std::vector<double> values;
  std::uint32_t unit = 0;
  for (const model::Group* group : groups) {
    for (const std::uint32_t end = unit + group->units.size(); unit < end; ++unit) {
      if (!is_categorical(group)) values.push_back(std::numeric_limits<double>::quiet_NaN());
      values.insert(values.end(), group->values.begin(), group->values.end());
      units.resize(values.size(), unit);
    }
  }
  categories_ = {builder.table("unit_of_row", std::move(units)), builder.table("category", std::move(values))};
}

Value RowFeatures::read(const kernel::Buffer& values, Value first, Value row) const {
  if (!categories_) return convert(values.load(first + row), Element::f64);
  const Value value = convert(values.load(first + convert(categories_->unit.load(row), Element::i64)), Element::f64);
  const Value category = categories_->value.load(row);
  return select(equal(category, category), convert(equal(value, category), Element::f64), value);
}

}  // namespace nnp::lower
