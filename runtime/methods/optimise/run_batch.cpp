#include "runtime/methods/optimise/run_batch.h"

#include <numeric>

#include "runtime/array/join.h"
#include "runtime/array/selection.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::optimise {
namespace {

// A round of chains holds about so many values, in whole blocks of any layout.
constexpr double values_per_round = 0x1p25;
constexpr std::size_t chains_per_widest_block = 256;
constexpr std::size_t most_blocks_per_round = 256;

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

// The best chains so far.
class Elite {
 public:
  Elite(const model::Network& network, std::size_t size, const Context& context)
      : network_(network), size_(size), context_(context) {}

  void offer(engine::Draws draws) {
    const engine::Assessment found = engine::assess(network_, draws.states, context_);
    const std::size_t records = draws.states.shape()[1];
    for (std::size_t row = 0; row < found.energies.size(); ++row) {
      const Merit merit{found.feasible[row] == 0, found.energies[row]};
      if (row % records == 0) merits_.push_back(merit);
      merits_.back() = std::min(merits_.back(), merit);
    }
    parts_.push_back(std::move(draws));
    if (merits_.size() >= 2 * size_) prune();
  }

  engine::Draws take() && {
    prune();
    return std::move(parts_.front());
  }

 private:
  using Merit = std::pair<bool, double>;  // whether it is infeasible, and its energy

  void prune() {
    std::vector<std::size_t> best(merits_.size());
    std::iota(best.begin(), best.end(), 0);
    const auto last = best.begin() + static_cast<std::ptrdiff_t>(std::min(size_, best.size()));
    std::ranges::partial_sort(best, last, {}, [&](std::size_t chain) { return std::pair(merits_[chain], chain); });
    best.erase(last, best.end());

    const engine::Draws all = joined_draws(parts_);
    engine::Draws kept{
        .states = inference::take_rows(all.states, best), .exchanges = all.exchanges, .unmixed = all.unmixed};
    for (const auto& [name, numbers] : all.numbers) kept.numbers[name] = inference::take_rows(numbers, best);
    std::vector<Merit> merits;
    for (const std::size_t chain : best) {
      merits.push_back(merits_[chain]);
      if (!all.periods.empty()) kept.periods.push_back(all.periods[chain]);
    }
    parts_ = {std::move(kept)};
    merits_ = std::move(merits);
  }

  const model::Network& network_;
  std::size_t size_;
  const Context& context_;
  std::vector<engine::Draws> parts_;
  std::vector<Merit> merits_;
};

std::size_t chains_per_round(const model::Schedule& schedule, std::size_t units) {
  const lower::Tape tape = lower::write_tape(schedule, lower::summary_of(schedule), units);
  double values = (1 + tape.state_records) * static_cast<double>(units);
  for (const lower::Tape::Series& series : tape.series) values += sizeof(double) * series.records;
  const double blocks = values_per_round / chains_per_widest_block / std::max(values, 1.0);
  return chains_per_widest_block * static_cast<std::size_t>(std::clamp<double>(blocks, 2, most_blocks_per_round));
}

}  // namespace

engine::Draws run_keeping(const model::Analysis& analysis, const model::Schedule& schedule, std::size_t chains,
                          std::size_t keep, std::uint64_t seed, const engine::Starts& starts, const Context& context,
                          bool hurries) {
  const std::size_t units = analysis.network.unit_count();
  element_count(Shape{std::min(keep, chains), units});
  const std::size_t per_round = chains_per_round(schedule, units);
  std::optional<Progress> progress;
  if (chains > per_round) progress.emplace(context, "sampling", static_cast<double>(chains));
  Elite elite(analysis.network, keep, context);
  for (std::size_t first = 0; first < chains; first += per_round) {
    const std::size_t count = std::min(per_round, chains - first);
    const auto own = [&](const std::optional<Array>& rows) -> std::optional<Array> {
      if (!rows || rows->shape().front() == 1) return rows;
      return rows->take({count, units}, std::array{first * units}, count * units);
    };
    try {
      elite.offer(run_chains(analysis, schedule, count, first == 0 ? seed : derive_seed(seed, first),
                             {own(starts.start), own(starts.clamp)}, context, hurries));
    } catch (const Interrupted&) {
      if (!hurries || first == 0) throw;
      postpone_interrupt();
      check_interrupt();  // that of a session in another program cannot be postponed
    }
    if (hurries && interrupt_is_postponed()) break;
    if (progress) progress->advance(static_cast<double>(count));
  }
  return std::move(elite).take();
}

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
