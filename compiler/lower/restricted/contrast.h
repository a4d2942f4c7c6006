#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler/kernel/ir.h"
#include "compiler/lower/restricted/layers.h"

// The kernels that train a restricted network by cd and pcd. A case is a row of data or a free chain.
namespace nnp::lower {

// Chains share a stream of random numbers in groups of this many, so calls may split them at any multiple of it.
inline constexpr std::size_t stream_chains = 8;
// The visible slots that one call of the update covers.
inline constexpr std::size_t update_slots = 64;

struct ContrastPlan {
  std::size_t cases = 0;        // the most in both phases together
  std::size_t call_chains = 0;  // the most in one call of the phase kernel
  bool unknowns = false;        // the data have `?`
  bool probabilities = false;   // the data have binary values between 0 and 1
  bool gains = false;           // each weight's gradient has a factor: for spins, and 0 where there is no connection
  bool momentum = false;
};

// The buffer "means" has a strip for each run of `strip_lanes` hidden slots: a row for each case, then one of zeros.
int strip_lanes(const Layers& layers);

// What the phase kernel reads from "job", as i64. Sweep 0 takes the visible values as they are given, and each
// later one draws them from the hidden values. Every sweep then draws the hidden values.
struct PhaseJob {
  std::int64_t chains = 0;
  std::int64_t first_case = 0;    // where the chains' hidden means go
  std::int64_t first_stream = 0;  // that of the first chain, within the seed
  std::int64_t seed = 0;
  std::int64_t begin_sweep = 0;
  std::int64_t end_sweep = 0;
};

// Runs chains, and writes their hidden means times "share" into "means". Its other arguments are "up", "down",
// "visible_biases" and "hidden_biases"; and "visible", "hidden" and "held" (with unknowns) from its first chain on.
kernel::Program lower_phase(const Layers& layers, const ContrastPlan& plan);

// For "chains" (i64) states of "hidden", writes "log_weights": the log of the sum of exp(-E) over the visible units, up
// to a constant. Its other arguments are "down", "visible_biases" and "hidden_biases".
kernel::Program lower_marginal(const Layers& layers, const ContrastPlan& plan);

// Moves the weights of one block of visible slots along the centred gradient
//   g = sum over cases of visible * means - visible_offset * hidden_change - visible_change * hidden_offset,
// without storing it. Arguments: "job" (i64: the block, the number of cases), "rates" (rate, momentum, decay),
// "visible", "means", "up", "down", "gains", "velocity", and the layers' "*_offsets" and "*_changes". For the biases
// it writes "visible_shifts", the sums of g * hidden_offset, and for each block "hidden_shifts" likewise.
// "visible" must be readable for `update_slots` values past its last case.
kernel::Program lower_update(const Layers& layers, const ContrastPlan& plan);

}  // namespace nnp::lower
