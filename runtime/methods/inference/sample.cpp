#include "runtime/methods/inference/sample.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/array/writer.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/exact_draws.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/jumps.h"
#include "runtime/methods/inference/ladders.h"
#include "runtime/methods/inference/modes.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::size_t trial_chains = 64;
constexpr std::size_t trial_ladders = 16;
constexpr double gibbs_budget = 4e10;
constexpr double tempering_budget = 1e11;
constexpr double hopeful_budget = 4e11;
constexpr double hopeful_tempering_budget = 2e11;
// About what tuning a ladder and one trial on it cost, in sweeps of each replica.
constexpr double least_tempering_sweeps = 3000;
// For a caller that can do without.
constexpr double hasty_share_of_budgets = 0.05;
constexpr std::size_t most_units_worth_waiting_for = 500;
// In sweeps between the records of a trial.
constexpr std::uint64_t first_jumping_spacing = 4;
constexpr std::uint64_t last_jumping_spacing = 512;
constexpr std::uint64_t short_spacing = 8;
constexpr std::uint64_t first_ladder_spacing = 4;
constexpr std::uint64_t last_ladder_spacing = 1024;

enum Stream : std::uint64_t { gibbs_stream, mirror_stream, ladder_stream, tuning_stream, search_stream };

std::size_t row_count(const std::optional<Array>& states) { return states ? states->shape().front() : 1; }

DrawRequest draws_for(const TargetDistribution& target, const Request& request, std::size_t most_chains) {
  while (request.rows % most_chains != 0) --most_chains;
  const std::size_t chains = request.chains.value_or(most_chains);
  if (chains > request.rows)
    fail("{} chains need at least as many rows, but only {} are asked for", chains, request.rows);
  const std::size_t records = (request.rows + chains - 1) / chains;
  element_count(std::array<std::size_t, 3>{chains, records, target.network.unit_count()});
  return {chains, records, request.every};
}

Array starts_for(const TargetDistribution& target, const Request& request, std::size_t chains) {
  return request.start ? cycle_rows(*request.start, chains) : random_starts(target.network, chains);
}

[[noreturn]] void refuse_unmixed(const TargetDistribution& target, const Request& request, const BurnIn& burn_in,
                                 std::string_view circumstance) {
  const Convergence& trial = burn_in.last_trial();
  const std::string finding = trial.agrees() || std::isnan(trial.rhat)
                                  ? "too few had crossed between the modes, or the ladder of temperatures"
                                  : text("R-hat is {:.3g}, and must be at most {}", trial.rhat, Convergence::max_rhat);
  const std::string message = text("the chains of `{}` do not mix at temperature {}, {}: after {} sweeps {}",
                                   target.network.name, target.temperature, circumstance, burn_in.sweeps(), finding);
  if (!request.advice.empty()) throw Error(message).with_note(request.advice);
  throw Error(message)
      .with_note("their states would not follow the network's distribution, so none are returned")
      .with_note(text("`burn = {}` takes the chains as they are after that many sweeps, as is usual for a large RBM",
                      burn_in.sweeps()))
      .with_note("a `start` samples one mode, if the chains stay in it; a higher temperature mixes sooner")
      .with_note("`anneal` and `solve` find states of low energy");
}

Samples sample_exactly(const TargetDistribution& target, const Request& request) {
  const DrawRequest draws = draws_for(target, request, trial_chains);
  const std::size_t rows = draws.chains * draws.records;
  const Array states = draw_exactly(target, rows, request.seed);
  return {{.states = states.reshaped({draws.chains, draws.records, target.network.unit_count()}),
           .convergence = {.rhat = 1, .effective_size = static_cast<double>(rows)}},
          "exact"};
}

// Chains that are given a start are meant to keep to its mode.
Modes modes_for(const TargetDistribution& target, const Request& request) {
  return request.start ? Modes{.starts = *request.start} : find_modes(target, derive_seed(request.seed, search_stream));
}

std::unique_ptr<GibbsChains> chains_in(const Modes& modes, const TargetDistribution& target, const Request& request,
                                       std::size_t least_chains) {
  const Array starts = cycle_rows(modes.starts, std::max(least_chains, request.chains.value_or(1)));
  const std::uint64_t seed = derive_seed(request.seed, gibbs_stream);
  std::unique_ptr<GibbsChains> chains = modes.are_few_and_apart()
                                            ? std::make_unique<JumpingChains>(target, starts, modes.mixture, seed)
                                            : std::make_unique<GibbsChains>(target, starts, seed);
  tune_penalties(*chains);
  // The first penalties are low, and may have let all the chains slide into one mode.
  if (!request.start && has_requirements(target.analysis)) {
    chains->restart(starts);
    tune_penalties(*chains);
  }
  return chains;
}

std::optional<Drawn> settle_by_gibbs(const Request& request, BurnIn& burn_in, GibbsChains& chains, bool jumps,
                                     double effort) {
  const TargetDistribution& target = chains.target();
  const DrawRequest draws = draws_for(target, request, trial_chains);
  // The time to mix at a critical point grows with the size, but a small network that is slow is better tempered.
  const std::uint64_t long_spacing =
      std::max<std::uint64_t>(jumps ? last_jumping_spacing : short_spacing, target.network.unit_count());
  const std::uint64_t first_spacing = jumps ? first_jumping_spacing : 1;
  const BurnIn::Limits limits{.cost = effort * gibbs_budget,
                              .hopeful_cost = effort * hopeful_budget,
                              .first_spacing = first_spacing,
                              .assured_spacing = effort < 1 && !jumps ? 0 : short_spacing,
                              .last_spacing = long_spacing};
  if (!has_mirror_symmetry(target)) return burn_in.settle_and_draw(chains, draws, limits);

  // Chains that are given a start keep to its side for as long as they can agree there.
  BurnIn::Limits unmirrored = limits;
  if (!request.start) unmirrored.last_spacing = short_spacing;
  if (auto drawn = burn_in.settle_and_draw(chains, draws, unmirrored)) return drawn;
  burn_in.identify_mirror_images(derive_seed(request.seed, mirror_stream));
  return burn_in.settle_and_draw(chains, draws, limits);
}

std::optional<Drawn> settle_by_tempering(const Request& request, BurnIn& burn_in, Ladders& ladders, double effort) {
  const BurnIn::Limits limits{.cost = effort * tempering_budget,
                              .hopeful_cost = effort * hopeful_tempering_budget,
                              .first_spacing = first_ladder_spacing,
                              .assured_spacing = first_ladder_spacing,
                              .last_spacing = last_ladder_spacing};
  tune_penalties(ladders);
  return burn_in.settle_and_draw(ladders, draws_for(ladders.target(), request, trial_ladders), limits);
}

enum class Patience { full, little_with_many_modes };

// Gives nothing only where it has little patience.
std::optional<Samples> sample_one_clamp(const TargetDistribution& target, const Request& request, Patience patience) {
  const model::Network& network = target.network;
  const double exact_cost = request.start || request.every ? -log_zero : summing_cost(target);
  // Under constraints the chains are slower too.
  if (exact_cost <= (network.is_pairwise() ? quick_sum : bearable_sum)) return sample_exactly(target, request);
  const Modes modes = modes_for(target, request);
  if (!modes.is_complete && exact_cost <= bearable_sum) return sample_exactly(target, request);

  const bool jumps = modes.are_few_and_apart();
  const bool is_hasty = patience != Patience::full && (!jumps || network.unit_count() > most_units_worth_waiting_for);
  const double effort = is_hasty || exact_cost <= bearable_sum ? hasty_share_of_budgets : 1;
  const std::unique_ptr<GibbsChains> chains = chains_in(modes, target, request, trial_chains);
  BurnIn burn_in(target);
  if (auto drawn = settle_by_gibbs(request, burn_in, *chains, jumps, effort))
    return Samples{std::move(*drawn), jumps ? "jumps" : "gibbs"};
  if (exact_cost <= bearable_sum) return sample_exactly(target, request);

  // A ladder needs about as many rungs as the root of the number of units.
  const double replicas = trial_ladders * std::sqrt(network.unit_count());
  std::string_view circumstance = "and it is too large for parallel tempering";
  if (replicas * sweep_cost(network) * least_tempering_sweeps <= effort * hopeful_tempering_budget) {
    Ladders ladders(chains->target(), {.temperatures = Ladders::first_guess(chains->target(), {})},
                    cycle_rows(chains->states(), std::max(trial_ladders, request.chains.value_or(1))),
                    derive_seed(request.seed, ladder_stream));
    if (ladders.tune(effort * hopeful_tempering_budget)) {
      if (auto drawn = settle_by_tempering(request, burn_in, ladders, effort))
        return Samples{std::move(*drawn), "tempering"};
      circumstance = "even with parallel tempering";
    }
  }
  if (is_hasty) return std::nullopt;
  refuse_unmixed(target, request, burn_in, circumstance);
}

Samples sample_as_set(const TargetDistribution& target, const Request& request) {
  const DrawRequest draws = draws_for(target, request, trial_chains);
  GibbsChains chains(target, starts_for(target, request, draws.chains), derive_seed(request.seed, gibbs_stream));
  tune_penalties(chains);
  Drawn drawn = BurnIn(target).draw_after(chains, *request.burn, draws);
  // Chains under different clamps are not meant to agree.
  if (row_count(target.clamp) > 1) drawn.convergence = {};
  return {std::move(drawn), "gibbs"};
}

// Each row has a distribution of its own, which must be judged on its own.
Samples sample_each_clamp(const TargetDistribution& target, const Request& request) {
  const DrawRequest draws = draws_for(target, request, trial_chains);
  ArrayWriter states({draws.chains, draws.records, target.network.unit_count()},
                     !target.network.has_domain(Domain::gaussian));
  Samples all{{.convergence = {.rhat = 0, .effective_size = 0}}};
  Progress progress(target.context, "sampling", draws.chains);
  for (std::size_t chain = 0; chain < draws.chains; ++chain) {
    TargetDistribution one_target = target;
    one_target.clamp = take_rows(*target.clamp, {&chain, 1});
    Request one_request = request;
    if (row_count(request.start) > 1) one_request.start = take_rows(*request.start, {&chain, 1});
    one_request.rows = draws.records;
    one_request.chains = 1;
    one_request.seed = derive_seed(request.seed, chain);
    const Samples one = *sample_one_clamp(one_target, one_request, Patience::full);
    states.append(one.states, 0, one.states.size());
    all.convergence.rhat = std::max(all.convergence.rhat, one.convergence.rhat);
    all.convergence.effective_size += one.convergence.effective_size;
    all.burn = std::max(all.burn, one.burn);
    all.every = std::max(all.every, one.every);
    constexpr std::array methods{"", "exact", "gibbs", "jumps", "tempering"};
    if (std::ranges::find(methods, one.method) > std::ranges::find(methods, all.method)) all.method = one.method;
    progress.advance(1);
  }
  all.states = std::move(states).finish();
  return all;
}

}  // namespace

Samples sample(const TargetDistribution& target, const Request& request) {
  check_distribution(target.network, target.temperature);
  if (request.burn) return sample_as_set(target, request);
  if (row_count(target.clamp) > 1) return sample_each_clamp(target, request);
  return *sample_one_clamp(target, request, Patience::full);
}

std::optional<Samples> sample_if_tractable(const TargetDistribution& target, const Request& request) {
  return sample_one_clamp(target, request, Patience::little_with_many_modes);
}

Tempered temper(const TargetDistribution& target, const Request& request, const LadderRequest& ladder) {
  check_distribution(target.network, target.temperature);
  const DrawRequest draws = draws_for(target, request, trial_ladders);
  Ladders::Options options{
      .temperatures = ladder.temperatures ? *ladder.temperatures : Ladders::first_guess(target, ladder.hottest),
      .adapts = !ladder.temperatures,
      .records_all_rungs = true};
  const Array starts = starts_for(target, request, std::max(trial_ladders, draws.chains));
  const std::uint64_t seed = derive_seed(request.seed, ladder_stream);
  BurnIn burn_in(target);

  if (request.burn) {
    Ladders tuner(target, options, starts, derive_seed(request.seed, tuning_stream));
    tune_penalties(tuner);
    tuner.tune();
    options.temperatures = tuner.temperatures();
    Ladders ladders(tuner.target(), options, cycle_rows(starts, draws.chains), seed);
    tune_penalties(ladders);
    return {burn_in.draw_after(ladders, *request.burn, draws), ladders.temperatures(), ladders.swap_rates()};
  }
  const std::unique_ptr<GibbsChains> scouts =
      chains_in({.starts = modes_for(target, request).starts}, target, request, trial_ladders);
  Ladders ladders(scouts->target(), options, scouts->states(), seed);
  tune_penalties(ladders);
  ladders.tune();
  std::optional<Drawn> drawn = settle_by_tempering(request, burn_in, ladders, 1);
  if (!drawn) refuse_unmixed(target, request, burn_in, "even with parallel tempering");
  return {std::move(*drawn), ladders.temperatures(), ladders.swap_rates()};
}

}  // namespace nnp::inference
