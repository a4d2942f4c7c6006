// Chinneck's deletion filter (1991), on runs of requirements that halve in length. A run goes only when the rest is
// proved to have no state, so the answer is a conflict whenever the search stops.

#include "runtime/methods/optimise/conflict.h"

#include <algorithm>

#include "runtime/methods/optimise/enumerate.h"
#include "runtime/methods/optimise/linear/highs.h"

namespace nnp::optimise {
namespace {

constexpr double steps_for_all_trials = 4e8;
constexpr double steps_for_one_trial = 4e6;
constexpr double work_for_branching = 2e8;
constexpr double work_for_a_step = 10;
constexpr double steps_to_set_up_a_term = 100;

class Trials {
 public:
  Trials(const model::Network& network, std::size_t given, std::optional<Clock::time_point> deadline)
      : whole_(network), given_(given), stops_{deadline} {}

  bool are_over() const { return steps_ > steps_for_all_trials || stops_.are_due(); }

  bool cannot_hold(std::span<const std::size_t> before, std::span<const std::size_t> after) {
    model::Network trial{.groups = whole_.groups, .biases = std::vector<double>(whole_.row_count())};
    trial.constraints.assign(whole_.constraints.begin(),
                             whole_.constraints.begin() + static_cast<std::ptrdiff_t>(given_));
    for (const auto part : {before, after}) {
      for (const std::size_t index : part) trial.constraints.push_back(whole_.constraints[index]);
    }
    const model::Analysis analysis(trial);
    const QuantisedEnergy energy(analysis, 0);
    steps_ += steps_to_set_up_a_term * static_cast<double>(energy.forms.factors.size() + energy.row_count());

    bool is_feasible = false;
    Enumeration enumeration(energy, std::nullopt);
    const bool is_through = enumeration.advance(no_bar, steps_for_one_trial, stops_, [&](const Finding& found) {
      is_feasible = true;
      return found.score;
    });
    steps_ += enumeration.steps_taken();
    if (is_feasible || is_through) return !is_feasible;
    const std::optional<LinearProgram> program = linear_program_of(energy);
    if (!program) return false;
    if (is_refuted_by_relaxation(*program)) return true;
    if (likely_simplex_work(*program) > work_for_branching) return false;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const Branching branching = branch_and_cut(*program, infinity, work_for_branching, stops_);
    steps_ += branching.work / work_for_a_step;
    return branching.bound == infinity;
  }

 private:
  const model::Network& whole_;
  std::size_t given_;
  Stops stops_;
  double steps_ = 0;
};

}  // namespace

std::vector<std::size_t> find_conflict(const model::Network& network, std::size_t given,
                                       std::optional<Clock::time_point> deadline) {
  std::vector<std::size_t> kept;
  for (std::size_t index = given; index < network.constraints.size(); ++index) {
    if (!network.constraints[index].penalty) kept.push_back(index);
  }
  Trials trials(network, given, deadline);
  for (std::size_t length = kept.size(); length > 1;) {
    length = (std::min(length, kept.size()) + 1) / 2;
    for (std::size_t first = 0; first < kept.size() && !trials.are_over();) {
      const std::size_t end = std::min(first + length, kept.size());
      if (trials.cannot_hold(std::span(kept).first(first), std::span(kept).subspan(end))) {
        kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(first), kept.begin() + static_cast<std::ptrdiff_t>(end));
      } else {
        first = end;
      }
    }
  }
  return kept;
}

}  // namespace nnp::optimise
