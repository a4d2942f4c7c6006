#pragma once

#include "compiler/lower/restricted/contrast.h"

// The work of contrast.h for a GPU, which shares out the cells of each product where a CPU skips the units that are
// off. The arguments are as there, with "visible_" for the even side and "hidden_" for the odd one. Besides:
//   item     i32, the number of each instance
//   job      i64: a GpuJob, and then the rows of the batch
namespace nnp::lower {

struct GpuJob {
  std::int64_t seed = 0;
  std::int64_t clamped = 0;
  std::int64_t free = 0;
  std::int64_t first_period = 0;  // the first free sweep starts chain c from the state c modulo this
  double rate = 0;
  double momentum = 0;
  double decay = 0;
  double pull = 0;  // of the offsets towards the means
};

struct GpuKernel {
  kernel::Program program;
  std::size_t instances = 0;
};

struct GpuContrast {
  GpuKernel take_rows;  // from "data", which has the even slots of every row, into "even"
  // Each reads the number of the sweep from "sweep", where 0 is the clamped phase. Their odd states are "odd".
  GpuKernel draw_odd;
  GpuKernel draw_even;
  GpuKernel find_changes;
  GpuKernel move_weights;
  GpuKernel move_biases;
  std::size_t shift_count = 0;  // in each side's "shifts"
};

// Only for a restricted network without categorical units, on whole rows.
bool suits_gpu(const Layers& layers, const ContrastPlan& plan);
// `chains` is the most in either phase.
GpuContrast lower_gpu_contrast(const Layers& layers, const ContrastPlan& plan, std::size_t chains);

}  // namespace nnp::lower
