#pragma once

#include <functional>
#include <memory>

#include "runtime/engine/gpu_blocks.h"

// Independent chains on any symmetric network. Results depend on the arguments alone, and on whether they run on a GPU.
// Running shows progress, and throws Interrupted after Ctrl-C.
namespace nnp::engine {

// record sampled_energy = ..., which is the energy without its offset and with the penalties of broken requirements.
model::RecordNumber record_sampled_energy();

// Chains that stay where the kernel left them. Nothing here lowers the network again.
class ChainBatch {
 public:
  // See ChainProgram. The chains start at random until `load` says otherwise.
  ChainBatch(const model::Analysis& analysis, const model::Schedule& repertoire, ChainPlan plan,
             const Context& context);

  std::size_t count() const { return program_->plan.chains; }

  // The rows that move together. It is null where each unit moves alone.
  const model::MoveGroups* groups() const { return program_->kernel().groups.get(); }

  // Takes effect with the next call below, whose seed draws what is unknown.
  void load(Starts starts);

  // The draws have the final states only if they are asked for.
  enum class Gives : std::uint8_t { records, final_states_too };
  Draws run(const model::Schedule& schedule, std::uint64_t seed, Gives gives = Gives::records);
  Array read();
  // Of each chain. The repertoire must have record_sampled_energy.
  std::vector<double> energies();

  // Under ChainPlan::changing_weights: the biases and weights of a network that is otherwise the same.
  void set_weights(const model::Analysis& analysis);
  // The same for a layout with one such table, which the caller keeps up to date. Nothing is copied.
  void set_weights(kernel::BufferInfo table);
  // For each constraint, what breaking it by an average coefficient adds to the energy. They are 0 at first.
  void set_penalties(std::span<const double> weights) { penalties_ = program_->kernel().penalties_by_form(weights); }

 private:
  std::unique_ptr<const ChainProgram> program_;
  std::vector<std::optional<Instance>> blocks_;  // those of this rank
  std::optional<GpuBlocks> gpu_blocks_;          // in their place
  std::vector<double> penalties_;                // for each form
  Starts starts_;
  bool has_new_starts_ = true;
  std::map<std::uint32_t, kernel::BufferInfo> new_tables_;
};

struct RunInputs {
  std::uint64_t seed = 0;
  Starts starts;
  std::vector<double> penalties;  // for each constraint, as for ChainBatch
  // If given, it sees the final states of the first few chains. While it gives true, they run again with the
  // penalties as it has left them.
  std::function<bool(const Array& states, std::vector<double>& penalties)> review;
  bool hurries = false;  // as in Trip::Leg; Ctrl-C is then postponed
};

// For chains that run only once, which then need memory for just one block on each thread.
Draws run_once(const ChainProgram& program, const model::Schedule& schedule, RunInputs inputs);

}  // namespace nnp::engine
