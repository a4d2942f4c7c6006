#pragma once

#include "compiler/lower/sampling/tracked/group_tables.h"
#include "compiler/lower/sampling/tracked/tracked_chains.h"

namespace nnp::lower {

// Brings a target's groups to a state from which moves can keep their constraints: a fixed row at its value, and one
// row on in each choice, line and column. It changes only the rows that are `open`, draws evenly among the ways that
// are left, and says whether anything changed. With `keeps`, an open row that is on stays so where it can.
Value arrange(const KernelContext& context, const GroupTables& groups, const TrackedChains& chains, Value target,
              const std::function<Value(Value row)>& open, bool keeps);

}  // namespace nnp::lower
