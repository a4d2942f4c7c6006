#include "compiler/lower/sampling/teams.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/model/rows.h"

namespace nnp::lower {
namespace {

using model::Row;
using model::Unit;

constexpr std::array team_sizes{32, 64, 128, 256, 512};
// Up to this many threads, each goes at the pace of its own instructions.
constexpr double threads_at_full_pace = 65536;
// A state that fits lies in local memory, of which there is only so much.
constexpr double largest_local_state = 47e3;
constexpr double all_local_memory = 28e6;
constexpr double cycles_per_instruction = 4;
constexpr double barrier_instructions = 30;

struct UnitLevels {
  std::vector<std::int64_t> first_levels{0};  // of each target
  std::vector<std::int64_t> starts{0};        // of each level
  std::vector<Unit> units;
};

// Calls visit(row) for each row that the field of this one depends on.
void for_each_source(const SamplingSpec& spec, Row row, const auto& visit) {
  const model::Adjacency& adjacency = spec.adjacency();
  for (std::uint32_t entry = adjacency.starts[row]; entry < adjacency.starts[row + 1]; ++entry)
    visit(adjacency.neighbours[entry]);
  if (!spec.has_higher_terms()) return;
  for (const std::uint32_t term : spec.analysis.higher_terms_of_rows()[row]) {
    for (const Row other : spec.network.higher_terms.polynomial.factors(term)) visit(other);
  }
}

UnitLevels levels_of(const SamplingSpec& spec) {
  UnitLevels found;
  // Levels are numbered on through the targets, so marks from an earlier one are below any of the present one.
  std::vector<std::int64_t> after_write(spec.network.row_count());
  std::vector<std::int64_t> after_read(spec.network.row_count());
  for (const auto* who : by_number(spec.summary.targets)) {
    std::vector<std::pair<std::int64_t, Unit>> placed;
    for (const model::Range range : *who) {
      for (Unit unit = range.begin; unit < range.end; ++unit) {
        spec.poll();
        const model::Range rows = rows_of(spec.network, {unit, unit + 1});
        std::int64_t level = found.first_levels.back();
        for (Row row = rows.begin; row < rows.end; ++row) {
          level = std::max(level, after_read[row]);
          for_each_source(spec, row, [&](Row source) { level = std::max(level, after_write[source]); });
        }
        for (Row row = rows.begin; row < rows.end; ++row) {
          after_write[row] = level + 1;
          for_each_source(spec, row, [&](Row source) { after_read[source] = std::max(after_read[source], level + 1); });
        }
        placed.emplace_back(level, unit);
      }
    }
    std::ranges::sort(placed);
    for (std::size_t index = 0; index < placed.size(); ++index) {
      found.units.push_back(placed[index].second);
      if (index + 1 == placed.size() || placed[index + 1].first != placed[index].first)
        found.starts.push_back(std::ssize(found.units));
    }
    found.first_levels.push_back(std::ssize(found.starts) - 1);
  }
  return found;
}

// `instructions` are those of one thread for each unit of the block.
Team timed(const SamplingSpec& spec, int chains_per_block, int threads, double instructions, double state_bytes = 0) {
  const double share =
      std::max(threads / threads_at_full_pace, state_bytes <= largest_local_state ? state_bytes / all_local_memory : 0);
  const double crowding = std::max(1.0, spec.blocks_of(chains_per_block) * share);
  return {threads, cycles_per_instruction * instructions * crowding};
}

Team quicker(const Team& a, const Team& b) { return b.cycles < a.cycles ? b : a; }

}  // namespace

Team lone_threads(const SamplingSpec& spec, int chains_per_block, double instructions) {
  return timed(spec, chains_per_block, 1, instructions);
}

Team team_for(const SamplingSpec& spec, int chains_per_block, std::size_t bytes_per_row, double instructions) {
  Team best = lone_threads(spec, chains_per_block, instructions);
  if (spec.summary.has_random_order()) return best;
  if (spec.plan.team > 0) return {spec.plan.team, best.cycles};
  std::vector<std::int64_t> widths;
  if (spec.summary.has(model::UpdateOrder::by_index)) {
    // Most units would have a level to themselves, and lists of so many neighbours are large.
    if (spec.plan.layout.empty() && spec.mean_degree > 0.6 * spec.network.row_count()) return best;
    widths = levels_of(spec).starts;
    std::adjacent_difference(widths.begin(), widths.end(), widths.begin());
    widths.erase(widths.begin());
  } else {
    widths = {spec.network.unit_count()};
  }
  const double units = std::accumulate(widths.begin(), widths.end(), 0.0);
  const auto state_bytes = static_cast<double>(bytes_per_row * spec.network.row_count());
  for (const int threads : team_sizes) {
    double sweep = 0;
    for (const std::int64_t width : widths)
      sweep += std::ceil(static_cast<double>(width) / threads) * instructions + barrier_instructions;
    if (units > 0) best = quicker(best, timed(spec, chains_per_block, threads, sweep / units, state_bytes));
  }
  return best;
}

Team team_along_rows(const SamplingSpec& spec, double test_instructions, double change_rate, double row_instructions) {
  Team best{0, std::numeric_limits<double>::infinity()};
  for (const int threads : team_sizes) {
    const double change = 10 * barrier_instructions + 8 * row_instructions / threads;
    best = quicker(best, timed(spec, 1, threads, test_instructions + change_rate * change));
  }
  return best;
}

void for_each_unit_apart(const KernelContext& context, Value target, model::UpdateOrder order,
                         const std::function<void(Value)>& body) {
  kernel::Builder& builder = context.builder;
  if (builder.threads() <= 1) return context.for_each_unit(target, order, body);
  if (order == model::UpdateOrder::synchronously)
    return context.for_each_range(target, [&](Value begin, Value end) { context.parallel(begin, end, body); });
  UnitLevels levels = levels_of(context.spec);
  const Buffer first_levels = builder.table("first_levels", std::move(levels.first_levels));
  const Buffer starts = builder.table("level_starts", std::move(levels.starts));
  const Buffer units = builder.table("units_by_level", std::move(levels.units));
  builder.loop(first_levels.load(target), first_levels.load(target + 1), [&](Value level) {
    context.parallel(starts.load(level), starts.load(level + 1),
                     [&](Value place) { body(as_index(units.load(place))); });
  });
}

}  // namespace nnp::lower
