#include "runtime/engine/chain_batch.h"

#include <algorithm>

#include "runtime/base/interrupt.h"

namespace nnp::engine {
namespace {

constexpr std::size_t least_reviewed_chains = 8;

}  // namespace

model::RecordNumber record_sampled_energy() {
  static const auto energy =
      std::make_shared<const model::Expression>(model::expression_of({model::RecordOperator::sampled_energy}));
  return {"sampled_energy", energy};
}

ChainBatch::ChainBatch(const model::Analysis& analysis, const model::Schedule& repertoire, ChainPlan plan,
                       const Context& context)
    : program_(std::make_unique<const ChainProgram>(analysis, repertoire, std::move(plan), context)),
      blocks_(program_->block_count()),
      penalties_(program_->kernel().penalties_by_form({})) {}

void ChainBatch::load(Starts starts) {
  starts_ = std::move(starts);
  has_new_starts_ = true;
}

void ChainBatch::set_weights(const model::Analysis& analysis) {
  if (!program_->plan.changing_weights) throw std::logic_error("these chains were not prepared for other weights");
  const lower::SamplingSpec spec(analysis, program_->summary, program_->plan);
  for (const auto& [first_buffer, make] : program_->kernel().changing_tables) {
    std::uint32_t buffer = first_buffer;
    for (kernel::BufferInfo& table : make(spec)) new_tables_[buffer++] = std::move(table);
  }
}

void ChainBatch::set_weights(kernel::BufferInfo table) {
  new_tables_[program_->kernel().changing_tables.at(0).first_buffer] = std::move(table);
}

Draws ChainBatch::run(const model::Schedule& schedule, std::uint64_t seed, Gives gives) {
  Trip trip(*program_, schedule, starts_, has_new_starts_, gives == Gives::final_states_too);
  const WorkSplit split(blocks_.size());
  const double work = trip.work() * static_cast<double>(split.own_count());
  Progress progress(program_->context, "sampling", work);
  if (program_->plan.for_gpu) {
    if (!gpu_blocks_) gpu_blocks_.emplace(*program_, split.own_count());
    for (const auto& [buffer, table] : new_tables_) gpu_blocks_->replace_table(buffer, table);
    gpu_blocks_->take(trip, penalties_, {split.first_own(), seed, !new_tables_.empty(), &progress}, split.own_count());
  } else {
    split.run(program_->context, [&](std::size_t block, std::size_t) {
      if (!blocks_[block]) blocks_[block] = program_->make_block(work);
      for (const auto& [buffer, table] : new_tables_) blocks_[block]->replace_table(buffer, table);
      trip.prepare(*blocks_[block], penalties_);
      trip.take(*blocks_[block], {block, seed, !new_tables_.empty(), &progress});
    });
  }
  has_new_starts_ = false;
  starts_.start.reset();
  new_tables_.clear();
  return std::move(trip).finish(split);
}

Array ChainBatch::read() { return run({}, 0, Gives::final_states_too).final_states; }

std::vector<double> ChainBatch::energies() {
  return run(record_sampled_energy(), 0).numbers.begin()->second.to_vector();
}

Draws run_once(const ChainProgram& program, const model::Schedule& schedule, RunInputs inputs) {
  Trip trip(program, schedule, inputs.starts, true, true);
  const WorkSplit split(program.block_count());
  const double work = trip.work() * static_cast<double>(split.own_count());
  Progress progress(program.context, "sampling", work);
  std::vector<double> penalties = program.kernel().penalties_by_form(inputs.penalties);
  std::vector<std::optional<Instance>> memories(worker_count(program.context));
  std::vector<std::uint8_t> is_done(split.task_count());
  const auto leg_of = [&](std::size_t block) {
    return Trip::Leg{.block = block, .seed = inputs.seed, .progress = &progress, .hurries = inputs.hurries};
  };
  const auto run_block = [&](std::size_t block, std::size_t worker) {
    if (is_done[block] != 0) return;
    if (!memories[worker]) memories[worker] = program.make_block(work);
    trip.prepare(*memories[worker], penalties);
    trip.take(*memories[worker], leg_of(block));
    is_done[block] = 1;
  };
  // After Ctrl-C no further block is started, so they are offered again.
  const auto despite_interrupt = [&](const auto& run_blocks) {
    try {
      run_blocks();
      if (inputs.hurries) check_interrupt();
    } catch (const Interrupted&) {
      if (!inputs.hurries) throw;
      postpone_interrupt();
      run_blocks();
    }
  };

  // Every rank runs the reviewed blocks, so as to reach the same penalties.
  const std::size_t per_block = program.kernel().chains_per_block;
  const std::size_t reviewed =
      inputs.review ? std::min(split.task_count(), (least_reviewed_chains - 1) / per_block + 1) : 0;
  std::optional<GpuBlocks> gpu;
  if (program.plan.for_gpu) gpu.emplace(program, std::max(reviewed, split.own_count()));
  // A GPU takes no longer over all its blocks than over a few.
  const bool reviews_all = gpu && split.own_count() == split.task_count();
  const auto run_on_gpu = [&](std::size_t first, std::size_t count) {
    if (count == 0 || is_done[first + count - 1] != 0) return;
    gpu->take(trip, penalties, leg_of(first), count);
    if (reviews_all) is_done.back() = 1;
  };
  while (reviewed > 0) {
    despite_interrupt([&] {
      gpu ? run_on_gpu(0, reviews_all ? split.task_count() : reviewed)
          : parallel_for(program.context, reviewed, run_block);
    });
    if (inputs.hurries && interrupt_is_postponed()) break;
    if (!inputs.review(trip.final_states(std::min(program.plan.chains, reviewed * per_block)), inputs.penalties)) break;
    penalties = program.kernel().penalties_by_form(inputs.penalties);
    std::ranges::fill(is_done, 0);
  }
  despite_interrupt(
      [&] { gpu ? run_on_gpu(split.first_own(), split.own_count()) : split.run(program.context, run_block); });
  return std::move(trip).finish(split);
}

}  // namespace nnp::engine
