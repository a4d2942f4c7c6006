#include "runtime/methods/inference/modes.h"

#include <algorithm>
#include <cmath>

#include "runtime/array/writer.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/fitting.h"
#include "runtime/methods/inference/probes.h"
#include "runtime/methods/inference/sightings.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::size_t start_count = 64;
constexpr std::size_t most_values_in_a_round = 1 << 23;
constexpr double quenching_temperature = 1e-6;  // of the target's
constexpr std::uint64_t quenching_sweeps = 8;
constexpr std::uint64_t settling_sweeps = 24;
constexpr std::size_t scouting_records = 32;
constexpr std::uint64_t scouting_spacing = 2;
constexpr double scouts_feasible_share = 0.9;

constexpr int most_scouting_rounds = 32;
constexpr int most_thorough_rounds = 16;
constexpr int last_fruitful_round = 12;
constexpr int most_restless_rounds = 8;
constexpr double thorough_budget = 6e9;  // for trying every value; see sweep_cost
constexpr std::size_t most_light_modes = 192;
constexpr double negligible_log_weight = -8;
constexpr double most_stray_share = 1.0 / 16;
// Modes that blind scouts have found this often are unlikely to have an equal that none has found.
constexpr std::size_t convincing_hits = 3;

constexpr std::size_t bounding_draws = 8;

struct Mode {
  Sighting sighting;
  std::size_t blind_hits = 0;
  int round = 0;  // in which it was found
  // In which it was seen again. Until then it may be only a scout that was on its way from one mode to another.
  std::optional<int> confirming_round;
  double weighed_at_count = 0;
  double least_log_weight = log_zero;
  double most_log_weight = 0;
};

Array rows_of(const model::Network& network, std::span<const Probe> probes, UnitValues Probe::* member) {
  ArrayWriter rows({probes.size(), network.unit_count()}, !network.has_domain(Domain::gaussian));
  for (const Probe& probe : probes) rows.append(probe.*member);
  return std::move(rows).finish();
}

std::size_t scouts_for(const model::Network& network) {
  return std::clamp<std::size_t>(most_values_in_a_round / network.row_count(), 16, start_count);
}

class Search {
 public:
  Search(const TargetDistribution& target, std::uint64_t seed)
      : marginal_(std::make_shared<const Marginal>(target)),
        network_(target.network),
        random_(seed),
        probes_(*marginal_, random_.bits()),
        scouts_(target, random_starts(network_, scouts_for(network_)), random_.bits()) {}

  Modes run() {
    tune_penalties(scouts_, scouts_feasible_share);
    const bool is_complete = runs_dry();
    if (modes_.empty()) return {.starts = cycle_rows(scouts_.states(), start_count), .is_complete = false};
    std::vector<Sighting> kept;
    for (Mode& mode : std::span(modes_).first(std::min(is_complete ? heavy_ : modes_.size(), scouts_.count())))
      kept.push_back(std::move(mode.sighting));
    const auto heavy = std::span(kept).first(std::min(heavy_, kept.size()));
    auto components =
        is_complete && heavy_ > 1 ? fit_to_modes(marginal_, scouts_, heavy, random_) : components_of(heavy);

    // Every fourth start is in the heaviest mode, so that R-hat cannot overlook it among many others.
    std::vector<std::size_t> origins(start_count);
    for (std::size_t chain = 0; chain < start_count; ++chain)
      origins[chain] = chain % 4 == 3 ? 0 : (chain - chain / 4) % kept.size();
    return {std::make_shared<const Mixture>(marginal_, std::move(components)), states_from(network_, kept, origins),
            is_complete, found_ > 1};
  }

 private:
  bool runs_dry() {
    const double round_cost =
        scouts_.cost() * (quenching_sweeps + settling_sweeps + scouting_records * scouting_spacing);
    std::size_t quiet_rounds = 0;
    for (int round = 0; round < most_scouting_rounds; ++round) {
      const bool had_untried = probes_.has_untried();
      scout(round);
      weigh();
      if (round > 0 && (heavy_ == 0 || heavy_ >= scouts_.count())) return false;
      if (heavy_ == 0) continue;
      if (had_untried && !probes_.has_untried()) strays_ = witnesses_ = 0;
      if (std::ranges::all_of(likely_modes(), [&](const Mode& mode) { return mode.round == round; }))
        probes_.forget_tries();

      const std::span<const Mode> likely = likely_modes();
      const bool is_cheap = round * round_cost < thorough_budget;
      if (std::ranges::count(likely, std::optional(round), &Mode::confirming_round) > 0) {
        // Slow chains see a new mode now and then for ever.
        if (round >= (is_cheap ? last_fruitful_round : last_fruitful_round / 2)) return false;
        quiet_rounds = strays_ = witnesses_ = 0;
        continue;
      }
      if (++quiet_rounds < (found_ == 1 ? 1 : 3 + likely.size() / 3) || round == 0) continue;
      if (probes_.has_untried() && is_cheap && round < most_thorough_rounds) continue;
      const auto is_well_known = [](const Mode& mode) { return mode.blind_hits >= convincing_hits; };
      if (witnesses_ == 0 && found_ > 1) continue;
      if (std::ranges::count(likely, round, &Mode::round) > 0 && round < last_fruitful_round) continue;
      if (strays_ <= most_stray_share * witnesses_ || std::ranges::all_of(likely, is_well_known)) return true;
      if (round >= most_restless_rounds) return false;
    }
    return false;
  }

  // The heavy modes, less those that only a loose upper bound keeps there. The lower bounds are all loose by about as
  // much, unless constraints spoil the draws behind them.
  std::span<const Mode> likely_modes() const {
    const auto heavy = std::span(modes_).first(heavy_);
    if (has_requirements(scouts_.target().analysis)) return heavy;
    const double least =
        heavy.front().least_log_weight + negligible_log_weight - 1.0 * marginal_->listed.size() / scouting_records;
    return {heavy.begin(),
            std::ranges::find_if(heavy, [&](const Mode& mode) { return mode.least_log_weight < least; })};
  }

  Array quench(std::span<const Probe> probes) {
    if (!quenched_) {
      engine::ChainPlan plan{.chains = probes.size(), .clamps = true};
      quenched_.emplace(scouts_.target().analysis, gibbs_sweeps(network_, 1, 2), plan, scouts_.target().context);
    }
    quenched_->set_penalties(scouts_.penalties());
    quenched_->load({rows_of(network_, probes, &Probe::start), rows_of(network_, probes, &Probe::held)});
    const double cold = quenching_temperature * std::min(scouts_.target().temperature, hottest_finite);
    return quenched_
        ->run(gibbs_sweeps(network_, cold, quenching_sweeps), random_.bits(),
              engine::ChainBatch::Gives::final_states_too)
        .final_states;
  }

  void scout(int round) {
    std::vector<Landmark> landmarks;
    for (const Mode& mode : std::span(modes_).first(std::min(modes_.size(), scouts_.count()))) {
      const std::vector<Array>& states = mode.sighting.states();
      landmarks.push_back({mode.sighting.shares(), states[random_.below(states.size())].to_vector(),
                           !mode.confirming_round && mode.round + 1 == round});
    }
    const std::vector<Probe> probes = probes_.next(scouts_.count(), landmarks, std::min(heavy_, landmarks.size()));
    scouts_.restart(quench(probes));
    scouts_.advance(settling_sweeps);
    tune_penalties(scouts_, scouts_feasible_share);
    std::vector<Sighting> sightings = watch(scouts_, marginal_->scaled, scouting_records, scouting_spacing);

    for (std::size_t index = 0; index < sightings.size(); ++index) {
      // Once every value has been tried, the modes that such tries lead to say nothing of those still unknown.
      const bool is_witness = probes[index].kind == Probe::Kind::random || probes_.has_untried();
      witnesses_ += is_witness ? 1 : 0;
      Sighting& sighting = sightings[index];
      if (!sighting.is_usable()) {
        ++strays_;
        continue;
      }
      auto home = std::ranges::find_if(modes_, [&](const Mode& mode) { return mode.sighting.is_like(sighting); });
      if (home == modes_.end()) {
        home = modes_.insert(home, {.sighting = std::move(sighting), .round = round});
        ++found_;
        strays_ += is_witness ? 1 : 0;
      } else {
        home->sighting.add(sighting);
        if (!home->confirming_round) home->confirming_round = round;
      }
      home->blind_hits += probes[index].kind == Probe::Kind::derived ? 0 : 1;
    }
  }

  // A mode is light only if its upper bound is far below the lower bound of another.
  void weigh() {
    double best = log_zero;
    for (Mode& mode : modes_) {
      const Sighting& sighting = mode.sighting;
      if (found_ > 1 && sighting.count() >= 2 * mode.weighed_at_count) {
        mode.weighed_at_count = sighting.count();
        mode.most_log_weight = sighting.most_log_weight(marginal_->clamp);
        const UnitValues state = sighting.states().front().to_vector();
        const Mixture alone(marginal_, {{sighting.shares(), sighting.count()}});
        mode.least_log_weight = std::max(log_mean_exp(alone.log_weights(0, bounding_draws, random_)),
                                         marginal_->log_factors({&state, 1})[0]);
        mode.most_log_weight = std::max(mode.most_log_weight, mode.least_log_weight);
      }
      best = std::max(best, mode.least_log_weight);
    }
    std::ranges::stable_sort(modes_, std::greater{}, &Mode::least_log_weight);
    const auto is_heavy = [&](const Mode& mode) { return mode.most_log_weight >= best + negligible_log_weight; };
    heavy_ = std::ranges::stable_partition(modes_, is_heavy).begin() - modes_.begin();
    const std::size_t most_light = std::min(most_light_modes, most_values_in_a_round / network_.row_count());
    modes_.resize(std::min(modes_.size(), heavy_ + most_light));
  }

  std::shared_ptr<const Marginal> marginal_;
  const model::Network& network_;
  Random random_;
  Probes probes_;
  GibbsChains scouts_;
  std::optional<engine::ChainBatch> quenched_;
  std::vector<Mode> modes_;  // the heavy ones first
  std::size_t heavy_ = 0;
  std::size_t found_ = 0;
  // Since the last likely mode was found: how many scouts ended in no known mode, and out of how many.
  std::size_t strays_ = 0;
  std::size_t witnesses_ = 0;
};

}  // namespace

Modes find_modes(const TargetDistribution& target, std::uint64_t seed) {
  const std::vector<double> clamp = clamp_of(target);
  const bool is_molten =
      std::ranges::none_of(clamp, [](double value) { return std::isnan(value); }) || std::isinf(target.temperature) ||
      (target.network.is_pairwise() && melting_temperature(target.analysis, {}, clamp) <= target.temperature);
  if (is_molten) return {.starts = random_starts(target.network, start_count)};
  return Search(target, seed).run();
}

}  // namespace nnp::inference
