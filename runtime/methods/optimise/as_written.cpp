#include "runtime/methods/optimise/as_written.h"

#include <cmath>
#include <map>
#include <numeric>

#include "compiler/diagnostics/error.h"
#include "compiler/model/rows.h"
#include "compiler/model/shorthand.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/arrangement_problem.h"
#include "runtime/methods/optimise/coefficients.h"

namespace nnp::optimise {
namespace {

// A smaller permutation is left to the whole search, which may prove its answer.
constexpr std::size_t least_unprovable_size = 13;
// The fixed work is that many runs in each round, which get these nanoseconds each.
constexpr std::size_t runs_in_a_round = 4;
constexpr std::array work_of_rounds{4e6, 3e7, 2.2e8};
// With a time limit, the rounds end at these shares of it.
constexpr std::array ends_of_rounds{0.01, 0.08, 1.0};

// The largest that the energy can be, and whether it is always whole.
model::Magnitude magnitude_with_tables(const model::Network& network) {
  const Coefficients plain(network);
  model::Magnitude total{plain.total, plain.are_whole};
  std::map<const void*, model::Magnitude> tables;
  for (const model::TableTerm& term : network.shorthand.tables) {
    const auto [entry, is_new] = tables.try_emplace(term.table.get());
    model::Magnitude& own = entry->second;
    for (std::size_t cell = 0; is_new && cell < term.table->size(); ++cell) {
      const double value = (*term.table)[cell];
      own = {std::max(own.largest, std::abs(value)), own.is_whole && value == std::rint(value)};
    }
    // In a permutation, one cell of each table counts.
    total.largest += std::abs(term.coefficient) * own.largest;
    total.is_whole = total.is_whole && own.is_whole && term.coefficient == std::rint(term.coefficient);
  }
  return total;
}

class ArrangementRounds {
 public:
  ArrangementRounds(const model::Network& network, ArrangementProblem problem, const model::Magnitude& magnitude,
                    const SolveOptions& options, const Context& context)
      : network_(network),
        problem_(std::move(problem)),
        quantum_(quantum_for(magnitude.largest)),
        is_exact_(magnitude.is_whole && QuantisedEnergy::tolerance * quantum_ < 1),
        options_(options),
        context_(context),
        method_(make_arrangement_search(problem_)) {
    const double least = problem_.lower_bound() * quantum_;
    bound_ = network.offset + (is_exact_ ? std::ceil(least) : least - QuantisedEnergy::tolerance * quantum_);
    const double target = options.target ? engine::objective_of(network, *options.target) : bound_;
    stops_.goal = amount_of(std::max(target, bound_)) + QuantisedEnergy::tolerance;
    if (!options.start) return;
    std::vector<double> start = *options.start;
    for (model::Unit unit = 0; unit < start.size(); ++unit) {
      if (std::isnan(start[unit])) start[unit] = end_value(network.group_of_unit(unit), false);
    }
    if (!engine::violations(network, start).empty()) return;
    problem_.start = problem_.columns_of(model::features_from(network, start));
    method_from_start_ = make_arrangement_search(problem_);
    best_ = problem_.finding_at(problem_.start);
    best_->hits = best_->tries = 0;
  }

  Solution run(Clock::time_point began) && {
    const std::chrono::duration<double> allowed(std::min(options_.seconds.value_or(0), 1e9));
    Progress progress(context_, "solve",
                      options_.seconds ? allowed.count() : std::reduce(work_of_rounds.begin(), work_of_rounds.end()));
    stops_.on_time = [&](Clock::time_point now) { progress.reach(std::chrono::duration<double>(now - began).count()); };
    for (std::size_t round = 0; round < work_of_rounds.size(); ++round) {
      if (options_.seconds)
        stops_.deadline = began + std::chrono::duration_cast<Clock::duration>(allowed * ends_of_rounds[round]);
      run_round(round);
      progress.set_note(text("best {:.7g}, bound {:.7g}", engine::objective_of(network_, best_energy()),
                             engine::objective_of(network_, bound_)));
      if (!options_.seconds) progress.advance(work_of_rounds[round]);
      const bool all_agree = !options_.seconds && !options_.target && round > 0 && best_->hits == best_->tries;
      if (all_agree || stops_.is_enough(best_->score) || interrupt_requested()) break;
    }
    return solution();
  }

 private:
  Amount amount_of(double energy) const {
    return static_cast<Amount>(std::clamp((energy - network_.offset) / quantum_, -0x1p62, 0x1p62));
  }
  double best_energy() const { return network_.offset + static_cast<double>(best_->score.energy) * quantum_; }

  void run_round(std::size_t round) {
    const WorkSplit ranks = WorkSplit::one_each();
    std::size_t runs = options_.seconds ? ranks.task_count() * worker_count(context_) : runs_in_a_round;
    ranks.spread(0, runs);
    const double sweeps = options_.seconds ? 0x1p62 : std::ceil(work_of_rounds[round] / method_->work_per_sweep());
    std::vector<Finding> findings(runs);
    const WorkSplit share(runs);
    share.run(context_, [&](std::size_t index, std::size_t) {
      Pace pace(Pace::whole_sweeps(sweeps), stops_);
      const Method& method = method_from_start_ && (index + round) % 2 == 0 ? *method_from_start_ : *method_;
      findings[index] = method.run(derive_seed(derive_seed(options_.seed, round), index), pace);
      // Without a deadline, which run is first must not matter.
      if (options_.seconds && stops_.is_enough(findings[index].score)) stops_.goal_met = true;
    });
    for (std::size_t index = 0; index < runs; ++index) {
      Finding& finding = findings[index];
      share.spread(index, finding.features);
      share.spread(index, finding.score);
      if (!best_ || is_better(finding.score, best_->score)) {
        finding.tries += best_ ? best_->tries : 0;
        best_ = std::move(finding);
      } else {
        ++best_->tries;
        best_->hits += is_better(best_->score, finding.score) ? 0 : 1;
      }
    }
  }

  Solution solution() const {
    using enum Solution::Ending;
    Solution solution{.state = model::state_from(network_, best_->features), .feasible = true};
    solution.states = Array({1, network_.unit_count()}, solution.state);
    // What is reported comes from the network as written. The request to stop is set aside for that long.
    const bool interrupted = interrupt_requested();
    postpone_interrupt();
    solution.energies = engine::assess(network_, solution.states, context_).energies;
    if (interrupted) request_interrupt();
    solution.energy = solution.energies.front();
    solution.bound = std::min(bound_, solution.energy);
    solution.hits = best_->hits;
    solution.tries = best_->tries;
    solution.ending = options_.seconds ? time_limit : work_done;
    if (interrupted) solution.ending = interrupt;
    if (options_.target &&
        best_->score.energy <= amount_of(engine::objective_of(network_, *options_.target)) + QuantisedEnergy::tolerance)
      solution.ending = target;
    if (is_exact_ && solution.energy <= bound_) solution.ending = proof;
    return solution;
  }

  const model::Network& network_;
  ArrangementProblem problem_;
  double quantum_;
  bool is_exact_;
  const SolveOptions& options_;
  const Context& context_;
  std::shared_ptr<const Method> method_;
  std::shared_ptr<const Method> method_from_start_;
  double bound_ = 0;
  Stops stops_;
  std::optional<Finding> best_;
};

}  // namespace

Solution solve_as_written(const std::shared_ptr<const model::Network>& network, const SolveOptions& options,
                          const Context& context) {
  const Clock::time_point began = Clock::now();
  const auto arranged = model::with_permutations(network, check_interrupt);
  if (!arranged->shorthand.tables.empty() && arranged->shorthand.unequal.empty() && !options.clamp &&
      options.count == 1 && !arranged->has_domain(model::Domain::gaussian)) {
    const model::Magnitude magnitude = magnitude_with_tables(*arranged);
    auto problem = ArrangementProblem::of(model::Analysis(*arranged, check_interrupt), quantum_for(magnitude.largest));
    if (problem && problem->size >= least_unprovable_size)
      return ArrangementRounds(*arranged, *std::move(problem), magnitude, options, context).run(began);
  }
  const auto whole = model::written_out(arranged, check_interrupt);
  return solve(model::analysis_of(whole, check_interrupt), options, context);
}

}  // namespace nnp::optimise
