#include "runtime/methods/inference/part_sum.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/block_walk.h"
#include "runtime/methods/inference/sums.h"

namespace nnp::inference {
namespace {

constexpr double work_per_task = 1 << 18;
constexpr double max_tasks = 64;
constexpr std::uint64_t blocks_between_reports = 64;

std::size_t task_count(const PartTables& tables) {
  const auto blocks = static_cast<double>(tables.block_count);
  const double work = blocks * tables.width * (tables.network_rows.size() - tables.first_summed_row + 1);
  return static_cast<std::size_t>(std::clamp(work / work_per_task, 1.0, std::min(blocks, max_tasks)));
}

// Each task takes a run of blocks that depends on the part alone.
void walk_blocks(const PartTables& tables, std::span<const double> fields, const Context& context,
                 const std::function<void(std::size_t task, BlockWalk& walk, bool is_last)>& visit) {
  const std::size_t tasks = task_count(tables);
  Progress progress(context, "summing", tasks > 1 ? tables.block_count : 0);
  parallel_for(context, tasks, [&](std::size_t task, std::size_t) {
    const std::uint64_t first = tables.block_count * task / tasks;
    const std::uint64_t end = tables.block_count * (task + 1) / tasks;
    BlockWalk walk(tables, fields, first);
    for (std::uint64_t block = first; block < end; ++block, walk.next()) {
      visit(task, walk, block + 1 == end);
      check_interrupt();
      if (block % blocks_between_reports == 0) progress.advance(blocks_between_reports);
    }
  });
}

// The expected features, and their products along the links, over some of the blocks.
class Tally {
 public:
  explicit Tally(const PartTables& tables) : tables_(tables) {}

  void add_block(BlockWalk& walk, double log_sum) {
    if (means.empty()) allocate();
    if (walk.is_negligible_beside(log_sum)) return;
    const double factor = std::exp(walk.weigh() - log_sum);
    const std::span<double> weights = walk.weights();
    for (double& weight : weights) weight *= factor;
    const double total = sum(weights);
    probability += total;
    add_scaled(state_shares_.data(), 1, weights.data(), weights.size());
    for (Row row = tables_.first_inner_row; row < tables_.first_summed_row; ++row) {
      block_means_[row] = dot(tables_.features(row), weights.data(), weights.size());
    }
    for (std::size_t index = 0; index < tables_.summed.size(); ++index) {
      add_summed_unit(tables_.summed[index], walk.expect(index), weights);
    }
    add_outer_units(walk.choices(), total);
  }

  // The inner units' features are the same in every block, so their products can wait until here.
  void finish() {
    const std::size_t width = tables_.width;
    for (Row row = tables_.first_inner_row; row < tables_.first_summed_row; ++row) {
      std::transform(state_shares_.begin(), state_shares_.end(), tables_.features(row), means_by_state(row),
                     std::multiplies{});
    }
    for (Row row = tables_.first_inner_row; row < means.size(); ++row) means[row] = sum({means_by_state(row), width});
    for (Row row = tables_.first_inner_row; row < tables_.first_summed_row; ++row) {
      for (std::uint32_t link = tables_.links.starts[row]; link < tables_.links.starts[row + 1]; ++link) {
        products[link] = dot(tables_.features(row), means_by_state(tables_.links.neighbours[link]), width);
      }
    }
    means_by_state_ = std::vector<double>();
  }

  double probability = 0;
  std::vector<double> means;
  std::vector<double> products;

 private:
  void allocate() {
    means.resize(tables_.network_rows.size());
    products.resize(tables_.links.weights.size());
    block_means_.resize(means.size());
    state_shares_.resize(tables_.width);
    means_by_state_.resize((means.size() - tables_.first_inner_row) * tables_.width);
  }

  double* means_by_state(Row row) { return &means_by_state_[(row - tables_.first_inner_row) * tables_.width]; }

  void add_summed_unit(const UnitInfo& info, std::span<const double> expected, std::span<const double> weights) {
    for (Row row = info.first_row; row < info.end_row(); ++row) {
      const double* row_expected = &expected[(row - info.first_row) * weights.size()];
      block_means_[row] = dot(row_expected, weights.data(), weights.size());
      double* totals = means_by_state(row);
      for (std::size_t state = 0; state < weights.size(); ++state)
        totals[state] += row_expected[state] * weights[state];
    }
  }

  // From the last to the first, as links lead to later rows.
  void add_outer_units(std::span<const std::uint32_t> choices, double total) {
    for (std::size_t level = choices.size(); level-- > 0;) {
      const Row row = tables_.outer[level].row(choices[level]);
      const double feature = tables_.outer[level].feature(choices[level]);
      block_means_[row] = feature * total;
      means[row] += feature * total;
      if (feature == 0) continue;
      for (std::uint32_t link = tables_.links.starts[row]; link < tables_.links.starts[row + 1]; ++link) {
        products[link] += feature * block_means_[tables_.links.neighbours[link]];
      }
    }
    for (std::size_t level = 0; level < choices.size(); ++level) {
      block_means_[tables_.outer[level].row(choices[level])] = 0;
    }
  }

  const PartTables& tables_;
  std::vector<double> block_means_;
  std::vector<double> state_shares_;    // the probability of each state of the inner units
  std::vector<double> means_by_state_;  // [inner and summed rows, width]
};

}  // namespace

double log_sum_of_part(const PartTables& tables, std::span<const double> fields, const Context& context) {
  // A cache line for each task's total.
  struct alignas(64) Total {
    double log_sum = log_zero;
  };
  std::vector<Total> totals(task_count(tables));
  walk_blocks(tables, fields, context, [&](std::size_t task, BlockWalk& walk, bool) {
    if (walk.is_negligible_beside(totals[task].log_sum)) return;
    const double scale = walk.weigh();
    totals[task].log_sum = log_add(totals[task].log_sum, scale + std::log(sum(walk.weights())));
  });
  double log_sum = log_zero;
  for (const Total& total : totals) log_sum = log_add(log_sum, total.log_sum);
  return log_sum;
}

std::vector<double> expect_part(const PartTables& tables, std::span<const double> fields, double log_sum,
                                std::span<double> means, const Context& context) {
  std::vector<Tally> tallies(task_count(tables), Tally(tables));
  walk_blocks(tables, fields, context, [&](std::size_t task, BlockWalk& walk, bool is_last) {
    tallies[task].add_block(walk, log_sum);
    if (is_last) tallies[task].finish();
  });
  Tally& whole = tallies.front();
  for (const Tally& tally : std::span(tallies).subspan(1)) {
    add_scaled(whole.means.data(), 1, tally.means.data(), whole.means.size());
    add_scaled(whole.products.data(), 1, tally.products.data(), whole.products.size());
    whole.probability += tally.probability;
  }
  // It is 1, but for the rounding of a large log.
  for (double& mean : whole.means) mean /= whole.probability;
  for (double& product : whole.products) product /= whole.probability;
  for (Row row = 0; row < whole.means.size(); ++row) means[tables.network_rows[row]] = whole.means[row];
  for (Row row = 0; row < tables.first_summed_row; ++row) {
    for (std::uint32_t link = tables.links.starts[row]; link < tables.links.starts[row + 1]; ++link) {
      whole.products[link] -= whole.means[row] * whole.means[tables.links.neighbours[link]];
    }
  }
  return std::move(whole.products);
}

}  // namespace nnp::inference
