#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "compiler/lower/sampling/layout.h"
#include "compiler/lower/sampling/sampling_kernel.h"
#include "runtime/base/array.h"
#include "runtime/execute/executable.h"

namespace nnp::engine {

using lower::ChainPlan;

// For that many chains under that clamp, which is [1 or chains, units].
ChainPlan plan_for(const model::Network& network, std::size_t chains, const std::optional<Array>& clamp);

// A network lowered for some kinds of step. It keeps nothing of the network but the kernel's tables. Threads may share
// it.
class ChainProgram {
 public:
  // It is for the schedule, and for any other that is made of the same updates (at any temperatures), the same pointers
  // to recorded expressions, and no deeper loops.
  ChainProgram(const model::Analysis& analysis, const model::Schedule& repertoire, ChainPlan plan,
               const Context& context);

  lower::ScheduleSummary summary;  // it may have more than the repertoire, if that spares compiling
  ChainPlan plan;                  // it is for a GPU if the context wants one and a layout suits
  Context context;
  std::size_t units;

  const lower::SamplingKernel& kernel() const { return kernel_; }
  std::size_t block_count() const { return (plan.chains + kernel_.chains_per_block - 1) / kernel_.chains_per_block; }
  // Of results: one for each rung of each chain.
  std::size_t row_count() const { return plan.chains * summary.rows_per_chain(); }
  double cycles_per_visit() const { return std::max(kernel_.cycles_per_visit, 1.0); }

  // Memory for one block of chains. `visits` is roughly how much work is coming, to judge whether compiling pays.
  Instance make_block(double visits) const;
  const std::shared_ptr<const kernel::Program>& gpu_program() const { return gpu_program_; }

 private:
  mutable lower::SamplingKernel kernel_;
  std::shared_ptr<const kernel::Program> gpu_program_;
  mutable std::mutex mutex_;
  mutable std::optional<Executable> executable_;
};

// Whether a layout takes the plan's batch, and is quicker than running its networks one by one.
bool runs_best_as_batch(const model::Schedule& schedule, ChainPlan plan, const Context& context);

// The layout that a ChainProgram would choose.
lower::LayoutCandidate choose_layout(const model::Analysis& analysis, const model::Schedule& schedule, ChainPlan plan,
                                     const Context& context = {});

}  // namespace nnp::engine
