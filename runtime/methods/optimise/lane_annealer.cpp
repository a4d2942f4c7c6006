#include <algorithm>

#include "runtime/methods/optimise/annealer.h"
#include "runtime/methods/optimise/chain.h"
#include "runtime/methods/optimise/lanes.h"

namespace nnp::optimise {
namespace {

// The temperature falls in this many stages, as each costs a new table.
constexpr double stages = 128;
constexpr int quench_sweeps = 4;
// Looking at one chain costs a few sweeps.
constexpr std::uint64_t sweeps_between_looks = 256;

class LaneAnnealer final : public Annealer {
 public:
  LaneAnnealer(const Problem& problem, const Sites& sites, Temperatures temperatures)
      : problem_(problem), sites_(sites), temperatures_(temperatures), layout_(problem, temperatures.cold) {}

  double work_per_sweep() const override {
    return 20 + 1.5 * static_cast<double>(layout_.units.size()) + 0.5 * static_cast<double>(layout_.links.size());
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    Random random(seed);
    Lanes lanes(layout_, random);
    std::optional<Finding> early = cool(lanes, pace);
    if (early) return descended(std::move(early->features), random, pace.stops());
    lanes.set_temperature(0);
    for (int sweep = 0; sweep < quench_sweeps; ++sweep) lanes.sweep();
    return gather(lanes, random, pace.stops());
  }

  // Two states differ by whole clusters of spins, inside which they agree or are each other's mirror image. Any
  // cluster can be flipped alone, and on sparse graphs there are many, so this takes the better side of each.
  void combine(Finding& finding, const Features& other) const override {
    Features& spins = finding.features;
    std::vector<std::uint32_t> cluster_of(spins.size(), 0);
    std::vector<Row> members;
    for (Row seed = 0; seed < spins.size(); ++seed) {
      if (cluster_of[seed] != 0) continue;
      const std::uint32_t cluster = cluster_of[seed] = seed + 1;
      const bool agrees = spins[seed] == other[seed];
      Amount boundary = 0;
      members.assign(1, seed);
      for (std::size_t next = 0; next < members.size(); ++next) {
        const Row row = members[next];
        Amount field = problem_.linear[row];
        for (const Coupling& to : problem_.couplings[row]) {
          if (cluster_of[to.row] == 0 && (spins[to.row] == other[to.row]) == agrees) {
            cluster_of[to.row] = cluster;
            members.push_back(to.row);
          }
          field += cluster_of[to.row] == cluster ? 0 : to.amount * spins[to.row];
        }
        boundary += field * spins[row];
      }
      if (boundary <= 0) continue;
      for (const Row row : members) spins[row] = static_cast<std::int8_t>(-spins[row]);
      finding.score.energy -= 2 * boundary;
    }
  }

 private:
  // Gives a state if one is good enough before the end.
  std::optional<Finding> cool(Lanes& lanes, Pace& pace) const {
    for (double next_stage = 0; pace.next_sweep();) {
      if (pace.share() >= next_stage) {
        lanes.set_temperature(temperatures_.at(pace.share()));
        next_stage = pace.share() + 1 / stages;
      }
      lanes.sweep();
      if (pace.sweeps_done() % sweeps_between_looks != 0) continue;
      Finding seen =
          finding_in(lanes, static_cast<int>(pace.sweeps_done() / sweeps_between_looks) % layout_.lane_count());
      if (pace.stops().is_enough(seen.score)) return seen;
    }
    return {};
  }

  Finding finding_in(const Lanes& lanes, int lane) const {
    Finding finding{lanes.chain(lane)};
    finding.score.energy = problem_.pairwise_energy(finding.features);
    return finding;
  }

  Finding descended(Features spins, Random& random, const Stops& stops) const {
    Chain chain(problem_, sites_, std::move(spins), random);
    chain.descend(stops);
    return {chain.walker.features(), chain.walker.score()};
  }

  Finding gather(const Lanes& lanes, Random& random, const Stops& stops) const {
    std::vector<Finding> ends;
    for (int lane = 0; lane < layout_.lane_count() && (lane == 0 || !stops.are_due()); ++lane) {
      ends.push_back(finding_in(lanes, lane));
    }
    std::ranges::stable_sort(ends, {}, &Finding::score);
    Finding best = ends.front();
    for (std::size_t lane = 1; lane < ends.size() && !stops.are_due(); ++lane) combine(best, ends[lane].features);
    best = descended(std::move(best.features), random, stops);
    const auto hits =
        std::ranges::count_if(ends, [&](const Finding& end) { return !is_better(best.score, end.score); });
    best.hits = std::max<std::uint64_t>(hits, 1);
    best.tries = ends.size();
    return best;
  }

  const Problem& problem_;
  const Sites& sites_;
  Temperatures temperatures_;
  RoundedSpins layout_;
};

}  // namespace

std::unique_ptr<Annealer> make_lane_annealer(const Problem& problem, const Sites& sites, Temperatures temperatures) {
  return std::make_unique<LaneAnnealer>(problem, sites, temperatures);
}

}  // namespace nnp::optimise
