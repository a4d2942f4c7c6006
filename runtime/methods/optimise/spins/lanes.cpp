#include "runtime/methods/optimise/spins/lanes.h"

#include <algorithm>
#include <cmath>

#include "compiler/lower/sampling/search_plans.h"

namespace nnp::optimise {
namespace {

using model::UpdateRule;

// The temperature falls in this many stages, as each costs a new table.
constexpr double stages = 128;
constexpr int quench_sweeps = 4;
// Looking at one chain costs a few sweeps.
constexpr std::uint64_t sweeps_between_looks = 256;

}  // namespace

Lanes::Lanes(const Landscape& landscape)
    : landscape_(landscape),
      energy_(landscape.energy),
      program_(energy_.analysis, lower::sweep_of(energy_.analysis.network, UpdateRule::metropolis),
               lower::lane_search_plan(landscape.temperatures.cold), landscape.program.context) {}

double Lanes::work_per_sweep() const {
  const auto links = static_cast<double>(energy_.analysis.adjacency().neighbours.size());
  return 20 + 1.5 * static_cast<double>(energy_.row_count()) + 0.5 * links;
}

std::vector<Finding> Lanes::anneal(std::uint64_t seed, Pace& pace, std::span<const Finding> starts,
                                   double skipped) const {
  std::vector<double> spins;
  for (const Finding& start : starts) spins.insert(spins.end(), start.features.begin(), start.features.end());
  std::optional<Array> start;
  if (!starts.empty()) start = Array({starts.size(), energy_.row_count()}, std::move(spins));
  SearchBlock lanes(program_, seed, std::move(start));
  double temperature = 0;
  for (double next_stage = 0; pace.next_sweep();) {
    if (pace.share() >= next_stage) {
      temperature = landscape_.temperatures.at(std::lerp(skipped, 1, pace.share()));
      next_stage = pace.share() + 1 / stages;
    }
    lanes.sweep(UpdateRule::metropolis, temperature);
    if (pace.sweeps_done() % sweeps_between_looks != 0) continue;
    const Array states = lanes.read();
    const Finding seen = finding_in(states, pace.sweeps_done() / sweeps_between_looks % states.shape().front());
    if (pace.is_enough(seen.score)) return {seen};
  }
  for (int sweep = 0; sweep < quench_sweeps; ++sweep) lanes.sweep(UpdateRule::metropolis, 0);
  const Array states = lanes.read();
  std::vector<Finding> ends;
  for (std::size_t lane = 0; lane < states.shape().front() && (lane == 0 || !pace.stops().are_due()); ++lane)
    ends.push_back(finding_in(states, lane));
  return ends;
}

Finding Lanes::finding_in(const Array& states, std::size_t lane) const {
  const std::size_t spins = energy_.row_count();
  return landscape_.finding_at(states.take({spins}, std::array{lane * spins}, spins).to_int8());
}

Finding Lanes::gather(std::span<const Finding> ends, const Stops& stops) const {
  Finding best = std::ranges::min(ends, {}, &Finding::score);
  for (std::size_t lane = 0; lane < ends.size() && !stops.are_due(); ++lane) combine(best, ends[lane].features);
  return best;
}

// Two states differ by whole clusters of spins, inside which they agree or are each other's mirror image. Any
// cluster can be flipped alone, and on sparse graphs there are many, so this takes the better side of each.
void Lanes::combine(Finding& finding, const Features& other) const {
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

}  // namespace nnp::optimise
