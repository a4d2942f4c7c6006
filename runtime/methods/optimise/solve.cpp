#include "runtime/methods/optimise/solve.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/annealer.h"
#include "runtime/methods/optimise/coefficients.h"
#include "runtime/methods/optimise/enumerate.h"
#include "runtime/methods/optimise/spin_core.h"

namespace nnp::optimise {
namespace {

using Ending = Solution::Ending;
using Seconds = std::chrono::duration<double>;

// Work is very roughly in nanoseconds.
constexpr double fixed_work = 1e9;
constexpr double least_work = 3e7;
constexpr std::uint64_t first_sweeps = 32;
// A large problem gets this many, whatever they cost.
constexpr std::uint64_t least_sweeps = 64;
constexpr std::size_t fixed_runs_per_round = 4;
// The search is done early once every run of this many rounds has met the best value.
constexpr int convincing_rounds = 2;

// The steps that enumeration gets at once, by the base-2 logarithm of the number of states. Propagation and lower
// bounds often get through far larger problems, so it also gets a share of each later round.
constexpr double first_steps_for(double bits) { return bits <= 20 ? 4e9 : bits <= 32 ? 1e8 : 4e6; }
constexpr double steps_per_work = 0.02;
constexpr double bits_worth_trying_unconstrained = 64;

constexpr double longest_seconds = 1e9;

void spread(const WorkSplit& share, std::size_t task, Finding& finding) {
  share.spread(task, finding.features);
  share.spread(task, finding.score);
  share.spread(task, finding.hits);
  share.spread(task, finding.tries);
}

// Rounds of independent runs, each round twice as long as the last, which take turns with an enumeration.
class Search {
 public:
  Search(const model::Analysis& analysis, bool in_lanes, const SolveOptions& options, Clock::time_point start,
         const Context& context)
      : landscape_(analysis, context),
        energy_(landscape_.energy),
        options_(options),
        context_(context),
        lower_bound_(lower_bound_of(energy_)) {
    if (options.seconds) {
      stops_.deadline =
          start + std::chrono::duration_cast<Clock::duration>(Seconds(std::min(*options.seconds, longest_seconds)));
    }
    stops_.goal = std::max(lower_bound_, target_amount()) + QuantisedEnergy::tolerance;
    check_interrupt();
    annealer_ = (in_lanes ? make_lane_annealer : make_guided_annealer)(landscape_);
  }

  Ending run() { return stops_.deadline ? run_on_each_rank() : run_rounds(); }
  const Finding& best() const { return *best_; }

 private:
  static constexpr std::uint64_t endless = std::numeric_limits<std::uint64_t>::max();

  // Clocks differ, so with a deadline each rank searches alone until the first of them is done.
  Ending run_on_each_rank() {
    const WorkSplit ranks = WorkSplit::one_each();
    std::vector<Finding> findings(ranks.task_count());
    std::vector<Ending> endings(ranks.task_count());
    ranks.run(context_, [&](std::size_t rank, std::size_t) {
      const StopLink link(stops_.goal_met);
      options_.seed = derive_seed(options_.seed, rank);
      endings[rank] = run_rounds();
      findings[rank] = *std::exchange(best_, std::nullopt);
    });
    ranks.exchange(endings, 1);
    for (std::size_t rank = 0; rank < findings.size(); ++rank) {
      spread(ranks, rank, findings[rank]);
      take(std::move(findings[rank]));
    }
    return std::ranges::min(endings);
  }

  Ending run_rounds() {
    Progress progress(context_, "solve", options_.seconds.value_or(fixed_work));
    for (std::uint64_t sweeps = first_sweeps;;) {
      const Clock::time_point start = Clock::now();
      const double work = run_round(sweeps);
      const Seconds taken = Clock::now() - start;
      progress.advance(options_.seconds ? taken.count() : work);
      if (sweeps != endless && !ending() && !enumerated_) enumerated_ = enumerate_after(work);
      if (const std::optional<Ending> found = ending()) return *found;
      if (stops_.deadline) {
        if (sweeps == endless) return enumerated_ ? Ending::proof : Ending::time_limit;
        // The longest run is the likeliest to win, so the last gets all the time that is left.
        sweeps = 8 * taken > *stops_.deadline - Clock::now() ? endless : 2 * sweeps;
      } else {
        if (is_convincing() || (work_ + 2 * work > fixed_work && sweeps >= least_sweeps)) return Ending::work_done;
        sweeps *= 2;
      }
    }
  }

  static Amount lower_bound_of(const QuantisedEnergy& energy) {
    BoundedState state(energy);
    state.propagate();
    return state.lower_bound();
  }

  Amount target_amount() const {
    constexpr double beyond_all = 0x1p62;
    if (!options_.target) return static_cast<Amount>(-beyond_all);
    const double quanta = (*options_.target - energy_.analysis.network.offset) / energy_.quantum;
    return static_cast<Amount>(std::clamp(quanta, -beyond_all, beyond_all));
  }

  // Gives the work that it took.
  double run_round(std::uint64_t sweeps) {
    std::vector<Finding> findings(stops_.deadline ? worker_count(context_) : fixed_runs_per_round);
    const WorkSplit share(findings.size());
    share.run(context_, [&](std::size_t index, std::size_t) {
      Pace pace(sweeps, stops_);
      findings[index] = annealer_->run(derive_seed(options_.seed, runs_ + index), pace);
      // Without a deadline, which run is first must not matter.
      if (stops_.deadline && stops_.is_enough(findings[index].score)) stops_.goal_met = true;
    });
    runs_ += findings.size();
    bool agreed = true;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      spread(share, index, findings[index]);
      agreed = take(std::move(findings[index])) && agreed;
    }
    agreeing_rounds_ = agreed ? agreeing_rounds_ + 1 : 0;
    const double work =
        static_cast<double>(sweeps) * static_cast<double>(findings.size()) * annealer_->work_per_sweep();
    work_ += work;
    return work;
  }

  // True if the finding just matches the best so far.
  bool take(Finding finding) {
    if (!best_) {
      best_ = std::move(finding);
      return false;
    }
    const bool improves = is_better(finding.score, best_->score);
    if (improves) std::swap(finding, *best_);
    const Score before = best_->score;
    const bool matches = !is_better(before, finding.score);
    best_->tries += finding.tries;
    if (matches) best_->hits += finding.hits;
    annealer_->combine(*best_, finding.features);
    if (!is_better(best_->score, before)) return matches;
    best_->hits = 1;
    return false;
  }

  // True if it gets through. With a deadline it leaves at least half of the time to the runs.
  bool enumerate_after(double work) {
    double steps = steps_per_work * work;
    if (!enumeration_) {
      const double bits = landscape_.program.kernel().groups->log_state_count() * std::numbers::log2e - 1e-9;
      if (bits > bits_worth_trying_unconstrained && std::ranges::none_of(energy_.forms.list, &Form::is_hard))
        return false;
      enumeration_.emplace(energy_);
      steps = first_steps_for(bits);
    }
    Stops stops{.goal = stops_.goal};
    if (stops_.deadline) stops.deadline = Clock::now() + (*stops_.deadline - Clock::now()) / 2;
    return enumeration_->advance(*best_, steps, stops);
  }

  std::optional<Ending> ending() const {
    if (best_->score.broken == 0 && best_->score.energy <= lower_bound_ + QuantisedEnergy::tolerance)
      return Ending::proof;
    // Once it is known that nothing is feasible, a little more search narrows down the requirements to name.
    if (enumerated_ && (best_->score.broken <= 1 || work_ >= least_work || stops_.are_due())) return Ending::proof;
    if (stops_.is_enough(best_->score)) return Ending::target;
    if (interrupt_requested()) return Ending::interrupt;
    if (stops_.are_due()) return Ending::time_limit;
    return {};
  }

  bool is_convincing() const {
    return !options_.target && best_->score.broken == 0 && agreeing_rounds_ >= convincing_rounds && work_ >= least_work;
  }

  Landscape landscape_;
  const QuantisedEnergy& energy_;
  SolveOptions options_;  // with the target as an energy
  const Context& context_;
  Amount lower_bound_;
  Stops stops_;
  std::unique_ptr<Annealer> annealer_;
  std::optional<Enumeration> enumeration_;
  bool enumerated_ = false;

  std::optional<Finding> best_;
  std::uint64_t runs_ = 0;
  double work_ = 0;
  int agreeing_rounds_ = 0;
};

void check_solvable(const model::Network& network) {
  if (network.is_directed()) {
    fail("`{}` has directed connections, so it has no energy for `solve` to lower", network.name);
  }
  if (network.has_domain(model::Domain::gaussian)) {
    fail("`solve` is for binary, spin and categorical units, and `{}` has gaussian ones; use `anneal`", network.name);
  }
}

// A target is often an objective that was once printed, and that was summed in another order.
double target_energy(const model::Network& network, const Coefficients& coefficients, double target) {
  constexpr double resolutions_lost = 16;
  const double rounding =
      resolutions_lost * QuantisedEnergy::tolerance * quantum_for(std::abs(network.offset) + coefficients.total);
  const double slack = coefficients.are_exact() ? 0 : std::min(rounding, negligible_share * std::abs(target));
  return engine::objective_of(network, target) + slack;
}

}  // namespace

std::string Solution::status() const {
  if (is_proved()) return feasible ? "proved optimal" : "proved infeasible";
  const std::string within = margin == 0 ? "" : text(" to within {:.2g}", margin);
  if (ending == Ending::proof) return "optimal" + within;
  const std::string found = feasible ? text("best found, met by {} of {} chains", hits, tries)
                                     : text("nothing feasible found by {} chains", tries);
  if (ending == Ending::target) return found + "; reached the target" + within;
  if (ending == Ending::time_limit) return found + "; stopped at the time limit";
  return ending == Ending::interrupt ? found + "; interrupted" : found;
}

Solution solve(const model::Analysis& analysis, const SolveOptions& options, const Context& context) {
  const model::Network& network = analysis.network;
  check_solvable(network);
  const Clock::time_point start = Clock::now();
  const Coefficients coefficients(network);
  std::optional<SpinCore> core;
  std::optional<model::Analysis> core_analysis;
  if (!analysis.needs_forms() && network.higher_terms.is_constant() && network.is_two_valued()) {
    core_analysis.emplace(core.emplace(network).network(), check_interrupt);
  }

  SolveOptions in_energy = options;
  if (options.target) in_energy.target = target_energy(network, coefficients, *options.target);
  Search search(core ? *core_analysis : analysis, core.has_value(), in_energy, start, context);
  Solution solution{.ending = search.run(), .hits = search.best().hits, .tries = search.best().tries};
  solution.state =
      core ? core->whole_state(search.best().features) : model::state_from(network, search.best().features);

  // What is reported comes from the network as written. The request to stop is set aside for that long.
  const bool interrupted = interrupt_requested();
  postpone_interrupt();
  const engine::Assessment judged = engine::assess(network, Array({1, solution.state.size()}, solution.state), context);
  if (interrupted) request_interrupt();
  solution.energy = judged.energies.front();
  solution.feasible = judged.feasible.front() != 0;
  if (solution.feasible) solution.margin = coefficients.margin_at(solution.energy);
  return solution;
}

}  // namespace nnp::optimise
