#include "runtime/methods/optimise/reach.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "compiler/model/rows.h"
#include "runtime/base/random.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/inference/convergence.h"

namespace nnp::optimise {
namespace {

// With less than these, a run shows a few steps or looks for a good state, and estimates nothing.
constexpr double least_sampling_sweeps = 10;
constexpr std::size_t least_sampling_draws = 100;

constexpr std::size_t most_trial_chains = 64;
constexpr std::size_t least_trial_chains = 8;
constexpr std::size_t most_trial_values = 1 << 28;
constexpr std::size_t trial_looks = 64;  // at each chain, some sweeps apart
constexpr std::size_t judged_looks = 32;
// Chains pass this when the trial is some 40 times as long as they take to forget a state. So to show that they forget
// five times over within a run, a trial may be 8 times as long as that.
constexpr double mixed_rhat = 1.05;
constexpr double trial_lengths = 8;
// Chains that pass at this spacing need only an ordinary burn-in, which is for the schedule to give.
constexpr std::uint64_t ordinary_spacing = 15;
// In rows times sweeps, a trial may always take this long. Past it, it is held to twice the run's own work.
constexpr double free_trial_work = 2e6;

// So that a mean over all the states, feasible or not, is still right.
constexpr double least_feasible_share = 0.98;
constexpr double lowering_factor = 0.85;
constexpr int most_lowerings = 80;

// What a schedule does at its lowest temperature.
struct ColdPart {
  model::Schedule sweep;  // each of its updates, once
  double temperature = std::numeric_limits<double>::infinity();
  double sweeps = 0;
  double settling_sweeps = 0;  // in which the chains must forget their starts
};

// States that swap rungs need to mix only on the hottest, and any others on the coldest.
model::Update on_one_rung(const model::Step& step, bool has_exchanges) {
  model::Update update = std::get<model::Update>(step);
  for (const double rung : std::exchange(update.ladder, {})) {
    if (has_exchanges && std::isfinite(rung)) update.temperature = std::max(update.temperature, rung);
  }
  return update;
}

// Nothing for a search, which ends in a descent, or cools until less than half of it is left.
std::optional<ColdPart> sampling_part_of(const model::Schedule& schedule, bool has_exchanges) {
  ColdPart cold;
  const auto shape_at = [&](std::size_t step) -> const model::Step& {
    return schedule.shapes()[schedule.shape_numbers()[step]];
  };
  bool ends_in_descent = false;
  double last_temperature = 0;
  for (std::size_t step = 0; step < schedule.size(); ++step) {
    const auto* update = std::get_if<model::Update>(&shape_at(step));
    if (update == nullptr) continue;
    ends_in_descent = !is_stochastic(update->rule);
    if (ends_in_descent) continue;
    if (update->order == model::UpdateOrder::synchronously) return std::nullopt;  // it keeps no distribution
    last_temperature = schedule.values()[step];
    cold.temperature = std::min(cold.temperature, last_temperature);
  }
  if (ends_in_descent || std::isinf(cold.temperature)) return std::nullopt;

  std::set<std::uint32_t> shapes;
  std::vector<double> times{1};  // that a step runs, at each depth of loops
  double updates = 0;
  double cold_updates = 0;
  std::optional<double> unrecorded_updates;
  double before_loop = 0;
  for (std::size_t step = 0; step < schedule.size(); ++step) {
    const model::Step& shape = shape_at(step);
    if (times.size() == 1) before_loop = cold_updates;
    if (const int nesting = model::nesting_of(shape); nesting != 0) {
      const bool repeats = std::holds_alternative<model::BeginRepeat>(shape);
      nesting > 0 ? times.push_back(times.back() * (repeats ? schedule.values()[step] : 1)) : times.pop_back();
    } else if (const auto* update = std::get_if<model::Update>(&shape); update == nullptr) {
      if (!unrecorded_updates && !std::holds_alternative<model::Exchange>(shape)) unrecorded_updates = before_loop;
    } else if (is_stochastic(update->rule)) {
      updates += times.back();
      if (schedule.values()[step] != cold.temperature) continue;
      cold_updates += times.back();
      if (shapes.insert(schedule.shape_numbers()[step]).second)
        cold.sweep.add(on_one_rung(schedule[step], has_exchanges));
    }
  }
  cold.sweeps = cold_updates / static_cast<double>(shapes.size());
  // Records that begin at once are still right on the whole, if few of them remember the start.
  cold.settling_sweeps = cold.sweeps * std::max(unrecorded_updates.value_or(cold_updates) / cold_updates, 0.1);
  const bool cools = last_temperature == cold.temperature && 2 * cold_updates <= updates;
  if (cools || cold.sweeps < least_sampling_sweeps) return std::nullopt;
  return cold;
}

Array rows_at(const Array& states, std::vector<std::size_t> rows) {
  const std::size_t units = states.shape().back();
  for (std::size_t& row : rows) row *= units;
  return states.take({rows.size(), units}, rows, units);
}

struct Mixing {
  bool mixes() const { return convergence.rhat <= mixed_rhat; }

  inference::Convergence convergence;
  double feasible_share = 0;
};

// Chains that run the cold part from scattered starts. They have the clamp of one of the run's chains, and its last
// values of the units that the cold part leaves alone.
class MixingTrial {
 public:
  MixingTrial(const PenalisedRun& run, const ColdPart& cold, std::size_t model_chain,
              const std::vector<std::size_t>& feasible_chains)
      : run_(run),
        cold_(cold),
        network_(run.analysis.network),
        random_(derive_seed(run.inputs.seed, ~std::uint64_t{model_chain})),
        chains_(run.analysis, looks(2), plan(), run.program.context) {
    if (const auto& clamp = run.inputs.starts.clamp)
      starts_.clamp = rows_at(*clamp, {model_chain % clamp->shape().front()});
    scatter(model_chain, feasible_chains);
  }

  // With the run's penalties times `scale`, and that many sweeps between looks.
  Mixing at(double scale, std::uint64_t spacing) {
    spacing |= 1;  // under `metropolis` a free unit flips at every sweep, and must not seem to stand still
    chains_.load(starts_);
    const Array states = go(scale, {model::repeated(trial_looks / 2 * spacing, cold_.sweep), looks(spacing)}).states;
    const engine::Assessment assessed =
        engine::assess(network_, states, run_.program.context, engine::Offset::left_out);

    // Chains are judged on their feasible states, unless hardly any have enough of those.
    std::vector<std::size_t> judged;
    for (const bool takes_all : {scale == 0, true}) {
      if (judged.size() >= 2 * judged_looks) break;
      judged.clear();
      for (std::size_t first = 0; first < assessed.feasible.size(); first += trial_looks) {
        std::vector<std::size_t> own;
        for (std::size_t look = first; look < first + trial_looks; ++look) {
          if (takes_all || assessed.feasible[look] != 0) own.push_back(look);
        }
        for (std::size_t look = 0; look < judged_looks && own.size() >= judged_looks / 2; ++look)
          judged.push_back(own[(look * own.size() + random_.below(own.size())) / judged_looks]);
      }
    }
    const std::size_t count = judged.size() / judged_looks;
    inference::Monitor monitor(network_, cold_.temperature, count, judged_looks);
    monitor.add(rows_at(states, judged).reshaped({count, judged_looks, network_.unit_count()}),
                Array({assessed.energies.size()}, assessed.energies).take({count, judged_looks}, judged));
    return {monitor.convergence(), static_cast<double>(std::ranges::count(assessed.feasible, 1)) /
                                       static_cast<double>(assessed.feasible.size())};
  }

  // The least scale of the penalties at which the states stay feasible, if that is under 1.
  std::optional<double> lowest_scale() {
    std::optional<double> lowest;
    double scale = 1;
    for (int lowering = 0; lowering < most_lowerings; ++lowering) {
      scale *= lowering_factor;
      const double share = at(scale, 1).feasible_share;
      if (share >= least_feasible_share) lowest = scale;
      if (share < (lowest ? 0.9 : 0.25)) break;
    }
    return lowest;
  }

  std::vector<double> penalties(double scale) const {
    std::vector<double> scaled = run_.inputs.penalties;
    for (double& penalty : scaled) penalty *= scale;
    return scaled;
  }

 private:
  engine::ChainPlan plan() const {
    engine::ChainPlan plan = run_.program.plan;
    plan.chains =
        std::clamp(most_trial_values / trial_looks / network_.unit_count(), least_trial_chains, most_trial_chains);
    return plan;
  }

  model::Schedule looks(std::uint64_t spacing) const {
    return model::repeated(trial_looks, {model::repeated(spacing, cold_.sweep), model::RecordState{}});
  }

  engine::Draws go(double scale, const model::Schedule& schedule) {
    chains_.set_penalties(penalties(scale));
    return chains_.run(schedule, random_.bits());
  }

  // Random starts all fall into the widest basin. So a quarter of the chains start where the run ended, a quarter where
  // the objective leads while the penalties rise, and the others at densities from all off to all on.
  void scatter(std::size_t model_chain, const std::vector<std::size_t>& feasible_chains) {
    const Array& ends = run_.draws.final_states;
    const std::size_t units = network_.unit_count();
    std::vector<double> held = rows_at(ends, {model_chain}).to_vector();
    for (const model::Step& step : cold_.sweep.shapes()) {
      for (const model::Range& range : std::get<model::Update>(step).who)
        std::fill(held.begin() + range.begin, held.begin() + range.end, unknown);
    }
    chains_.load({Array({1, units}, held), starts_.clamp});
    for (const double scale : {0.0, 1.0 / 256, 1.0 / 64, 1.0 / 16, 1.0 / 4}) go(scale, model::repeated(4, cold_.sweep));

    std::vector<double> starts = chains_.read().to_vector();
    const std::size_t quarter = chains_.count() / 4;
    for (std::size_t chain = 0; chain < 3 * quarter; ++chain) {
      const std::size_t ended = feasible_chains[chain % feasible_chains.size()];
      const double density = (static_cast<double>(chain) / static_cast<double>(2 * quarter - 1) - 0.125) / 0.75;
      for (const model::Group& group : network_.groups) {
        for (model::Unit unit = group.units.begin; unit < group.units.end; ++unit) {
          if (!std::isnan(held[unit])) continue;
          starts[chain * units + unit] =
              chain < 2 * quarter ? end_value(group, random_.uniform() < density) : ends[ended * units + unit];
        }
      }
    }
    starts_.start = Array({chains_.count(), units}, std::move(starts));
  }

  const PenalisedRun& run_;
  const ColdPart& cold_;
  const model::Network& network_;
  Random random_;
  engine::ChainBatch chains_;
  engine::Starts starts_;
};

[[noreturn]] void refuse_walled_in(const model::Network& network, const ColdPart& cold, const Mixing& mixing) {
  const std::optional<model::Unit>& unit = mixing.convergence.worst_unit;
  throw Unmixed{
      Error(text("at temperature {} this schedule does not reach all the feasible states of `{}`, so its chains "
                 "would not follow the network's distribution",
                 cold.temperature, network.name))
          .with_note(text("the requirements block its moves: chains from different starts do not mix{}",
                          unit ? text(", and disagree most on `{}`", network.unit_name(*unit)) : ""))
          .with_note(
              "`sample` draws from the distribution; many more sweeps before the first record may also be enough")
          .with_note(
              "a search can still read `best`; for all its states, end the schedule with an update by `descent`")};
}

std::optional<std::vector<double>> try_until_mixed(const PenalisedRun& run, const ColdPart& cold, MixingTrial& trial,
                                                   bool may_lower) {
  const double affordable = std::max(free_trial_work / run.analysis.network.row_count(),
                                     2 * cold.sweeps * (1 + static_cast<double>(run.chains) / most_trial_chains));
  const auto in_time =
      static_cast<std::uint64_t>(std::min({trial_lengths * cold.settling_sweeps, affordable, 1e12}) / trial_looks);
  const std::uint64_t longest = std::max(in_time, ordinary_spacing);
  std::optional<double> lowest;
  for (std::uint64_t spacing = 1;; spacing = std::min(2 * spacing + 1, longest)) {
    const Mixing mixing = trial.at(1, spacing);
    if (mixing.mixes()) return std::nullopt;
    if (spacing == ordinary_spacing && may_lower && in_time > 0) lowest = trial.lowest_scale();
    if (lowest && trial.at(*lowest, std::min(spacing, in_time)).mixes()) return trial.penalties(*lowest);
    if (spacing < longest) continue;
    // The barriers of the objective itself are the schedule's own affair, as they are in any network.
    if (!trial.at(0, spacing).mixes()) return std::nullopt;
    refuse_walled_in(run.analysis.network, cold, mixing);
  }
}

}  // namespace

std::optional<std::vector<double>> penalties_to_mix(const PenalisedRun& run) {
  std::size_t records = run.draws.states.shape()[1];
  for (const auto& [name, numbers] : run.draws.numbers) records = std::max(records, numbers.shape()[1]);
  if (run.chains * records < least_sampling_draws) return std::nullopt;
  const std::optional<ColdPart> cold = sampling_part_of(run.schedule, run.program.summary.has_exchanges);
  if (!cold) return std::nullopt;

  const auto feasible_among = [&](const Array& states) {
    const engine::Assessment assessed = engine::assess(run.analysis.network, states, run.program.context);
    std::vector<std::size_t> chains;
    for (std::size_t state = 0; state < assessed.feasible.size(); ++state) {
      if (assessed.feasible[state] != 0) chains.push_back(state / (assessed.feasible.size() / states.shape().front()));
    }
    return chains;
  };
  std::vector<std::size_t> feasible = feasible_among(run.draws.final_states);
  if (feasible.empty()) feasible = feasible_among(run.draws.states);
  if (feasible.empty()) return std::nullopt;  // the result says that itself

  // Each clamp makes a distribution of its own, so a few of them are tried.
  const bool is_one_distribution = !run.inputs.starts.clamp || !run.program.plan.shared_clamp.empty();
  std::set<std::size_t> models{feasible.front()};
  if (!is_one_distribution) models.insert({feasible[feasible.size() / 2], feasible.back()});
  // Penalties that hold on the coldest rung would not on the others.
  const bool may_lower = is_one_distribution && (run.program.summary.rungs <= 1 || run.program.summary.has_exchanges);
  for (const std::size_t chain : models) {
    MixingTrial trial(run, *cold, chain, feasible);
    if (auto penalties = try_until_mixed(run, *cold, trial, may_lower)) return penalties;
  }
  return std::nullopt;
}

}  // namespace nnp::optimise
