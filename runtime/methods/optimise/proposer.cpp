#include "runtime/methods/optimise/proposer.h"

#include <algorithm>

namespace nnp::optimise {
namespace {

// Without a division. Its bias, of bound / 2^32, is the same for a move and for the one that undoes it.
std::uint32_t quick_below(Random& random, std::size_t bound) { return ((random.bits() >> 32) * bound) >> 32; }

std::uint32_t other_than(std::uint32_t index, std::size_t count, Random& random) {
  const std::uint32_t drawn = quick_below(random, count - 1);
  return drawn + (drawn >= index);
}

template <typename T>
const T& one_of(std::span<const T> items, Random& random) {
  return items[quick_below(random, items.size())];
}

}  // namespace

const Move& Proposer::with_interaction() {
  move_.interaction = 0;
  if (problem_.couplings.items().empty()) return move_;
  for (std::size_t second = 1; second < move_.rows.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      const Row a = move_.rows[first];
      const Row b = move_.rows[second];
      move_.interaction += problem_.coupling(a, b) * walker_.step(a) * walker_.step(b);
    }
  }
  return move_;
}

const Move& Proposer::flip(std::size_t site) {
  move_.rows.clear();
  move_.rows.push_back(sites_.rows[site].front());
  move_.interaction = 0;
  return move_;
}

void Proposer::add_choice(std::size_t site, std::uint32_t index) {
  if (index == walker_.chosen(site)) return;
  move_.rows.push_back(sites_.rows[site][walker_.chosen(site)]);
  move_.rows.push_back(sites_.rows[site][index]);
}

const Move& Proposer::choose(std::size_t site, std::uint32_t index) {
  move_.rows.clear();
  add_choice(site, index);
  return with_interaction();
}

const Move& Proposer::random_choice(std::size_t site, Random& random) {
  return choose(site, other_than(walker_.chosen(site), sites_.rows[site].size(), random));
}

// Only neighbouring lines are coupled, so a stretch costs its length and not its square.
Amount Proposer::tour_interaction(const Permutation& tour, std::uint32_t first) const {
  const std::size_t links = columns_.size() == tour.size ? columns_.size() : columns_.size() - 1;
  Amount interaction = 0;
  for (std::size_t link = 0; link < links; ++link) {
    const std::size_t next = link + 1 == columns_.size() ? 0 : link + 1;
    const Amount* table = tour.tables[tour.table_of[first + link]].data();
    const Amount* from_old = table + std::size_t{walker_.chosen(tour.first_site + first + link)} * tour.size;
    const Amount* from_new = table + std::size_t{columns_[link]} * tour.size;
    const std::uint32_t to_old = walker_.chosen(tour.first_site + first + next);
    interaction += from_new[columns_[next]] - from_new[to_old] - from_old[columns_[next]] + from_old[to_old];
  }
  return interaction;
}

const Move& Proposer::reorder(const Permutation& permutation, std::uint32_t a, std::uint32_t b, Reordering reordering) {
  const std::uint32_t first = permutation.first_site + std::min(a, b);
  const std::uint32_t last = permutation.first_site + std::max(a, b);
  move_.rows.clear();
  if (reordering == Reordering::swap) {
    add_choice(first, walker_.chosen(last));
    add_choice(last, walker_.chosen(first));
    return with_interaction();
  }
  columns_.clear();
  for (std::uint32_t site = first; site <= last; ++site) columns_.push_back(walker_.chosen(site));
  if (reordering == Reordering::reversal) {
    std::ranges::reverse(columns_);
  } else {
    std::ranges::rotate(columns_, reordering == Reordering::shift_up ? columns_.end() - 1 : columns_.begin() + 1);
  }
  for (std::uint32_t site = first; site <= last; ++site) add_choice(site, columns_[site - first]);
  move_.interaction = tour_interaction(permutation, std::min(a, b));
  return move_;
}

const Move& Proposer::random_reordering(std::size_t site, Random& random) {
  constexpr Reordering mix[] = {Reordering::swap,     Reordering::shift_up, Reordering::shift_down,
                                Reordering::reversal, Reordering::reversal, Reordering::reversal};
  const Permutation& permutation = sites_.permutations[sites_.list[site].permutation];
  const std::uint32_t line = site - permutation.first_site;
  const std::uint32_t other = other_than(line, permutation.size, random);
  return reorder(permutation, line, other, permutation.is_tour() ? one_of<Reordering>(mix, random) : Reordering::swap);
}

const Move* Proposer::random_trade(std::size_t site, Random& random) {
  const std::span<const Row> rows = sites_.rows[site];
  const Row row = one_of(rows, random);
  if (problem_.mentions[row].empty()) return nullptr;
  const Term& own = one_of(problem_.mentions[row], random);
  if (problem_.forms[own.form].kind == Form::Kind::summand || sites_.kept[own.form]) return nullptr;
  const Term& term = one_of(problem_.terms[own.form], random);
  const Row partner_row = one_of(problem_.factors_of(term), random);
  const std::uint32_t partner = sites_.places[partner_row].site;
  if (partner == Place::nowhere || partner == site) return nullptr;
  const MoveGroup& kind = sites_.list[site];
  if (sites_.list[partner].kind != kind.kind || sites_.list[partner].zone != kind.zone) return nullptr;

  move_.rows.clear();
  if (kind.kind == MoveGroup::Kind::flip) {
    const bool same_step = (walker_.step(row) > 0) == (walker_.step(partner_row) > 0);
    if (same_step == ((own.coefficient > 0) == (term.coefficient > 0))) return nullptr;
    move_.rows.push_back(row);
    move_.rows.push_back(partner_row);
  } else {
    if (sites_.rows[partner].size() != rows.size() || walker_.chosen(partner) == walker_.chosen(site)) return nullptr;
    add_choice(site, walker_.chosen(partner));
    add_choice(partner, walker_.chosen(site));
  }
  return &with_interaction();
}

void Proposer::for_each_move(std::size_t site, const std::function<void(const Move&)>& visit) {
  const MoveGroup& visited = sites_.list[site];
  if (visited.kind == MoveGroup::Kind::flip) return visit(flip(site));
  for (std::uint32_t index = 0; index < sites_.rows[site].size(); ++index) {
    if (visited.kind == MoveGroup::Kind::choice) {
      if (index != walker_.chosen(site)) visit(choose(site, index));
      continue;
    }
    const Permutation& permutation = sites_.permutations[visited.permutation];
    const std::uint32_t line = site - permutation.first_site;
    if (index == line) continue;
    visit(reorder(permutation, line, index, Reordering::swap));
    if (permutation.is_tour()) visit(reorder(permutation, line, index, Reordering::reversal));
  }
}

}  // namespace nnp::optimise
