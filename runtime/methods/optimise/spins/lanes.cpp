#include "runtime/methods/optimise/spins/lanes.h"

#include <algorithm>
#include <cmath>

#include "compiler/lower/sampling/search_plans.h"
#include "runtime/base/random.h"
#include "runtime/engine/chain_batch.h"

namespace nnp::optimise {
namespace {

using model::UpdateRule;

// The temperature falls in this many stages, as each costs a new table.
constexpr double stages = 128;
constexpr int quench_sweeps = 4;
// Looking at one chain costs a few sweeps.
constexpr std::uint64_t sweeps_between_looks = 256;

constexpr std::size_t most_gpu_copies = 128;
constexpr std::size_t most_gpu_spins = std::size_t{1} << 26;
constexpr std::size_t sweeps_in_gpu_call = 32;

}  // namespace

Lanes::Lanes(const Landscape& landscape, const Context& context)
    : landscape_(landscape),
      energy_(landscape.energy),
      program_(energy_.analysis, lower::sweep_of(energy_.analysis.network, UpdateRule::metropolis),
               lower::lane_search_plan(landscape.temperatures.cold), landscape.program.context),
      context_(context) {}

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
  try {
    if (context_.wants_gpu() && energy_.row_count() > 0) return anneal_on_gpu(seed, pace, start, skipped);
  } catch (const Interrupted&) {
    // The request stands, so what follows only quenches the starts.
    request_interrupt();
  }
  SearchBlock lanes(program_, seed, std::move(start));
  double temperature = 0;
  for (double next_stage = 0; pace.next_sweep();) {
    if (pace.share() >= next_stage) {
      temperature = temperature_at(pace, skipped);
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

double Lanes::temperature_at(const Pace& pace, double skipped) const {
  return landscape_.temperatures.at(std::lerp(skipped, 1, pace.share()));
}

std::vector<Finding> Lanes::anneal_on_gpu(std::uint64_t seed, Pace& pace, const std::optional<Array>& start,
                                          double skipped) const {
  const std::size_t spins = energy_.row_count();
  const std::size_t lanes = start ? start->shape().front() : program_.plan.chains;
  const std::size_t chains = lanes * std::clamp<std::size_t>(most_gpu_spins / (lanes * spins), 1, most_gpu_copies);
  model::Update sweep{{{0, static_cast<model::Unit>(spins)}}, UpdateRule::metropolis};
  const model::Schedule quench = repeated(quench_sweeps, model::Update{sweep.who, UpdateRule::descent});
  model::Schedule repertoire = quench;
  repertoire.append({sweep, engine::record_sampled_energy()});
  engine::ChainBatch batch(energy_.analysis, repertoire, {.chains = chains}, context_);
  std::vector<std::size_t> origins(chains);
  for (std::size_t chain = 0; chain < chains; ++chain) origins[chain] = chain % lanes * spins;
  if (start) batch.load({start->take({chains, spins}, origins, spins)});

  std::uint64_t trips = 0;
  while (pace.next_sweep()) {
    model::Schedule sweeps;
    do {
      sweep.temperature = temperature_at(pace, skipped);
      sweeps.add(sweep);
    } while (sweeps.size() < sweeps_in_gpu_call && pace.next_sweep());
    batch.run(sweeps, derive_seed(seed, trips++));
  }
  const Array states = batch.run(quench, seed, engine::ChainBatch::Gives::final_states_too).final_states;
  const std::vector<double> energies = batch.energies();
  std::vector<Finding> ends;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    std::size_t best = lane;
    for (std::size_t chain = lane; chain < chains; chain += lanes)
      best = energies[chain] < energies[best] ? chain : best;
    ends.push_back(finding_in(states, best));
  }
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
