#include "runtime/methods/inference/feasibility.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/array/writer.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr double first_penalty_in_temperatures = 2;
constexpr int most_rounds = 120;
constexpr std::size_t least_states_in_a_round = 256;
constexpr std::size_t least_records_in_a_round = 8;
constexpr std::uint64_t sweeps_between_looks = 2;
constexpr double largest_raise = 0.5;

// The first feasible state after a given time leans towards those beside infeasible ones, and the next few forget that.
constexpr std::size_t lead_records = 8;
constexpr std::size_t most_values_judged_at_once = 1 << 24;
// A chain is stuck once it has been infeasible at this many looks in a row.
constexpr std::size_t most_misses = 4096;

[[noreturn]] void refuse_infeasible(const model::Network& network, const std::string& finding, std::size_t constraint) {
  throw Error(
      text("{}, so no states are returned; `{}` is among those broken", finding, network.constraints[constraint].name))
      .with_note("`solve` tells whether any state is feasible, and its answer can be the `start`");
}

// Of some chains' records.
struct Breaches {
  Breaches(const model::Network& network, const Array& states)
      : records(states.shape()[1]), is_feasible(states.shape()[0] * records, true), counts(network.constraints.size()) {
    engine::for_each_broken(network, states, [&](std::size_t state, std::size_t constraint) {
      if (network.constraints[constraint].penalty) return;
      is_feasible[state] = false;
      ++counts[constraint];
    });
  }

  double share_of(std::size_t first_chain, std::size_t chains) const {
    const auto first = is_feasible.begin() + static_cast<std::ptrdiff_t>(first_chain * records);
    return static_cast<double>(std::count(first, first + static_cast<std::ptrdiff_t>(chains * records), true)) /
           static_cast<double>(chains * records);
  }
  std::size_t worst() const { return std::ranges::max_element(counts) - counts.begin(); }

  std::size_t records;
  std::vector<bool> is_feasible;
  std::vector<double> counts;  // for each constraint
};

}  // namespace

bool has_requirements(const model::Analysis& analysis) {
  return analysis.needs_forms() &&
         std::ranges::count(analysis.forms().list, model::Form::Use::requirement, &model::Form::use) > 0;
}

std::vector<double> first_penalties(const TargetDistribution& target) {
  const double penalty = first_penalty_in_temperatures * std::min(target.temperature, hottest_finite);
  std::vector<double> penalties;
  penalties.reserve(target.network.constraints.size());

  for (const model::Constraint& constraint : target.network.constraints)
    penalties.push_back(constraint.penalty ? 0 : penalty);
  return penalties;
}

void tune_penalties(Chains& chains, double wanted_share) {
  const model::Network& network = chains.target().network;
  if (!has_requirements(chains.target().analysis)) return;
  const std::size_t peers = chains.peer_count();
  const std::size_t records =
      std::clamp(least_states_in_a_round / peers, least_records_in_a_round, 8 * least_records_in_a_round);
  for (int round = 0;; ++round) {
    const Records seen = chains.record(records, sweeps_between_looks);
    const Breaches breaches(network, seen.states);
    const std::size_t count = seen.states.shape().front();
    double lowest_share = 1;
    for (std::size_t first = 0; first < count; first += peers)
      lowest_share = std::min(lowest_share, breaches.share_of(first, peers));

    if (lowest_share == 0 && round == most_rounds) {
      refuse_infeasible(network, text("the chains of `{}` found no state that meets every `require`", network.name),
                        breaches.worst());
    }
    if (lowest_share >= wanted_share || round == most_rounds) {
      // A chain that has frozen in an infeasible state starts again from one of its peers.
      std::vector<std::size_t> sources(count);
      bool has_frozen = false;
      for (std::size_t chain = 0; chain < count; ++chain) {
        std::size_t source = chain;
        while (breaches.share_of(source, 1) == 0) source = chain / peers * peers + (source + 1) % peers;
        sources[chain] = (source + 1) * records - 1;
        has_frozen = has_frozen || source != chain;
      }
      if (has_frozen) chains.restart(take_rows(seen.states.reshaped({count * records, network.unit_count()}), sources));
      return;
    }

    std::vector<double> penalties = chains.penalties();
    const double most = breaches.counts[breaches.worst()];
    for (std::size_t index = 0; index < penalties.size(); ++index) {
      penalties[index] *= 1 + largest_raise * std::sqrt(breaches.counts[index] / most);
    }
    chains.set_penalties(std::move(penalties));
  }
}

Records record_feasible(Chains& chains, std::size_t records, std::uint64_t every) {
  const model::Network& network = chains.target().network;
  if (!has_requirements(chains.target().analysis)) return chains.record(records, every);
  const std::size_t units = network.unit_count();
  const std::size_t wanted = lead_records + records;
  const std::size_t most_at_once =
      std::max<std::size_t>(most_values_judged_at_once / (chains.count() * (units + 1)), 1);

  std::vector<std::vector<Array>> pieces;  // of each chain's states
  std::vector<std::size_t> met;
  std::vector<std::size_t> misses;
  std::vector<double> energies;
  for (std::size_t fewest = 0; fewest < wanted; fewest = std::ranges::min(met)) {
    const Records seen = chains.record(std::min(std::max(wanted - fewest, lead_records), most_at_once), every);
    const Breaches breaches(network, seen.states);
    const std::size_t count = seen.states.shape().front();
    pieces.resize(count);
    met.resize(count);
    misses.resize(count);
    energies.resize(element_count(Shape{count, records}));
    for (std::size_t chain = 0; chain < count; ++chain) {
      std::vector<std::size_t> starts;
      for (std::size_t look = chain * breaches.records; look < (chain + 1) * breaches.records && met[chain] < wanted;
           ++look) {
        misses[chain] = breaches.is_feasible[look] ? 0 : misses[chain] + 1;
        if (misses[chain] > 0 || met[chain]++ < lead_records) continue;
        starts.push_back(look * units);
        energies[chain * records + met[chain] - lead_records - 1] = seen.energies[look];
      }
      if (misses[chain] >= most_misses) {
        refuse_infeasible(network, text("a chain of `{}` is stuck among states that break a `require`", network.name),
                          breaches.worst());
      }
      if (!starts.empty()) pieces[chain].push_back(seen.states.take({starts.size(), units}, starts, units));
    }
  }

  ArrayWriter states({pieces.size(), records, units}, !network.has_domain(model::Domain::gaussian));
  for (const std::vector<Array>& own : pieces) {
    for (const Array& piece : own) states.append(piece, 0, piece.size());
  }
  return {std::move(states).finish(), Array({pieces.size(), records}, std::move(energies))};
}

}  // namespace nnp::inference
