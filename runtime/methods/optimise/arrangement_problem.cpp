#include "runtime/methods/optimise/arrangement_problem.h"

#include <algorithm>

namespace nnp::optimise {

std::optional<ArrangementProblem> ArrangementProblem::of(const Landscape& landscape) {
  constexpr std::size_t least_size = 8;
  const model::MoveGroups& groups = landscape.groups();
  const auto is_other = [](const model::MoveGroup& group) {
    return group.kind != model::MoveGroup::Kind::line && group.kind != model::MoveGroup::Kind::fixed;
  };
  if (groups.permutations.size() != 1 || groups.permutations.front().size < least_size ||
      std::ranges::any_of(groups.list, is_other) || std::ranges::count(groups.is_live, true) > 0) {
    return std::nullopt;
  }
  return ArrangementProblem(landscape);
}

ArrangementProblem::ArrangementProblem(const Landscape& landscape) : landscape_(&landscape) {
  const model::MoveGroups& groups = landscape.groups();
  std::vector<Amount> fields = landscape.energy.linear;
  for (Row row = 0; row < fields.size(); ++row) {
    const model::MoveGroup& group = groups.list[groups.group_of[row]];
    fixed_.push_back(group.kind == model::MoveGroup::Kind::fixed ? group.feature : std::int8_t{0});
    if (fixed_[row] != 0)
      landscape.energy.for_each_coupling(row,
                                         [&](Row other, Amount coupling) { fields[other] += coupling * fixed_[row]; });
  }
  for (std::size_t cell = 0; cell < size() * size(); ++cell)
    costs_.push_back(fields[row_at(cell / size(), cell % size())]);
}

Row ArrangementProblem::row_at(std::size_t line, std::size_t column) const {
  const model::MoveGroups& groups = landscape_->groups();
  return groups.rows[groups.permutations.front().first_group + line][column];
}

Finding ArrangementProblem::finding_at(std::span<const std::uint32_t> columns) const {
  Features features = fixed_;
  for (std::size_t line = 0; line < size(); ++line) features[row_at(line, columns[line])] = 1;
  return landscape_->finding_at(std::move(features));
}

}  // namespace nnp::optimise
