#include <algorithm>

#include "compiler/lower/sampling/search_plans.h"
#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {
namespace {

using model::UpdateRule;

// The temperature falls in this many stages, as each costs a new table.
constexpr double stages = 128;
constexpr int quench_sweeps = 4;
// Looking at one chain costs a few sweeps.
constexpr std::uint64_t sweeps_between_looks = 256;

class LaneAnnealer final : public Method {
 public:
  explicit LaneAnnealer(const Landscape& landscape)
      : landscape_(landscape),
        energy_(landscape.energy),
        program_(energy_.analysis, lower::sweep_of(energy_.analysis.network, UpdateRule::metropolis),
                 lower::lane_search_plan(landscape.temperatures.cold), landscape.program.context) {}

  double work_per_sweep() const override {
    const auto links = static_cast<double>(energy_.analysis.adjacency().neighbours.size());
    return 20 + 1.5 * static_cast<double>(energy_.row_count()) + 0.5 * links;
  }

  Finding run(std::uint64_t seed, Pace& pace) const override {
    SearchBlock lanes(program_, seed);
    if (const std::optional<Finding> early = cool(lanes, pace))
      return landscape_.descended(early->features, seed, pace.stops());
    for (int sweep = 0; sweep < quench_sweeps; ++sweep) lanes.sweep(UpdateRule::metropolis, 0);
    return gather(lanes.read(), seed, pace.stops());
  }

  // Two states differ by whole clusters of spins, inside which they agree or are each other's mirror image. Any
  // cluster can be flipped alone, and on sparse graphs there are many, so this takes the better side of each.
  void combine(Finding& finding, const Features& other) const override {
    Features& spins = finding.features;
    constexpr std::uint8_t seen = 2;
    std::vector<std::uint8_t> marks(spins.size());  // 1 where the two differ, and `seen`
    std::ranges::transform(spins, other, marks.begin(), std::not_equal_to{});
    std::vector<Row> members(spins.size() + 1);
    for (Row seed = 0; seed < spins.size(); ++seed) {
      const std::uint8_t side = marks[seed];
      if (side >= seen) continue;
      marks[seed] |= seen;
      members[0] = seed;
      std::size_t size = 1;
      Amount boundary = 0;
      for (std::size_t next = 0; next < size; ++next) {
        const Row row = members[next];
        Amount field = energy_.linear[row];
        // Without a branch, as a CPU cannot foresee where a cluster ends.
        energy_.for_each_coupling(row, [&, mark_of = marks.data(), spin_of = spins.data(), listed = members.data()](
                                           Row neighbour, Amount coupling) {
          const std::uint8_t mark = mark_of[neighbour];
          const auto is_new = static_cast<std::uint8_t>(mark == side);
          mark_of[neighbour] = mark | (is_new * seen);
          listed[size] = neighbour;
          size += is_new;
          field += coupling * (spin_of[neighbour] * ((mark ^ side) & 1));
        });
        boundary += field * spins[row];
      }
      if (boundary <= 0) continue;
      for (const Row row : std::span(members).first(size)) spins[row] = static_cast<std::int8_t>(-spins[row]);
      finding.score.energy -= 2 * boundary;
    }
  }

 private:
  // Gives a state if one is good enough before the end.
  std::optional<Finding> cool(SearchBlock& lanes, Pace& pace) const {
    double temperature = 0;
    for (double next_stage = 0; pace.next_sweep();) {
      if (pace.share() >= next_stage) {
        temperature = landscape_.temperatures.at(pace.share());
        next_stage = pace.share() + 1 / stages;
      }
      lanes.sweep(UpdateRule::metropolis, temperature);
      if (pace.sweeps_done() % sweeps_between_looks != 0) continue;
      const Array states = lanes.read();
      Finding seen = finding_in(states, pace.sweeps_done() / sweeps_between_looks % states.shape().front());
      if (pace.stops().is_enough(seen.score)) return seen;
    }
    return {};
  }

  Finding finding_in(const Array& states, std::size_t lane) const {
    const std::size_t spins = energy_.row_count();
    Finding finding{states.take({spins}, std::array{lane * spins}, spins).to_int8()};
    finding.score = energy_.score_of(finding.features);
    return finding;
  }

  Finding gather(const Array& states, std::uint64_t seed, const Stops& stops) const {
    std::vector<Finding> ends;
    for (std::size_t lane = 0; lane < states.shape().front() && (lane == 0 || !stops.are_due()); ++lane) {
      ends.push_back(finding_in(states, lane));
    }
    std::ranges::stable_sort(ends, {}, &Finding::score);
    Finding best = ends.front();
    for (std::size_t lane = 1; lane < ends.size() && !stops.are_due(); ++lane) combine(best, ends[lane].features);
    best = landscape_.descended(best.features, seed, stops);
    const auto hits =
        std::ranges::count_if(ends, [&](const Finding& end) { return !is_better(best.score, end.score); });
    best.hits = std::max<std::uint64_t>(hits, 1);
    best.tries = ends.size();
    return best;
  }

  const Landscape& landscape_;
  const QuantisedEnergy& energy_;
  engine::ChainProgram program_;
};

}  // namespace

std::unique_ptr<Method> make_lane_annealer(const Landscape& landscape) {
  return std::make_unique<LaneAnnealer>(landscape);
}

}  // namespace nnp::optimise
