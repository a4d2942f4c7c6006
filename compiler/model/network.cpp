#include "compiler/model/network.h"

#include <algorithm>

#include "compiler/diagnostics/error.h"

namespace nnp::model {
namespace {

constexpr double max_rows = 1e8;

std::string index_text(const Dimension& dimension, std::uint32_t index) {
  if (dimension.labels.empty()) return text("{}", index);
  const Label& label = dimension.labels[index];
  if (const auto* word = std::get_if<std::string>(&label)) return text("\"{}\"", *word);
  return text("{}", std::get<double>(label));
}

}  // namespace

bool Network::has_domain(Domain domain) const {
  return std::ranges::any_of(groups, [&](const Group& group) { return group.domain == domain; });
}

bool Network::is_two_valued() const {
  return std::ranges::all_of(groups,
                             [](const Group& group) { return unit_kind(group.domain) == UnitKind::two_valued; });
}

bool Network::is_pairwise() const {
  return constraints.empty() && higher_terms.is_constant() && !has_domain(Domain::integer);
}

const Group* Network::find_group(std::string_view group_name) const {
  const auto found = std::ranges::find(groups, group_name, &Group::name);
  return found == groups.end() ? nullptr : &*found;
}

const Group& Network::group_of_unit(Unit unit) const {
  return *std::ranges::partition_point(groups, [&](const Group& group) { return group.units.end <= unit; });
}

const Group& Network::group_of_row(Row row) const {
  return *std::ranges::partition_point(groups, [&](const Group& group) { return group.rows.end <= row; });
}

std::string Network::unit_name(Unit unit) const {
  const Group& group = group_of_unit(unit);
  if (group.dimensions.empty()) return group.name;
  std::string indices;
  std::uint32_t stride = group.units.size();
  for (const Dimension& dimension : group.dimensions) {
    stride /= dimension.size;
    if (!indices.empty()) indices += ", ";
    indices += index_text(dimension, (unit - group.units.begin) / stride % dimension.size);
  }
  return text("{}[{}]", group.name, indices);
}

std::string Network::row_name(Row row) const {
  const Group& group = group_of_row(row);
  const Unit unit = group.unit_of(row);
  if (group.digits.count() > 1) return text("(digit {} of {})", row - group.first_row(unit), unit_name(unit));
  if (group.domain != Domain::categorical) return unit_name(unit);
  return text("({} == {})", unit_name(unit), group.values[row - group.first_row(unit)]);
}

const Group& Network::add_group(Group group) {
  double units = 1;
  for (const Dimension& dimension : group.dimensions) units *= dimension.size;
  const double rows = units * group.rows_per_unit();
  if (row_count() + rows > max_rows) {
    fail("`{}` would bring the network to {:.0f} units, and the limit is {:.0f}", group.name, row_count() + rows,
         max_rows);
  }
  group.units = {unit_count(), unit_count() + static_cast<std::uint32_t>(units)};
  group.rows = {row_count(), row_count() + static_cast<std::uint32_t>(rows)};
  biases.resize(group.rows.end);
  return groups.emplace_back(std::move(group));
}

}  // namespace nnp::model
