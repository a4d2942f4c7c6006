#pragma once

#include "compiler/lower/sampling/kernel_context.h"

// How the threads of a GPU share a block of chains. Costs are for one large GPU, whatever the machine has.
namespace nnp::lower {

struct Team {
  int threads = 0;
  double cycles = 0;  // to update one unit in all the chains
};

// For a layout that goes through for_each_unit_apart, and spends so many instructions on a unit.
Team team_for(const SamplingSpec& spec, int chains_per_block, std::size_t bytes_per_row, double instructions);
// A thread for each block.
Team lone_threads(const SamplingSpec& spec, int chains_per_block, double instructions);
// All the threads test each unit of one chain, and they share the work on a row when the unit changes.
Team team_along_rows(const SamplingSpec& spec, double test_instructions, double change_rate, double row_instructions);

// As KernelContext::for_each_unit, but a team takes units side by side where that has the same effect: level by level,
// where a unit's level is one more than that of any before it with which it shares a term.
void for_each_unit_apart(const KernelContext& context, Value target, model::UpdateOrder order,
                         const std::function<void(Value unit)>& body);

}  // namespace nnp::lower
