#include "runtime/methods/optimise/prover.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "runtime/methods/optimise/linear/highs.h"
#include "runtime/methods/optimise/unlimited.h"

namespace nnp::optimise {
namespace {

// The steps that enumeration gets at once, by the base-2 logarithm of the number of states. Propagation and lower
// bounds often get through far larger problems, so it also gets a share of each later round.
constexpr double first_steps_for(double bits) { return bits <= 20 ? 4e9 : bits <= 32 ? 1e8 : 4e6; }
constexpr double steps_per_work = 0.02;
constexpr double bits_worth_trying_unconstrained = 64;

constexpr double share_for_the_simplex_method = 0.1;

// Branch and cut starts afresh each time, with several times the work. It waits until that is a small share of what the
// runs have had, unless they agree or it did well the last time.
constexpr double least_branching_work = 3e7;
constexpr double relaxations_in_first_branching = 10;
constexpr double branching_growth = 4;
constexpr double least_branching_share = 0.15;
constexpr double promising_share_of_first_gap = 0.25;  // that is left; the first cuts always close much of it
constexpr double promising_share_of_gap = 0.75;
constexpr double promising_share_fixed = 0.75;

Amount bound_by_propagation(const QuantisedEnergy& energy) {
  BoundedState state(energy);
  state.propagate();
  return state.lower_bound();
}

void improve(Finding& best, Finding better) {
  better.tries += best.tries;
  best = std::move(better);
}

}  // namespace

Prover::Prover(const QuantisedEnergy& energy)
    : energy_(energy),
      step_(energy_step(energy)),
      lower_bound_(bound_by_propagation(energy)),
      branching_share_(least_branching_share) {}

double Prover::state_bits() const {
  return energy_.analysis.move_groups()->log_state_count() * std::numbers::log2e - 1e-9;
}

double Prover::steps_worth(double work) const { return std::max(first_steps_for(state_bits()), steps_per_work * work); }

void Prover::raise_bound(double amount) {
  const double steps = std::ceil((std::clamp(amount, -0x1p61, 0x1p61) - QuantisedEnergy::tolerance) / step_);
  lower_bound_ = std::max(lower_bound_, static_cast<Amount>(steps * step_));
}

void Prover::relax(double all_work, const Stops& stops) {
  program_ = linear_program_of(energy_);
  if (!program_) return;
  simplex_allowance_ = share_for_the_simplex_method * all_work;
  const bool has_objective = std::ranges::any_of(program_->columns, &LinearProgram::Column::cost);
  if (has_objective) {
    relaxation_ = optimise::relax(*program_, energy_, simplex_allowance_, stops);
    raise_bound(relaxation_->lower_bound);
  }
  plan_branching(relaxation_ ? relaxation_->simplex_work : likely_simplex_work(*program_));
}

void Prover::take_turn(const Turn& turn, Finding& best, const Stops& stops) {
  // With a deadline it leaves half of the time to the runs.
  Stops own{.goal = stops.goal};
  if (stops.deadline) own.deadline = Clock::now() + (*stops.deadline - Clock::now()) / (turn.runs_agree ? 1 : 2);
  const auto is_open = [&] {
    return !is_through_ && !own.are_due() && !stops.are_due() && !own.is_enough(best.score) &&
           is_better({0, lower_bound_}, best.score);
  };
  if (is_open()) enumerate(turn, best, own);
  if (is_open()) fix_hopeless_rows(best.score);
  while (is_open() && is_branching_due(turn)) branch(turn, best, own);
}

// A row whose regret alone would rule out a better state has its other value in all of them. The value
// of an integer can go only so far from its cheaper end.
void Prover::fix_hopeless_rows(Score best) {
  if (!program_ || !relaxation_ || best.broken > 0) return;
  const double room = static_cast<double>(best.energy) - step_ / 2 - relaxation_->lower_bound;
  std::size_t fixed = 0;
  for (Row row = 0; row < energy_.row_count(); ++row) {
    const double price = relaxation_->prices[row];
    if (price == 0) continue;
    const double reach = std::floor(std::max(room, 0.0) / std::abs(price));
    model::Interval& range = program_->columns[row].range;
    if (price > 0) range.high = std::min(range.high, range.low + reach);
    if (price < 0) range.low = std::max(range.low, range.high - reach);
    if (reach == 0) ++fixed;
  }
  if (has_branched_ || static_cast<double>(fixed) < promising_share_fixed * static_cast<double>(energy_.row_count()))
    return;
  branching_share_ = unlimited;
  plan_branching(likely_simplex_work(*program_));
}

// Branching solves the relaxation again and again, and cannot be stopped during the first time.
void Prover::plan_branching(double simplex_work) {
  if (program_ && program_->is_exact && simplex_work <= simplex_allowance_)
    next_branching_work_ = std::max(least_branching_work, relaxations_in_first_branching * simplex_work);
}

void Prover::enumerate(const Turn& turn, Finding& best, const Stops& stops) {
  double steps = steps_per_work * turn.round_work;
  if (!enumeration_) {
    const double bits = state_bits();
    // A run or two more may well reach the target first.
    if (turn.has_target && bits > 32 && turn.work_so_far < first_steps_for(bits)) return;
    is_through_ = best.score.broken > 0 && program_ && is_refuted_by_relaxation(*program_);
    const bool is_unconstrained = std::ranges::none_of(energy_.forms.list, &Form::is_hard);
    if (is_through_ || (bits > bits_worth_trying_unconstrained && is_unconstrained)) return;
    enumeration_.emplace(energy_, relaxation_);
    steps = first_steps_for(bits);
  }
  is_through_ = enumeration_->advance(best.score, steps, stops, [&](Finding better) {
    improve(best, std::move(better));
    return best.score;
  });
}

bool Prover::is_branching_due(const Turn& turn) const {
  if (!next_branching_work_ || *next_branching_work_ > branching_growth / 2 * turn.work_left) return false;
  return *next_branching_work_ <= std::max(branching_share_, turn.runs_agree ? 1.0 : 0.0) * turn.work_so_far;
}

void Prover::branch(const Turn& turn, Finding& best, const Stops& stops) {
  const Score before = best.score;
  const Amount bound_before = lower_bound_;
  const double cutoff =
      before.broken > 0 ? unlimited : (static_cast<double>(before.energy) - step_ / 2) * energy_.quantum;
  const double work = next_branching_work_.value_or(0);
  Stops own{stops.deadline};
  if (stops.deadline)
    own.deadline = std::min(*stops.deadline, Clock::now() + std::chrono::nanoseconds(std::llround(2 * work)));
  const Branching found = branch_and_cut(*program_, cutoff, std::min(work, turn.work_left), own);
  next_branching_work_ = found.is_through ? std::nullopt : std::optional(branching_growth * work);
  if (!found.solution.empty()) {
    Features features = program_->features_of(found.solution, energy_.forms);
    if (const Score score = energy_.score_of(features); is_better(score, before))
      improve(best, {std::move(features), score});
  }
  // A state that is known to be feasible shows that such a verdict would be wrong.
  const double bound = found.bound / energy_.quantum;
  if (best.score.broken == 0 && bound > static_cast<double>(best.score.energy + QuantisedEnergy::tolerance)) return;
  is_through_ = found.bound == unlimited;
  raise_bound(bound);
  const auto gap_to = [&](Amount amount) { return static_cast<double>(best.score.energy - amount); };
  const double hoped_for = std::exchange(has_branched_, true) ? promising_share_of_gap : promising_share_of_first_gap;
  branching_share_ = is_better(best.score, before) ? 1 : least_branching_share;
  if (best.score.broken == 0 && gap_to(lower_bound_) <= hoped_for * gap_to(bound_before)) branching_share_ = unlimited;
}

}  // namespace nnp::optimise
