// A long run does not spend all its sweeps on one cooling. Its lanes become a population, which is warmed and cooled
// again and again. Each member keeps the clusters that came out better, and the worst makes way for a cross of the best
// with some others.

#include <algorithm>
#include <cmath>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/spins/crossing.h"
#include "runtime/methods/optimise/spins/lanes.h"

namespace nnp::optimise {
namespace {

// A stage takes a share of the run, but is not worth its bookkeeping with fewer sweeps than these.
constexpr double sweeps_for_population = 1500;
constexpr double first_share = 0.2;
constexpr double first_cooling_sweeps = 8000;
constexpr double most_first_share = 0.75;
constexpr double generation_share = 0.025;
constexpr double generation_sweeps = 1500;
// Of the way from hot to cold, where a later cooling begins.
constexpr double share_skipped = 0.15;

// There are as many parents as leave this share of the spins.
constexpr double crossed_share = 0.15;
constexpr std::uint64_t sweeps_in_cross = 1000;
// Sweeps are so fast that reading, comparing and contracting states costs as much as these.
constexpr double sweeps_for_bookkeeping = 300;

class Population {
 public:
  Population(const Landscape& landscape, const Lanes& lanes, std::vector<Finding> members, std::uint64_t seed)
      : landscape_(landscape), lanes_(lanes), members_(std::move(members)), latest_(members_), random_(seed) {}

  const std::vector<Finding>& members() const { return members_; }

  // Crosses go on for as long as they have lately paid.
  void breed(Pace& pace) {
    Finding best = members_.front();
    for (int left = patience_; left > 0 && !pace.is_enough(best.score) && pace.next_sweep(); --left) {
      Finding child = child_of(best, pace);
      if (is_better(child.score, best.score)) left = (patience_ = most_patience) + 1;
      if (child.score <= best.score) best = std::move(child);
    }
    patience_ = std::max(patience_ / 2, 1);
    members_.back() = std::move(best);
    std::ranges::stable_sort(members_, {}, &Finding::score);
  }

  void reheat(double share, Pace& pace) {
    Pace stage = pace.stage(share);
    latest_ = lanes_.anneal(random_.bits(), stage, members_, share_skipped);
    pace.count(static_cast<double>(stage.sweeps_done()) + sweeps_for_bookkeeping);
    for (std::size_t lane = 0; lane < latest_.size(); ++lane) {
      Finding mixed = latest_[lane];
      if (!pace.stops().are_due()) lanes_.combine(mixed, members_[lane].features);
      if (mixed.score <= members_[lane].score) members_[lane] = std::move(mixed);
    }
    std::ranges::stable_sort(members_, {}, &Finding::score);
  }

 private:
  static constexpr int most_patience = 8;

  Finding child_of(const Finding& best, Pace& pace) {
    std::vector<const Finding*> parents;
    parents.reserve(latest_.size() + 1);
    for (const Finding& other : latest_) parents.push_back(&other);
    random_.shuffle(std::span(parents));
    parents.resize(std::min(mates_, parents.size()));
    parents.insert(parents.begin(), &best);
    Offspring child = cross(landscape_, parents, sweeps_in_cross, random_.bits(), pace.stops());
    pace.count(child.work / lanes_.work_per_sweep() + sweeps_for_bookkeeping);
    const auto wanted = crossed_share * static_cast<double>(landscape_.energy.row_count());
    const auto spins = static_cast<double>(child.spins);
    mates_ = std::clamp<std::size_t>(spins > wanted ? mates_ - 1 : mates_ + (spins < wanted / 2 ? 2 : 1), 2,
                                     latest_.size() + 2);
    lanes_.combine(child.finding, best.features);
    return std::move(child.finding);
  }

  const Landscape& landscape_;
  const Lanes& lanes_;
  std::vector<Finding> members_;  // the best first
  std::vector<Finding> latest_;   // where the last cooling ended
  Random random_;
  std::size_t mates_ = 6;
  int patience_ = 2;
};

class LaneAnnealer final : public Method {
 public:
  LaneAnnealer(const Landscape& landscape, const Context& context)
      : landscape_(landscape), lanes_(landscape, context) {}

  double work_per_sweep() const override { return lanes_.work_per_sweep(); }
  void combine(Finding& finding, const Features& other) const override { lanes_.combine(finding, other); }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    const double sweeps = pace.likely_sweeps(work_per_sweep());
    const bool is_long = sweeps >= sweeps_for_population;
    Pace first = pace.stage(is_long ? std::clamp(first_cooling_sweeps / sweeps, first_share, most_first_share) : 1);
    std::vector<Finding> ends = lanes_.anneal(seed, first);
    pace.count(static_cast<double>(first.sweeps_done()));
    std::ranges::stable_sort(ends, {}, &Finding::score);
    Finding best = lanes_.gather(ends, pace.stops());
    if (is_long) best = evolved(ends, std::move(best), seed, pace);
    best = landscape_.descended(best.features, seed, pace.stops());
    // Only the first cooling's chains are independent.
    const auto hits =
        std::ranges::count_if(ends, [&](const Finding& end) { return !is_better(best.score, end.score); });
    best.hits = std::max<std::uint64_t>(hits, 1);
    best.tries = ends.size();
    return best;
  }

 private:
  Finding evolved(std::vector<Finding> ends, Finding best, std::uint64_t seed, Pace& pace) const {
    const double share = std::max(generation_share, generation_sweeps / pace.likely_sweeps(work_per_sweep()));
    ends.front() = std::move(best);
    Population population(landscape_, lanes_, std::move(ends), derive_seed(seed, 0));
    try {
      while (!pace.is_enough(population.members().front().score) && pace.next_sweep()) {
        population.breed(pace);
        if (pace.next_sweep() && pace.share() + share <= 1) population.reheat(share, pace);
      }
    } catch (const Interrupted&) {
      // The search sees the request too, and there is a state to give.
      request_interrupt();
    }
    return lanes_.gather(population.members(), pace.stops());
  }

  const Landscape& landscape_;
  Lanes lanes_;
};

}  // namespace

std::unique_ptr<Method> make_lane_annealer(const Landscape& landscape, const Context& context) {
  return std::make_unique<LaneAnnealer>(landscape, context);
}

}  // namespace nnp::optimise
