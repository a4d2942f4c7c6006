#include "runtime/methods/optimise/temperatures.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/base/interrupt.h"
#include "runtime/methods/optimise/chain.h"

namespace nnp::optimise {
namespace {

// Spin glasses of any degree start to freeze at about a third of the mean cost of a move out of a local minimum,
// and time above that is wasted.
constexpr double hot_share_of_mean = 0.24;
// Against the upper quartile, costs beyond these belong to stray terms.
constexpr double negligible = 1e-6;
constexpr double outsized = 100;

constexpr std::size_t wanted_samples = 512;
constexpr std::size_t most_minima = 8;
constexpr int trades_tried = 4;

// The sizes of one part of the cost of moves.
class Sizes {
 public:
  void add(double size) {
    if (size == 0) return;
    least_ = std::min(least_, size);
    sum_ += size;
    ++count_;
  }

  void end_site() {
    if (count_ == 0) return;
    leasts_.push_back(std::exchange(least_, std::numeric_limits<double>::infinity()));
    means_.push_back(std::exchange(sum_, 0) / std::exchange(count_, 0));
  }

  std::optional<Temperatures> temperatures(std::size_t minima) {
    if (means_.empty()) return {};
    std::ranges::sort(means_);
    const double quartile = means_[means_.size() * 3 / 4];
    double total = 0;
    for (const double mean : means_) total += std::min(mean, outsized * quartile);
    const double hot = hot_share_of_mean * total / static_cast<double>(means_.size());

    // The tenth percentile of each site's easiest move, and at least past the two sites of one small coupling.
    std::erase_if(leasts_, [&](double least) { return least < negligible * quartile; });
    std::ranges::sort(leasts_);
    const std::size_t rank = std::min(std::max(leasts_.size() / 10, 2 * minima), leasts_.size() / 2);
    const double easiest = leasts_.empty() ? quartile : leasts_[rank];
    return Temperatures{hot, std::min(easiest / frozen_cost, hot / 2)};
  }

 private:
  std::vector<double> leasts_;  // for each site
  std::vector<double> means_;
  double least_ = std::numeric_limits<double>::infinity();
  double sum_ = 0;
  double count_ = 0;
};

}  // namespace

Scales measure_scales(const Problem& problem, const Sites& sites) {
  const std::size_t minima = std::min(1 + wanted_samples / (problem.row_count() + 1), most_minima);
  Sizes energies;
  Sizes penalties;
  Random random(0);  // the answer belongs to the network, and not to the seed
  for (std::size_t minimum = 0; minimum < minima; ++minimum) {
    Chain chain(problem, sites, sites.random_state(random), random);
    // A few sweeps are enough, and a deadline in the past allows no more.
    chain.descend({.deadline = Clock::time_point::min()});
    const auto measure = [&](const Move& move) {
      const Change change = chain.walker.change(move);
      if (std::abs(change.energy) > Problem::tolerance) energies.add(std::abs(static_cast<double>(change.energy)));
      penalties.add(std::abs(change.penalty));
    };
    for (std::size_t site = 0; site < sites.size(); ++site) {
      chain.proposer.for_each_move(site, measure);
      for (int tried = 0; tried < trades_tried && sites.list[site].kind != MoveGroup::Kind::line; ++tried) {
        if (const Move* trade = chain.proposer.random_trade(site, random)) measure(*trade);
      }
      energies.end_site();
      penalties.end_site();
    }
  }
  return {energies.temperatures(minima), penalties.temperatures(minima)};
}

double first_penalty(const Problem& problem, const Scales& scales) {
  return scales.energy ? frozen_cost * scales.energy->hot * problem.quantum : 1;
}

Temperatures find_temperatures(const model::Network& network) {
  const Problem problem(network);
  check_interrupt();
  const Scales scales = measure_scales(problem, Sites(problem));
  std::optional<Temperatures> widest;
  const auto cover = [&](const std::optional<Temperatures>& part, double factor) {
    if (!part) return;
    const Temperatures scaled{part->hot * factor, part->cold * factor};
    widest = widest ? Temperatures{std::max(widest->hot, scaled.hot), std::min(widest->cold, scaled.cold)} : scaled;
  };
  cover(scales.energy, problem.quantum);
  cover(scales.penalty, first_penalty(problem, scales));
  return widest.value_or(Temperatures{1, 1 / frozen_cost});
}

}  // namespace nnp::optimise
