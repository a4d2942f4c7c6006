#include "runtime/methods/optimise/run_batch.h"

#include "runtime/array/join.h"
#include "runtime/array/selection.h"
#include "runtime/base/random.h"

namespace nnp::optimise {
namespace {

engine::Draws joined_draws(const std::vector<engine::Draws>& parts) {
  const auto join = [&](const auto& array_of) {
    std::vector<Array> arrays;
    arrays.reserve(parts.size());
    for (const engine::Draws& part : parts) arrays.push_back(std::invoke(array_of, part));
    return concatenate(arrays);
  };
  engine::Draws all{.states = join(&engine::Draws::states), .exchanges = join(&engine::Draws::exchanges)};
  for (const auto& named : parts.front().numbers)
    all.numbers[named.first] = join([&](const engine::Draws& part) { return part.numbers.at(named.first); });
  for (const engine::Draws& part : parts)
    all.periods.insert(all.periods.end(), part.periods.begin(), part.periods.end());
  for (const engine::Draws& part : parts) all.unmixed = all.unmixed ? all.unmixed : part.unmixed;
  return all;
}

}  // namespace

engine::Draws run_batch(const std::vector<const model::Analysis*>& batch, const model::Schedule& schedule,
                        std::size_t chains, std::uint64_t seed, engine::Starts starts, const Context& context) {
  if (batch.size() == 1) return run_chains(*batch.front(), schedule, chains, seed, std::move(starts), context);
  const lower::ScheduleSummary summary = lower::summary_of(schedule);
  const std::size_t units = batch.front()->network.unit_count();
  const lower::Tape tape = lower::write_tape(schedule, summary, units);
  const std::size_t rows = chains * summary.rows_per_chain();
  element_count(Shape{batch.size(), rows, std::max<std::size_t>(lower::as_count(tape.state_records), 1), units});
  for (const lower::Tape::Series& series : tape.series)
    element_count(Shape{batch.size(), rows, lower::as_count(series.records)});
  const bool has_own_starts = starts.start && starts.start->shape().front() > chains;

  const engine::ChainPlan together{.chains = batch.size() * chains, .clamps = starts.clamp.has_value(), .batch = batch};
  if (engine::runs_best_as_batch(schedule, together, context)) {
    const auto for_each_network = [&](std::optional<Array>& given) {
      if (given && given->shape().front() > 1) given = gather(*given, tiling(given->shape(), {batch.size(), 1}));
    };
    if (!has_own_starts) for_each_network(starts.start);
    for_each_network(starts.clamp);
    return engine::run_once(engine::ChainProgram(*batch.front(), schedule, together, context), schedule,
                            {seed, starts});
  }

  std::vector<engine::Draws> parts(batch.size());
  Progress progress(context, "sampling", static_cast<double>(batch.size()));
  const auto run_one = [&](std::size_t index, std::size_t /*worker*/) {
    engine::Starts own = starts;
    if (has_own_starts) own.start = starts.start->take({rows, units}, std::array{index * rows * units}, rows * units);
    parts[index] = run_chains(*batch[index], schedule, chains, derive_seed(seed, index), std::move(own), context);
    progress.advance(1);
  };
  // The threads share the networks where there are enough, and else the chains of each.
  if (batch.size() >= worker_count(context)) {
    parallel_for(context, batch.size(), run_one);
  } else {
    for (std::size_t index = 0; index < batch.size(); ++index) run_one(index, 0);
  }
  return joined_draws(parts);
}

}  // namespace nnp::optimise
