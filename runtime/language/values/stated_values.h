#pragma once

#include "runtime/io/problems/stated_problem.h"
#include "runtime/language/values/value.h"

namespace nnp::language {

// Each reads a table that `network_from_tables` takes, in this order.
void read_variables(const Record& table, io::StatedProblem& problem);
void read_constraints(const Record& table, io::StatedProblem& problem);
void read_terms(const Record& table, io::StatedProblem& problem);

}  // namespace nnp::language
