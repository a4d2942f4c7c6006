#include "runtime/methods/optimise/chain.h"

#include <algorithm>
#include <cmath>

namespace nnp::optimise {
namespace {

using model::UpdateRule;

// No change in energy reaches 2^63 quanta, so this puts the penalties first.
constexpr Acceptance penalties_first{UpdateRule::descent, 1, 0x1p120};
constexpr int sweeps_despite_stops = 4;

bool has_tradable_form(const Problem& problem, const Sites& sites) {
  for (std::size_t form = 0; form < problem.forms.size(); ++form) {
    if (problem.forms[form].kind != Form::Kind::summand && !sites.kept[form]) return true;
  }
  return false;
}

}  // namespace

Chain::Chain(const Problem& problem, const Sites& sites, Features start, Random& random)
    : walker(problem, sites, std::move(start)),
      proposer(problem, sites, walker),
      sites_(sites),
      random_(random),
      trades_(has_tradable_form(problem, sites)) {}

double Chain::cost_of(const Move& move, const Acceptance& acceptance) {
  const Change change = walker.change(move);
  const Amount energy = std::abs(change.energy) <= Problem::tolerance ? 0 : change.energy;
  return static_cast<double>(energy) * acceptance.per_energy + change.penalty * acceptance.per_penalty;
}

bool Chain::accepts(const Move& move, const Acceptance& acceptance) {
  const double cost = cost_of(move, acceptance);
  if (!model::is_stochastic(acceptance.rule)) {
    const bool turns_on = move.rows.size() == 1 && walker.step(move.rows.front()) > 0;
    return cost < 0 || (cost == 0 && turns_on && acceptance.rule == UpdateRule::threshold);
  }
  if (acceptance.rule == UpdateRule::metropolis && cost <= 0) return true;
  const double draw = random_.uniform();
  // The start of the series for exp refuses most moves uphill, and is much cheaper.
  if (cost > 0 && draw * (1 + cost * (1 + cost / 2)) >= 1) return false;
  return draw * (std::exp(cost) + (acceptance.rule == UpdateRule::gibbs ? 1 : 0)) < 1;
}

void Chain::attempt(const Move& move, const Acceptance& acceptance) {
  if (!accepts(move, acceptance)) return;
  walker.apply(move);
  ++moves_made_;
}

// The cheapest row of a choice, or under `gibbs` a draw from the softmax.
std::uint32_t Chain::pick_row(std::size_t site, const Acceptance& acceptance) {
  const std::uint32_t present = walker.chosen(site);
  costs_.assign(sites_.rows[site].size(), 0);
  for (std::uint32_t index = 0; index < costs_.size(); ++index) {
    if (index != present) costs_[index] = cost_of(proposer.choose(site, index), acceptance);
  }
  const auto cheapest = std::ranges::min_element(costs_);
  const double least = *cheapest;
  if (acceptance.rule != UpdateRule::gibbs) return least == 0 ? present : cheapest - costs_.begin();

  double total = 0;
  for (double& cost : costs_) cost = total += std::exp(least - cost);
  return std::lower_bound(costs_.begin(), costs_.end() - 1, (1 - random_.uniform()) * total) - costs_.begin();
}

const Move* Chain::decide(std::size_t site, const Acceptance& acceptance) {
  const bool flips = sites_.list[site].kind == MoveGroup::Kind::flip;
  if (!flips && sites_.rows[site].size() == 1) return nullptr;
  if (!flips && acceptance.rule != UpdateRule::metropolis) {
    const std::uint32_t index = pick_row(site, acceptance);
    return index == walker.chosen(site) ? nullptr : &proposer.choose(site, index);
  }
  const Move& move = flips ? proposer.flip(site) : proposer.random_choice(site, random_);
  return accepts(move, acceptance) ? &move : nullptr;
}

// Under the stochastic rules a site gets about one try for each of its rows, as they would have had apart.
void Chain::update(std::size_t site, const Acceptance& acceptance) {
  const std::size_t others = std::max<std::size_t>(sites_.rows[site].size() - 1, 1);
  const bool stochastic = model::is_stochastic(acceptance.rule);
  if (sites_.list[site].kind == MoveGroup::Kind::line) {
    if (!stochastic) return proposer.for_each_move(site, [&](const Move& move) { attempt(move, acceptance); });
    for (std::size_t left = others; left > 0; --left) attempt(proposer.random_reordering(site, random_), acceptance);
    return;
  }
  for (std::size_t left = acceptance.rule == UpdateRule::metropolis ? others : 1; left > 0; --left) {
    if (const Move* move = decide(site, acceptance)) {
      walker.apply(*move);
      ++moves_made_;
    }
  }
  if (!trades_ || !stochastic) return;
  if (const Move* trade = proposer.random_trade(site, random_)) attempt(*trade, acceptance);
}

void Chain::update_together(std::span<const std::uint32_t> sites, const Acceptance& acceptance) {
  Move all;
  for (const std::uint32_t site : sites) {
    if (const Move* move = decide(site, acceptance))
      all.rows.insert(all.rows.end(), move->rows.begin(), move->rows.end());
  }
  walker.apply(all);
}

void Chain::sweep(const Acceptance& acceptance) {
  for (std::size_t site = 0; site < sites_.size(); ++site) update(site, acceptance);
}

void Chain::descend(const Stops& stops) {
  for (int sweeps = 0; sweeps < sweeps_despite_stops || !stops.are_due(); ++sweeps) {
    const std::uint64_t before = moves_made_;
    sweep(penalties_first);
    if (moves_made_ == before) return;
  }
}

}  // namespace nnp::optimise
