#pragma once

#include "runtime/io/problems/stated_problem.h"

namespace nnp::io {

// Leaves each variable the values from `low` to `high` in steps of 1, which lose no feasible state. Refuses one that
// stays continuous or unbounded. Like terms must have been gathered.
void settle_domains(StatedProblem& problem);

}  // namespace nnp::io
