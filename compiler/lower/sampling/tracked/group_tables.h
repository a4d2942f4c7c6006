#pragma once

#include "compiler/lower/sampling/kernel_context.h"

namespace nnp::lower {

// The groups of rows that move together, as a kernel sees them.
class GroupTables {
 public:
  using Kind = model::MoveGroup::Kind;

  GroupTables(const KernelContext& context, const model::MoveGroups& groups);

  const model::MoveGroups& groups;

  // Whether the kernel needs code for that kind.
  bool provides_for(Kind kind) const;
  void when_kind(Value group, Kind kind, const std::function<void()>& body) const;

  Value kind(Value group) const { return field(group, 0); }
  Value size(Value group) const { return field(group + 1, 1) - field(group, 1); }
  Value row(Value group, kernel::Operand place) const { return as_index(rows_.load(field(group, 1) + place)); }
  Value zone(Value group) const { return field(group, 2); }
  Value fixed_feature(Value group) const { return field(group, 3); }
  Value first_line(Value group) const { return field(group, 3); }
  // Whether the kernel needs code for integers. Each digit of one is a flip, which stands for steps of its power of
  // two.
  bool has_integers() const { return context_.spec.provides_for(model::Domain::integer); }
  Value is_digit(Value group) const { return equal(kind(group), static_cast<int>(Kind::flip)) & (unit(group) >= 0); }
  Value unit(Value digit) const { return field(digit, 3); }
  Value step(Value digit) const;  // as f64
  Value group_of(Value row) const { return as_index(group_of_.load(row)); }

  // A target's groups are at the places [first_place(target), first_place(target + 1)). One more target has them all.
  Value first_place(Value target) const { return as_index(target_starts_.load(target)); }
  Value group_at(Value place) const { return as_index(target_groups_.load(place)); }
  Value whole_target() const { return whole_target_; }

  // Which row of each line is on. Only a block of one chain has lines.
  const Buffer& columns() const { return columns_; }

 private:
  static constexpr int field_count = 4;

  Value field(Value group, int which) const { return as_index(fields_.load(group * field_count + which)); }

  const KernelContext& context_;
  Buffer fields_;
  Buffer rows_;
  Buffer group_of_;
  Buffer target_starts_;
  Buffer target_groups_;
  Value whole_target_;
  Buffer columns_;
};

}  // namespace nnp::lower
