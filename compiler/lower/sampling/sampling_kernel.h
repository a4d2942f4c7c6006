#pragma once

#include <string>

#include "compiler/kernel/ir.h"
#include "compiler/lower/sampling/layout.h"

namespace nnp::lower {

// The i64 elements of the argument `control`. The caller sets them all for a block, with `position` at -1,
// and calls the kernel until `position` is -1 again, filling `budget` before each call.
enum class Control : std::uint8_t {
  seed,
  block,
  chains,
  steps,          // on the tape
  loads,          // 1 to take the chains from `start`, and 0 to go on with those that the block has
  refreshes,      // 1 if the weights have changed since the block last ran
  stores,         // 1 to write `final` at the end
  start_stride,   // the count of units, or zero when all chains share one row
  clamp_stride,   // likewise
  rung_stride,    // in `start`; zero when the rungs of a chain share one row
  state_records,  // for each chain
  numbers,        // for each chain, over all the names
  first_cursor,   // the block's own, among `cursors`
  budget,         // work left to this call, as the tape counts it; the last step may overdraw it
  position,       // on the tape
  size,
};

// Runs one block of chains through a tape. Where the chains are ladders, what is written has a row for each rung of
// each chain. Its arguments, where V is `value` and an unknown is -128 or NaN:
//   control              i64, as above
//   shapes, steps, values  from write_tape
//   ladders              likewise; with rungs
//   start                V [1 or chains, units]
//   final                V [chains, units], written
//   records              V [chains, state_records, units], written
//   clamp                V [1 or chains, units]; under ChainPlan::clamps
//   penalties            f64 [forms]; with `groups`
//   periods               u32 [chains], written; with `until stable`
//   exchanges            f64 [chains, rungs, ExchangeTally], written; with `exchange`
//   numbers              f64 [chains, numbers], written; with measures
//   cursors              i64 [names]: where each name starts among a chain's numbers, set anew for each block
struct SamplingKernel {
  kernel::Program program;
  kernel::Element value = kernel::Element::i8;
  std::size_t chains_per_block = 1;
  double cycles_per_visit = 0;                      // roughly, for one unit in one block
  std::shared_ptr<const model::MoveGroups> groups;  // where it keeps forms
  std::vector<std::uint32_t> constraint_of_form;
  std::vector<WeightTables> changing_tables;

  // From a weight for each of the network's constraints, or none at all, to the argument `penalties`.
  std::vector<double> penalties_by_form(std::span<const double> weights) const;
};

SamplingKernel lower_sampling(const SamplingSpec& spec, const LayoutCandidate& candidate);
// In the cheapest layout.
SamplingKernel lower_sampling(const model::Analysis& analysis, const ScheduleSummary& summary, const ChainPlan& plan);

}  // namespace nnp::lower
