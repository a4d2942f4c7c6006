#include "runtime/methods/inference/jumps.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/array/selection.h"
#include "runtime/array/writer.h"
#include "runtime/base/progress.h"
#include "runtime/methods/inference/sums.h"
#include "runtime/methods/inference/sweeps.h"

namespace nnp::inference {
namespace {

constexpr std::uint64_t sweeps_per_jump = 4;
// The part of the variance of being in a mode that may lie between the chains, as at an R-hat of 1.02.
constexpr double most_stickiness = 0.04;
// Added to the variance, so that a short visit to a light mode does not count.
constexpr double visit_variance_floor = 0.005;

}  // namespace

JumpingChains::JumpingChains(TargetDistribution target, Array start, std::shared_ptr<const Mixture> mixture,
                             std::uint64_t seed)
    : GibbsChains(std::move(target), std::move(start), derive_seed(seed, 0)),
      mixture_(std::move(mixture)),
      random_(derive_seed(seed, 1)),
      visits_(count() * mixture_->size()) {}

double JumpingChains::cost() const {
  return GibbsChains::cost() + 2 * count() * mixture_->marginal().cost() / sweeps_per_jump;
}

bool JumpingChains::has_explored() const {
  std::vector<double> shares(count());
  for (std::size_t mode = 0; mode < mixture_->size(); ++mode) {
    for (std::size_t chain = 0; chain < count(); ++chain) {
      const std::span<const double> own = std::span(visits_).subspan(chain * mixture_->size(), mixture_->size());
      shares[chain] = own[mode] / sum(own);
    }
    const double share = mean(shares);
    if (variance(shares) > most_stickiness * (share * (1 - share) + visit_variance_floor)) return false;
  }
  return true;
}

void JumpingChains::jump() {
  const Array before = states();
  const std::size_t units = target_.network.unit_count();
  std::vector<std::size_t> jumpers;
  std::vector<UnitValues> pairs;  // each jumper's state, and the one that it is offered
  std::vector<double> log_odds;
  UnitValues state(units);
  for (std::size_t chain = 0; chain < count(); ++chain) {
    before.copy_to(chain * units, state);
    std::vector<double> terms = mixture_->log_terms(state);
    const double log_density = log_sum_exp(terms);
    softmax(terms, terms.data());
    const std::size_t from = choice_at(terms, random_.uniform());
    const std::size_t to = choice_at(mixture_->weights(), random_.uniform());
    ++visits_[chain * mixture_->size() + from];
    if (from == to) continue;
    jumpers.push_back(chain);
    pairs.push_back(state);
    pairs.push_back(mixture_->carried(state, from, to, random_));
    log_odds.push_back(log_density - log_sum_exp(mixture_->log_terms(pairs.back())));
  }

  const std::vector<double> factors = mixture_->marginal().log_factors(pairs);
  std::vector<const UnitValues*> landings(count());
  for (std::size_t index = 0; index < jumpers.size(); ++index) {
    const double gain = factors[2 * index + 1] - factors[2 * index] + log_odds[index];
    if (factors[2 * index] == log_zero || !(random_.uniform() < std::exp(gain))) continue;
    mixture_->marginal().redraw_summed(pairs[2 * index + 1], random_);
    landings[jumpers[index]] = &pairs[2 * index + 1];
  }
  ArrayWriter after(before.shape(), !target_.network.has_domain(Domain::gaussian));
  for (std::size_t chain = 0; chain < count(); ++chain)
    landings[chain] ? after.append(*landings[chain]) : after.append(before, chain * units, units);
  restart(std::move(after).finish());
}

void JumpingChains::advance(std::uint64_t sweeps) {
  for (std::uint64_t done = 0; done < sweeps; done += sweeps_per_jump) {
    jump();
    GibbsChains::advance(std::min(sweeps_per_jump, sweeps - done));
  }
}

Records JumpingChains::record(std::size_t records, std::uint64_t every) {
  const Shape by_record{records, count(), target_.network.unit_count()};
  ArrayWriter made(by_record, !target_.network.has_domain(Domain::gaussian));
  std::vector<double> energies(records * count());
  Progress progress(target_.context, "sampling", records);
  const std::uint64_t last_sweeps = std::min(every, sweeps_per_jump);
  for (std::size_t record = 0; record < records; ++record) {
    advance(every - last_sweeps);
    jump();
    const Records now = GibbsChains::record(1, last_sweeps);
    made.append(now.states, 0, now.states.size());
    for (std::size_t chain = 0; chain < count(); ++chain) energies[chain * records + record] = now.energies[chain];
    progress.advance(1);
  }
  return {gather(std::move(made).finish(), transposing(by_record, std::array<std::size_t, 3>{1, 0, 2})),
          Array({count(), records}, std::move(energies))};
}

std::unique_ptr<Chains> JumpingChains::first(std::size_t few) {
  Array start = cycle_rows(states(), few);
  return std::make_unique<JumpingChains>(target_, std::move(start), mixture_, random_.bits());
}

}  // namespace nnp::inference
