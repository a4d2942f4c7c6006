#include "runtime/methods/inference/sample.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/diagnostics/error.h"
#include "runtime/array/writer.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/exact.h"
#include "runtime/methods/inference/feasibility.h"
#include "runtime/methods/inference/ladders.h"
#include "runtime/methods/inference/modes.h"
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
// In sweeps between the records of a trial.
constexpr std::uint64_t short_spacing = 8;
constexpr std::uint64_t first_ladder_spacing = 4;
constexpr std::uint64_t last_ladder_spacing = 1024;

enum Stream : std::uint64_t { gibbs_stream, mirror_stream, ladder_stream, tuning_stream };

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

[[noreturn]] void refuse_unmixed(const TargetDistribution& target, const BurnIn& burn_in,
                                 std::string_view circumstance) {
  const Convergence& trial = burn_in.last_trial();
  const std::string finding = trial.agrees() || std::isnan(trial.rhat)
                                  ? "too few replicas crossed the ladder of temperatures"
                                  : text("R-hat is {:.3g}, and must be at most {}", trial.rhat, Convergence::max_rhat);
  throw Error(text("the chains of `{}` do not mix at temperature {}, {}: after {} sweeps {}", target.network.name,
                   target.temperature, circumstance, burn_in.sweeps(), finding))
      .with_note("their states would not follow the network's distribution, so none are returned")
      .with_note(text("`burn = {}` takes the chains as they are after that many sweeps, as is usual for a large RBM",
                      burn_in.sweeps()))
      .with_note("a `start` samples one mode, if the chains stay in it; a higher temperature mixes sooner")
      .with_note("`anneal` and `solve` find states of low energy");
}

std::optional<Drawn> settle_by_gibbs(const TargetDistribution& target, const Request& request, BurnIn& burn_in,
                                     GibbsChains& chains) {
  const DrawRequest draws = draws_for(target, request, trial_chains);
  // The time to mix at a critical point grows with the size, but a small network that is slow is better tempered.
  const std::uint64_t long_spacing = std::max<std::uint64_t>(short_spacing, target.network.unit_count());
  const BurnIn::Limits limits{.cost = gibbs_budget,
                              .hopeful_cost = hopeful_budget,
                              .assured_spacing = short_spacing,
                              .last_spacing = long_spacing};
  if (!has_mirror_symmetry(target)) return burn_in.settle_and_draw(chains, draws, limits);

  // Chains that are given a start keep to its side for as long as they can agree there.
  BurnIn::Limits unmirrored = limits;
  if (!request.start) unmirrored.last_spacing = short_spacing;
  if (auto drawn = burn_in.settle_and_draw(chains, draws, unmirrored)) return drawn;
  burn_in.identify_mirror_images(derive_seed(request.seed, mirror_stream));
  return burn_in.settle_and_draw(chains, draws, limits);
}

Drawn settle_by_tempering(const TargetDistribution& target, const Request& request, BurnIn& burn_in, Ladders& ladders) {
  const BurnIn::Limits limits{.cost = tempering_budget,
                              .hopeful_cost = hopeful_tempering_budget,
                              .first_spacing = first_ladder_spacing,
                              .assured_spacing = first_ladder_spacing,
                              .last_spacing = last_ladder_spacing};
  tune_penalties(ladders);
  auto drawn = burn_in.settle_and_draw(ladders, draws_for(target, request, trial_ladders), limits);
  if (!drawn) refuse_unmixed(target, burn_in, "even with parallel tempering");
  return std::move(*drawn);
}

Samples sample_until_mixed(const TargetDistribution& target, const Request& request) {
  const std::size_t chains_wanted = request.chains.value_or(1);
  GibbsChains chains(target, starts_for(target, request, std::max(trial_chains, chains_wanted)),
                     derive_seed(request.seed, gibbs_stream));
  request.start ? tune_penalties(chains) : disperse(chains);
  BurnIn burn_in(target);
  if (auto drawn = settle_by_gibbs(target, request, burn_in, chains)) return {std::move(*drawn), "gibbs"};

  // A ladder needs about as many rungs as the root of the number of units.
  const double replicas = trial_ladders * std::sqrt(target.network.unit_count());
  if (replicas * sweep_cost(target.network) * least_tempering_sweeps <= hopeful_tempering_budget) {
    Ladders ladders(chains.target(), {.temperatures = Ladders::first_guess(chains.target(), {})},
                    cycle_rows(chains.states(), std::max(trial_ladders, chains_wanted)),
                    derive_seed(request.seed, ladder_stream));
    if (ladders.tune(hopeful_tempering_budget)) {
      return {settle_by_tempering(target, request, burn_in, ladders), "tempering"};
    }
  }
  refuse_unmixed(target, burn_in, "and it is too large for parallel tempering");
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

Samples sample_by_listing(const TargetDistribution& target, const Request& request) {
  const DrawRequest draws = draws_for(target, request, trial_chains);
  const std::size_t rows = draws.chains * draws.records;
  const Array states =
      draw_exactly(target.analysis, target.temperature, target.clamp, rows, request.seed, target.context);
  return {{.states = states.reshaped({draws.chains, draws.records, target.network.unit_count()}),
           .convergence = {.rhat = 1, .effective_size = static_cast<double>(rows)}},
          "exact"};
}

Samples sample_one_clamp(const TargetDistribution& target, const Request& request) {
  const bool lists = !target.network.is_pairwise() && !request.start && !request.every &&
                     can_draw_exactly(target.network, target.clamp);
  return lists ? sample_by_listing(target, request) : sample_until_mixed(target, request);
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
    const Samples one = sample_one_clamp(one_target, one_request);
    states.append(one.states, 0, one.states.size());
    all.convergence.rhat = std::max(all.convergence.rhat, one.convergence.rhat);
    all.convergence.effective_size += one.convergence.effective_size;
    all.burn = std::max(all.burn, one.burn);
    all.every = std::max(all.every, one.every);
    if (all.method != "tempering") all.method = one.method;
    progress.advance(1);
  }
  all.states = std::move(states).finish();
  return all;
}

}  // namespace

Samples sample(const TargetDistribution& target, const Request& request) {
  check_distribution(target.network, target.temperature);
  if (request.burn) return sample_as_set(target, request);
  return row_count(target.clamp) == 1 ? sample_one_clamp(target, request) : sample_each_clamp(target, request);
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
  GibbsChains scouts(target, starts, derive_seed(request.seed, gibbs_stream));
  if (!request.start) disperse(scouts);
  Ladders ladders(scouts.target(), options, scouts.states(), seed);
  tune_penalties(ladders);
  ladders.tune();
  return {settle_by_tempering(target, request, burn_in, ladders), ladders.temperatures(), ladders.swap_rates()};
}

}  // namespace nnp::inference
