#include "runtime/engine/circuit.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compiler/lower/circuit.h"
#include "compiler/model/printer.h"
#include "compiler/model/rows.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/execute/executable.h"

namespace nnp::engine {
namespace {

// Few enough that the kernel's 32-bit indices reach every unit of the largest network.
constexpr std::size_t wide_lanes = 16;
// A call of the kernel visits about this many arcs and units, so that Ctrl-C is seen between calls.
constexpr std::size_t work_per_call = 1 << 18;
constexpr double instructions_per_visit = 10;

// Runs blocks of cases, one in each lane, on one thread.
class BlockRunner {
 public:
  BlockRunner(const model::Network& network, const CircuitRun& run, const Executable& executable, std::size_t lanes)
      : network_(network), run_(run), instance_(executable), lanes_(lanes), state_(network.unit_count() * lanes) {}

  void begin(std::size_t first_case) {
    first_case_ = first_case;
    used_lanes_ = std::min(lanes_, run_.inputs.shape()[0] - first_case);
    for (const model::Group& group : network_.groups) {
      std::fill_n(&state_[group.units.begin * lanes_], group.units.size() * lanes_, off_value(group));
    }
    const std::size_t units = network_.unit_count();
    for (std::size_t lane = 0; run_.start && lane < used_lanes_; ++lane) {
      const std::size_t row = run_.start->shape()[0] == 1 ? 0 : first_case + lane;
      for (std::size_t unit = 0; unit < units; ++unit) {
        const double value = (*run_.start)[row * units + unit];
        if (!std::isnan(value)) state_[unit * lanes_ + lane] = static_cast<std::int8_t>(value);
      }
    }
  }

  void advance(std::size_t first_step, std::size_t steps, std::vector<std::uint8_t>& all_outputs) {
    const std::size_t all_steps = run_.inputs.shape()[1];
    const std::size_t fed = run_.inputs.shape()[2];
    const std::size_t shown = run_.shown.size();
    const auto first_row = [&](std::size_t lane) { return (first_case_ + lane) * all_steps + first_step; };
    inputs_.resize(steps * fed * lanes_);
    outputs_.resize(steps * shown * lanes_);
    for (std::size_t lane = 0; lane < used_lanes_; ++lane) {
      for (std::size_t cell = 0; cell < steps * fed; ++cell) {
        inputs_[cell * lanes_ + lane] = static_cast<std::int8_t>(run_.inputs[first_row(lane) * fed + cell]);
      }
    }
    const auto step_count = static_cast<std::int32_t>(steps);
    instance_.bind("steps", std::span(&step_count, 1));
    instance_.bind("state", std::span(state_));
    instance_.bind("inputs", std::span(inputs_));
    instance_.bind("outputs", std::span(outputs_));
    instance_.call();
    for (std::size_t lane = 0; lane < used_lanes_; ++lane) {
      for (std::size_t cell = 0; cell < steps * shown; ++cell) {
        all_outputs[first_row(lane) * shown + cell] = outputs_[cell * lanes_ + lane];
      }
    }
  }

 private:
  const model::Network& network_;
  const CircuitRun& run_;
  Instance instance_;
  std::size_t lanes_;
  std::size_t first_case_ = 0;
  std::size_t used_lanes_ = 0;
  std::vector<std::int8_t> state_;
  std::vector<std::int8_t> inputs_;
  std::vector<std::int8_t> outputs_;
};

}  // namespace

Array run_circuit(const model::Network& network, const CircuitRun& run, const Context& context) {
  if (context.dumps.model) std::fputs(model::print(network).c_str(), stderr);
  const std::size_t cases = run.inputs.shape()[0];
  const std::size_t steps = run.inputs.shape()[1];
  const Shape shape{cases, steps, run.shown.size()};
  std::vector<std::uint8_t> outputs(element_count(shape));

  const std::size_t lanes = cases > 1 ? wide_lanes : 1;
  const std::size_t blocks = (cases + lanes - 1) / lanes;
  const std::size_t work_per_step = network.unit_count() + network.arcs.size() + network.inhibitions.size();
  const std::size_t steps_per_call = std::max<std::size_t>(work_per_call / work_per_step, 1);
  const auto all_steps = static_cast<double>(blocks * steps);
  const Executable executable(lower::lower_circuit(network, {run.has_delay, static_cast<int>(lanes), run.shown}),
                              context, all_steps * static_cast<double>(work_per_step) * instructions_per_visit);

  Progress progress(context, network.name, all_steps);
  std::vector<std::optional<BlockRunner>> runners(worker_count(context));
  parallel_for(context, blocks, [&](std::size_t block, std::size_t worker) {
    BlockRunner& runner = runners[worker] ? *runners[worker] : runners[worker].emplace(network, run, executable, lanes);
    runner.begin(block * lanes);
    for (std::size_t step = 0; step < steps; step += steps_per_call) {
      check_interrupt();
      const std::size_t count = std::min(steps_per_call, steps - step);
      runner.advance(step, count, outputs);
      progress.advance(static_cast<double>(count));
    }
  });
  return Array::from_int8(shape, std::move(outputs));
}

}  // namespace nnp::engine
