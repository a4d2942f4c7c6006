#include "runtime/methods/optimise/solve.h"

#include <algorithm>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "compiler/model/builder.h"
#include "compiler/model/rows.h"
#include "runtime/base/ranks.h"
#include "runtime/engine/assessment.h"
#include "runtime/methods/optimise/coefficients.h"
#include "runtime/methods/optimise/conflict.h"
#include "runtime/methods/optimise/presolve.h"
#include "runtime/methods/optimise/restriction.h"
#include "runtime/methods/optimise/search.h"
#include "runtime/methods/optimise/spins/spin_core.h"

namespace nnp::optimise {
namespace {

void check_solvable(const model::Network& network) {
  if (network.is_directed()) {
    fail("`{}` has directed connections, so it has no energy for `solve` to lower", network.name);
  }
  if (network.has_domain(model::Domain::gaussian)) {
    fail("`solve` is for binary, spin, categorical and integer units, and `{}` has gaussian ones; use `anneal`",
         network.name);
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

// A unit without a start is off, or has its first value.
Features whole_start(const model::Network& network, std::vector<double> state) {
  for (model::Unit unit = 0; unit < state.size(); ++unit) {
    const model::Group& group = network.group_of_unit(unit);
    if (std::isnan(state[unit])) state[unit] = end_value(group, false);
  }
  return model::features_from(network, state);
}

// Clocks differ, so one rank finds them for all.
std::vector<std::string> names_in_conflict(const model::Network& network, std::size_t given,
                                           const SearchRequest& request, const Context& context) {
  std::vector<std::size_t> found;
  const WorkSplit first(1);
  first.run(context, [&](std::size_t, std::size_t) { found = find_conflict(network, given, request.deadline); });
  first.spread(0, found);
  std::vector<std::string> names;
  for (const std::size_t index : found) {
    // The halves of `2 <= sum(x) <= 1` have one name.
    if (names.empty() || names.back() != network.constraints[index].name)
      names.push_back(network.constraints[index].name);
  }
  return names;
}

SearchOutcome search_hard_part(const model::Analysis& analysis, SearchRequest request, const Context& context) {
  const model::Network& network = analysis.network;
  // Long squares that were kept as written anneal far faster as weights, where those are not too many.
  constexpr double most_pairs = 3e7;
  double pairs = 0;
  for (const model::FunctionTerm& term : network.higher_terms.functions)
    pairs += term.function->size * term.function->size / 2;
  if (pairs > 0 && pairs <= most_pairs && network.is_two_valued()) {
    const auto paired = model::as_pairs_if_possible({std::shared_ptr<void>(), &network}, check_interrupt);
    if (paired.get() != &network) return search_hard_part(model::Analysis(*paired, check_interrupt), request, context);
  }
  request.in_lanes = !analysis.needs_forms() && network.higher_terms.is_constant() && network.is_two_valued();
  if (!request.in_lanes) return search(analysis, request, context);
  // The core has only the best of the states that agree on it, so for several answers nothing is taken out.
  const SpinCore core(network, request.count == 1);
  if (request.start) request.start = core.core_spins(*request.start);
  SearchOutcome outcome = search(model::Analysis(core.network(), check_interrupt), request, context);
  for (Features& state : outcome.states) state = model::features_from(network, core.whole_state(state));
  return outcome;
}

SearchOutcome search_presolved(const model::Analysis& analysis, SearchRequest request, const Context& context) {
  // Answers may differ in their slack alone.
  const std::optional<Presolve> presolve = Presolve::of(analysis, request.count == 1);
  if (!presolve) return search_hard_part(analysis, request, context);
  if (request.start) request.start = presolve->with_slack_held(*request.start);
  SearchOutcome outcome = search_hard_part(model::Analysis(presolve->network(), check_interrupt), request, context);
  for (Features& state : outcome.states) state = presolve->with_best_slack(state);
  return outcome;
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
  constexpr double longest_seconds = 1e9;
  const model::Network& network = analysis.network;
  check_solvable(network);
  SearchRequest request{.seed = options.seed, .count = options.count};
  if (options.seconds) {
    const std::chrono::duration<double> allowed(std::min(*options.seconds, longest_seconds));
    request.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
  }
  const Coefficients coefficients(network);
  if (options.target) request.target = target_energy(network, coefficients, *options.target);
  if (options.start) request.start = whole_start(network, *options.start);

  std::optional<Restriction> unclamped;
  std::optional<model::Analysis> rest;
  if (options.clamp) {
    rest.emplace(unclamped.emplace(network, model::features_from(network, *options.clamp)).network(), check_interrupt);
    if (request.start) request.start = unclamped->rest_of(*request.start);
  }
  const model::Analysis& searched = rest ? *rest : analysis;
  const SearchOutcome outcome = search_presolved(searched, request, context);
  Solution solution{.ending = outcome.ending, .bound = outcome.bound, .hits = outcome.hits, .tries = outcome.tries};
  std::vector<double> states;
  for (const Features& features : outcome.states) {
    solution.state = model::state_from(network, unclamped ? unclamped->whole_of(features) : features);
    states.insert(states.end(), solution.state.begin(), solution.state.end());
  }
  solution.state.assign(states.begin(), states.begin() + network.unit_count());
  solution.states = Array({outcome.states.size(), network.unit_count()}, std::move(states));

  // What is reported comes from the network as written. The request to stop is set aside for that long.
  const bool interrupted = interrupt_requested();
  postpone_interrupt();
  const engine::Assessment judged = engine::assess(network, solution.states, context);
  if (interrupted) request_interrupt();
  solution.energies = judged.energies;
  solution.energy = judged.energies.front();
  solution.feasible = judged.feasible.front() != 0;
  if (solution.feasible) {
    solution.margin = coefficients.margin_at(solution.energy);
    const bool is_optimal = solution.bound >= solution.energy - coefficients.resolution();
    solution.bound = (is_optimal ? solution.energy : solution.bound) - solution.margin;
  } else if (solution.is_proved()) {
    const std::size_t given = searched.network.constraints.size() - network.constraints.size();
    solution.conflict = names_in_conflict(searched.network, given, request, context);
  }
  return solution;
}

}  // namespace nnp::optimise
