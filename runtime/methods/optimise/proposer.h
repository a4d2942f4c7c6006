#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/walker.h"

namespace nnp::optimise {

// Builds moves from a walker's state. A move lasts until the next is built. Each random move is as likely as the
// one that undoes it, so the usual rules of acceptance keep the distribution exact.
class Proposer {
 public:
  Proposer(const Problem& problem, const Sites& sites, const Walker& walker)
      : problem_(problem), sites_(sites), walker_(walker) {}

  const Move& flip(std::size_t site);
  // Turns on another row of a choice.
  const Move& choose(std::size_t site, std::uint32_t index);
  const Move& random_choice(std::size_t site, Random& random);

  // A line trades columns with another of its permutation. In a tour it may instead reverse the stretch between
  // them, or shift it by one.
  const Move& random_reordering(std::size_t site, Random& random);

  // Changes the site together with another that shares a constraint, such that the two can offset each other:
  // one item leaves a knapsack as another enters, or two choices trade values. Null if the draw has no such move.
  const Move* random_trade(std::size_t site, Random& random);

  // Every flip, choice or reordering of the site. The visitor may apply the move.
  void for_each_move(std::size_t site, const std::function<void(const Move&)>& visit);

 private:
  enum class Reordering { swap, reversal, shift_up, shift_down };

  const Move& reorder(const Permutation& permutation, std::uint32_t a, std::uint32_t b, Reordering reordering);
  Amount tour_interaction(const Permutation& tour, std::uint32_t first) const;
  void add_choice(std::size_t site, std::uint32_t index);
  const Move& with_interaction();

  const Problem& problem_;
  const Sites& sites_;
  const Walker& walker_;
  Move move_;
  std::vector<std::uint32_t> columns_;  // the new ones of a stretch of lines
};

}  // namespace nnp::optimise
