#include "runtime/methods/optimise/search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "compiler/diagnostics/error.h"
#include "runtime/base/progress.h"
#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/method.h"
#include "runtime/methods/optimise/prover.h"

namespace nnp::optimise {
namespace {

using Ending = Solution::Ending;
using Seconds = std::chrono::duration<double>;

// Work is very roughly in nanoseconds.
constexpr double fixed_work = 1e9;
constexpr double least_work = 3e7;
constexpr std::uint64_t first_sweeps = 32;
constexpr double first_work_in_race = 2e6;
// A large problem gets this many, whatever they cost.
constexpr std::uint64_t least_sweeps = 64;
constexpr std::size_t fixed_runs_per_round = 4;
// Once a round takes this share of the whole, only the better half of the methods go on to the next.
constexpr double share_before_dropping = 0.025;
// The search is done early once every run of this many rounds has met the best value.
constexpr int convincing_rounds = 2;
constexpr int repeats_to_exhaust = 2;

constexpr double share_for_preparing_blocks = 0.2;

// Of the time, when several answers are wanted.
constexpr double share_for_the_best = 0.8;

void spread(const WorkSplit& share, std::size_t task, Finding& finding) {
  share.spread(task, finding.features);
  share.spread(task, finding.score);
  share.spread(task, finding.hits);
  share.spread(task, finding.tries);
}

// The best feasible states that differ.
class Pool {
 public:
  explicit Pool(std::size_t size) : size_(size) {}

  // What a state must beat to get in.
  Score bar() const { return states_.size() < size_ ? no_bar : states_.rbegin()->first; }
  void add(const Finding& finding) {
    if (finding.score.broken == 0) states_.emplace(finding.score, finding.features);
    if (states_.size() > size_) states_.erase(std::prev(states_.end()));
  }
  std::vector<Features> led_by(const Features& best) const {
    std::vector<Features> all{best};
    for (const auto& [score, features] : states_) {
      if (features != best && all.size() < size_) all.push_back(features);
    }
    return all;
  }

 private:
  std::size_t size_;
  std::set<std::pair<Score, Features>> states_;
};

class Search {
 public:
  Search(const model::Analysis& analysis, const SearchRequest& request, const Context& context)
      : landscape_(analysis, context),
        energy_(landscape_.energy),
        request_(request),
        context_(context),
        prover_(energy_),
        pool_(request.count),
        progress_(context, "solve", request.deadline ? Seconds(*request.deadline - Clock::now()).count() : fixed_work),
        annealer_(request.in_lanes ? make_lane_annealer(landscape_, context) : make_guided_annealer(landscape_)),
        methods_{annealer_} {
    stops_.deadline = deadline_at(request.count > 1 ? share_for_the_best : 1);
    stops_.on_time = [this, begun = Clock::now()](Clock::time_point now) {
      progress_.reach(Seconds(now - begun).count());
    };
    if (!request.in_lanes) context.on_cpu("the search of a problem that has more than pairs of two-valued units");
    set_goal();
    check_interrupt();
    for (const auto add : {add_weighting_searches, add_flip_search, add_arrangement_search}) add(landscape_, methods_);
    add_block_search(landscape_, share_for_preparing_blocks * work_left(), methods_);
    if (!request.start) return;
    if (!request.in_lanes) methods_.push_back(make_guided_annealer(landscape_, request.start));
    Finding start = landscape_.finding_at(*request.start);
    start.hits = start.tries = 0;
    take(std::move(start));
  }

  SearchOutcome run() && {
    Ending ending = stops_.deadline ? run_on_each_rank() : run_rounds();
    const bool is_feasible = best_->score.broken == 0;
    double bound = energy_.energy_of(ending == Ending::proof ? best_->score.energy : prover_.lower_bound());
    if (ending == Ending::proof && !is_feasible) bound = std::numeric_limits<double>::infinity();
    SearchOutcome outcome{{best_->features}, ending, bound, best_->hits, best_->tries};
    if (request_.count > 1 && is_feasible) add_other_answers(outcome);
    return outcome;
  }

 private:
  using Scores = std::map<std::shared_ptr<const Method>, Score>;

  static constexpr std::uint64_t endless = Pace::endless;

  // Clocks differ, so with a deadline each rank searches alone until the first of them is done.
  Ending run_on_each_rank() {
    const WorkSplit ranks = WorkSplit::one_each();
    std::vector<Finding> findings(ranks.task_count());
    std::vector<Ending> endings(ranks.task_count());
    ranks.run(context_, [&](std::size_t rank, std::size_t) {
      const StopLink link(stops_.goal_met);
      request_.seed = derive_seed(request_.seed, rank);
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
    const Seconds allowed = stops_.deadline ? *stops_.deadline - Clock::now() : Seconds();
    // A race starts short, as the annealer may be the slowest by far.
    const double affordable = request_.in_lanes ? first_sweeps : first_work_in_race / annealer_->work_per_sweep();
    for (std::uint64_t sweeps = std::llround(std::clamp<double>(affordable, 1, first_sweeps));;) {
      const Clock::time_point start = Clock::now();
      const bool is_first = runs_ == 0;
      const double work = run_round(sweeps);
      const Seconds taken = Clock::now() - start;
      if (is_first && !ending()) add_relaxation();
      report();
      if (!stops_.deadline) progress_.advance(work);
      if (sweeps != endless && !ending()) {
        prover_.take_turn({work, work_, work_left(), is_convincing(), request_.target.has_value()}, *best_, stops_);
        set_goal();
      }
      if (const std::optional<Ending> found = ending()) return *found;
      if (stops_.deadline) {
        if (sweeps == endless) return prover_.is_through() ? Ending::proof : Ending::time_limit;
        // The longest run is the likeliest to win, so the last gets all the time that is left. It cools late, though,
        // which would keep a target waiting.
        const Seconds left = *stops_.deadline - Clock::now();
        if (!is_first && taken > share_before_dropping * allowed) drop_worse_half();
        const bool is_decided = methods_.size() <= 2 && !request_.target;
        sweeps = (is_decided ? 8 : 3) * taken > left ? endless : 2 * sweeps;
        if (sweeps == endless) methods_.resize(1);
      } else {
        if (!is_first && work > share_before_dropping * fixed_work) drop_worse_half();
        const bool has_annealed = sweeps >= least_sweeps || (methods_.front() != annealer_ && best_->score.broken == 0);
        if (is_convincing() || (work_ + 2 * work > fixed_work && has_annealed)) return Ending::work_done;
        sweeps *= 2;
      }
    }
  }

  std::optional<Clock::time_point> deadline_at(double share) const {
    if (!request_.deadline) return std::nullopt;
    return Clock::now() + std::chrono::duration_cast<Clock::duration>((*request_.deadline - Clock::now()) * share);
  }

  // A fixed amount is there again for each stage, as its size is only a guide.
  double work_left() const {
    return stops_.deadline ? std::chrono::duration<double, std::nano>(*stops_.deadline - Clock::now()).count()
                           : fixed_work;
  }

  void set_goal() {
    const Amount target = request_.target ? energy_.amount_of(*request_.target) : prover_.lower_bound();
    stops_.goal = std::max(prover_.lower_bound(), target) + QuantisedEnergy::tolerance;
  }

  // It waits until after the first round, which is often all that an easy target needs.
  void add_relaxation() {
    try {
      prover_.relax(work_left(), stops_);
      set_goal();
      if (const auto& relaxation = prover_.relaxation(); relaxation && !ending())
        add_core_searches(landscape_, *relaxation, methods_);
    } catch (const Interrupted&) {
      // There is a best state to give by now.
      request_interrupt();
    }
  }

  // With the states around the best. True if no other could get in.
  bool fill_pool() {
    pool_.add(*best_);
    const auto take_in = [&](const Finding& finding) {
      pool_.add(finding);
      if (is_better(finding.score, best_->score)) best_ = {finding.features, finding.score, 1, best_->tries};
      return pool_.bar();
    };
    const double steps = prover_.steps_worth(work_);
    return Enumeration(energy_, prover_.relaxation(), best_->features)
        .advance(pool_.bar(), steps, {request_.deadline}, take_in);
  }

  // Clocks differ, so one rank finds them for all.
  void add_other_answers(SearchOutcome& outcome) {
    const WorkSplit first(1);
    first.run(context_, [&](std::size_t, std::size_t) {
      if (!fill_pool() && outcome.ending == Ending::proof) outcome.ending = Ending::work_done;
      outcome.states = pool_.led_by(best_->features);
    });
    std::size_t count = outcome.states.size();
    first.spread(0, count);
    first.spread(0, outcome.ending);
    outcome.states.resize(count);
    for (Features& state : outcome.states) first.spread(0, state);
  }

  void report() {
    const auto objective = [&](Amount amount) {
      return engine::objective_of(energy_.analysis.network, energy_.energy_of(amount));
    };
    const std::string best =
        best_->score.broken == 0 ? text("best {:.7g}", objective(best_->score.energy)) : "nothing feasible yet";
    progress_.set_note(text("{}, bound {:.7g}", best, objective(prover_.lower_bound())));
  }

  // Gives the work that it took.
  double run_round(std::uint64_t sweeps) {
    std::vector<Finding> findings(
        std::max(methods_.size(), stops_.deadline ? worker_count(context_) : fixed_runs_per_round));
    const double work_each = static_cast<double>(sweeps) * annealer_->work_per_sweep();
    const WorkSplit share(findings.size());
    share.run(context_, [&](std::size_t index, std::size_t) {
      const Method& method = *methods_[index % methods_.size()];
      Pace pace(sweeps == endless ? endless : Pace::whole_sweeps(work_each / method.work_per_sweep()), stops_);
      findings[index] = method.run(derive_seed(request_.seed, runs_ + index), pace);
      // Without a deadline, which run is first must not matter.
      if (stops_.deadline && stops_.is_enough(findings[index].score)) stops_.goal_met = true;
    });
    runs_ += findings.size();
    Scores scores;
    std::size_t matches = 0;
    for (std::size_t index = 0; index < findings.size(); ++index) {
      spread(share, index, findings[index]);
      Score& score = scores.try_emplace(methods_[index % methods_.size()], findings[index].score).first->second;
      score = std::min(score, findings[index].score);
      matches += take(std::move(findings[index])) ? 1 : 0;
    }
    std::ranges::stable_sort(methods_, {}, [&](const auto& method) { return scores.at(method); });
    // Some methods do not suit the problem, and never agree.
    const bool agreed = matches >= (methods_.size() == 1 ? findings.size() : findings.size() / 2) &&
                        (!scores.contains(annealer_) || !is_better(best_->score, scores.at(annealer_)));
    agreeing_rounds_ = agreed ? agreeing_rounds_ + 1 : 0;
    replace_exhausted(scores);
    const double work = work_each * static_cast<double>(findings.size());
    work_ += work;
    return work;
  }

  void drop_worse_half() {
    for (const std::size_t kept = std::max<std::size_t>((methods_.size() + 1) / 2, 2); methods_.size() > kept;
         methods_.pop_back())
      dropped_.push_back(methods_.back());
  }

  // A partial method that ends the same way round after round gives its place to the best of those that were dropped.
  void replace_exhausted(const Scores& scores) {
    Methods left;
    Methods returning;
    for (const auto& method : methods_) {
      auto& [last, repeats] = histories_[method];
      repeats = std::exchange(last, scores.at(method)) == scores.at(method) ? repeats + 1 : 0;
      if (!method->is_partial() || repeats < repeats_to_exhaust) {
        left.push_back(method);
      } else if (!dropped_.empty()) {
        returning.push_back(dropped_.back());
        dropped_.pop_back();
      }
    }
    methods_ = std::move(left);
    methods_.insert(methods_.end(), returning.begin(), returning.end());
  }

  // True if the finding just matches the best so far.
  bool take(Finding finding) {
    finding.features = energy_.forms.respelled(std::move(finding.features));
    if (request_.count > 1) pool_.add(finding);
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

  std::optional<Ending> ending() const {
    if (best_->score.broken == 0 && best_->score.energy <= prover_.lower_bound() + QuantisedEnergy::tolerance)
      return Ending::proof;
    // Once it is known that nothing is feasible, a little more search narrows down the requirements to name.
    if (prover_.is_through() && (best_->score.broken <= 1 || work_ >= least_work || stops_.are_due()))
      return Ending::proof;
    if (stops_.is_enough(best_->score)) return Ending::target;
    if (interrupt_requested()) return Ending::interrupt;
    if (stops_.are_due()) return Ending::time_limit;
    return {};
  }

  bool is_convincing() const {
    return !request_.target && best_->score.broken == 0 && agreeing_rounds_ >= convincing_rounds && work_ >= least_work;
  }

  Landscape landscape_;
  const QuantisedEnergy& energy_;
  SearchRequest request_;
  const Context& context_;
  Prover prover_;
  Stops stops_;
  Pool pool_;
  Progress progress_;
  std::shared_ptr<const Method> annealer_;
  Methods methods_;  // those still in the race, by how they did in the last round
  Methods dropped_;  // the best last
  std::map<std::shared_ptr<const Method>, std::pair<Score, int>>
      histories_;  // the last score, and how often it has come again

  std::optional<Finding> best_;
  std::uint64_t runs_ = 0;
  double work_ = 0;
  int agreeing_rounds_ = 0;
};

}  // namespace

SearchOutcome search(const model::Analysis& analysis, const SearchRequest& request, const Context& context) {
  return Search(analysis, request, context).run();
}

}  // namespace nnp::optimise
