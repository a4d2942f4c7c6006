#include "compiler/lower/sampling/tracked/group_tables.h"

#include <algorithm>

#include "compiler/model/rows.h"

namespace nnp::lower {

GroupTables::GroupTables(const KernelContext& context, const model::MoveGroups& given_groups)
    : groups(given_groups), context_(context) {
  kernel::Builder& builder = context.builder;
  std::vector<std::int32_t> fields;
  std::int32_t first_row = 0;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const model::MoveGroup& group = groups.list[index];
    const model::Row row = groups.rows[index].front();
    const model::Group& units = context.spec.network.group_of_row(row);
    std::int32_t detail = group.kind == Kind::fixed ? group.feature : -1;
    if (group.kind == Kind::line)
      detail = static_cast<std::int32_t>(groups.permutations[group.permutation].first_group);
    if (group.kind == Kind::flip && units.domain == model::Domain::integer)
      detail = static_cast<std::int32_t>(units.unit_of(row));
    fields.insert(fields.end(),
                  {static_cast<std::int32_t>(group.kind), first_row, static_cast<std::int32_t>(group.zone), detail});
    first_row += static_cast<std::int32_t>(groups.rows[index].size());
  }
  fields.insert(fields.end(), {0, first_row, 0, 0});
  fields_ = builder.table("groups", std::move(fields));
  rows_ = builder.table("group_rows", std::vector(groups.rows.items().begin(), groups.rows.items().end()));
  group_of_ = builder.table("group_of_row", groups.group_of);
  columns_ = builder.scratch("columns", Element::i64, groups.permutations.empty() ? 0 : groups.size());

  const model::Network& network = context.spec.network;
  const std::vector<model::Range> everything{{0, network.unit_count()}};
  std::vector<const std::vector<model::Range>*> targets = by_number(context.spec.summary.targets);
  whole_target_ = builder.parameter<std::int64_t>("whole_target", targets.size());
  targets.push_back(&everything);
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> members;
  for (const auto* who : targets) {
    for (const model::Range units : *who) {
      const model::Range rows = rows_of(network, units);
      for (model::Row row = rows.begin; row < rows.end; ++row) {
        if (groups.rows[groups.group_of[row]].front() == row) members.push_back(groups.group_of[row]);
      }
    }
    starts.push_back(members.size());
  }
  target_starts_ = builder.table("group_target_starts", std::move(starts));
  target_groups_ = builder.table("target_groups", std::move(members));
}

Value GroupTables::step(Value digit) const {
  return convert(context_.index(1) << (row(digit, 0) - context_.first_row(unit(digit))), Element::f64);
}

bool GroupTables::provides_for(Kind kind) const {
  return context_.spec.is_general || std::ranges::find(groups.list, kind, &model::MoveGroup::kind) != groups.list.end();
}

void GroupTables::when_kind(Value group, Kind wanted, const std::function<void()>& body) const {
  if (provides_for(wanted)) context_.builder.when(equal(kind(group), static_cast<int>(wanted)), body);
}

}  // namespace nnp::lower
