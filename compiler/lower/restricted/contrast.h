#pragma once

#include <cstddef>
#include <cstdint>

#include "compiler/kernel/ir.h"
#include "compiler/lower/restricted/layers.h"
#include "compiler/lower/restricted/row_list.h"

// The kernels that train a network of layers by cd and pcd. A case is a row of data or a free chain.
namespace nnp::lower {

// Chains share a stream of random numbers in groups of this many, so calls may split them at any multiple of it.
inline constexpr std::size_t stream_chains = 8;
static_assert(stream_chains % most_bundled == 0);
// The even slots that one call of the update covers.
inline constexpr std::size_t update_slots = 64;

struct ContrastPlan {
  std::size_t cases = 0;        // the most in both phases together
  std::size_t call_chains = 0;  // the most in one call of the phase kernel
  bool unknowns = false;        // the data have `?`
  bool mean_field = false;      // it stands in for the first sweep of the clamped phase
  bool probabilities = false;   // the data have binary values between 0 and 1
  bool gains = false;           // each weight's gradient has a factor: for spins, and 0 where there is no connection
  bool momentum = false;
};

// The buffer "means" has a strip for each run of `strip_lanes` odd slots: a row for each case, then one of zeros.
int strip_lanes(const Layers& layers);

// What the phase kernel reads from "job", as i64. Sweep 0 takes the even values as they are given, and each
// later one draws them from the odd values. Every sweep then draws the odd values. Under mean field, sweep 0 settles
// the free slots of both sides, and draws them from their means.
struct PhaseJob {
  std::int64_t chains = 0;
  std::int64_t first_case = 0;    // where the chains' odd means go
  std::int64_t first_stream = 0;  // that of the first chain, within the seed
  std::int64_t seed = 0;
  std::int64_t begin_sweep = 0;
  std::int64_t end_sweep = 0;
  std::int64_t end_odd_sweep = 0;  // from here on the odd values are not wanted, and are not drawn
};

// Runs chains, and writes their odd means times "share" into "means". Its other arguments are "up", "down",
// "even_biases", "odd_biases" and "even_starts" (with mean field); and "even", "odd", "even_held" (with unknowns or
// mean field) and "odd_held" (with mean field) from its first chain on.
kernel::Program lower_phase(const Layers& layers, const ContrastPlan& plan);

// For "chains" (i64) states of "odd", writes "log_weights": the log of the sum of exp(-E) over the even units, up
// to a constant. Its other arguments are "down", "even_biases" and "odd_biases".
kernel::Program lower_marginal(const Layers& layers, const ContrastPlan& plan);

// Moves the weights of one block of even slots along the centred gradient
//   g = sum over cases of even * means - even_offset * odd_change - even_change * odd_offset,
// without storing it. Arguments: "job" (i64: the block, the number of cases), "rates" (rate, momentum, decay),
// "even", "means", "up", "down", "gains", "velocity", "even_means" (without gaussian even units), and the layers'
// "*_offsets" and "*_changes". For the biases it writes "even_shifts", the sums of g * odd_offset, and for each block
// "odd_shifts" likewise. "even" must be readable for `update_slots` values past its last case.
kernel::Program lower_update(const Layers& layers, const ContrastPlan& plan);

}  // namespace nnp::lower
