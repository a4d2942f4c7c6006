#pragma once

#include "runtime/methods/optimise/pace.h"
#include "runtime/methods/optimise/solve.h"

namespace nnp::optimise {

struct SearchRequest {
  std::uint64_t seed = 0;
  std::optional<Clock::time_point> deadline;
  std::optional<double> target;  // an energy
  std::optional<Features> start;
  std::size_t count = 1;
  bool in_lanes = false;  // it has only spins and their weights
};

struct SearchOutcome {
  std::vector<Features> states;  // the best first; any others are feasible and differ
  Solution::Ending ending = Solution::Ending::work_done;
  double bound = 0;  // no feasible state has less energy
  std::uint64_t hits = 0;
  std::uint64_t tries = 0;
};

// Rounds of independent runs, each round twice as long as the last, which take turns with an enumeration. The methods
// that suit the problem race, and those that do best in a round get the later ones.
SearchOutcome search(const model::Analysis& analysis, const SearchRequest& request, const Context& context);

}  // namespace nnp::optimise
