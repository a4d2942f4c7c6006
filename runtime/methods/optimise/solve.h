#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/analysis/analysis.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

namespace nnp::optimise {

struct SolveOptions {
  std::uint64_t seed = 0;
  // Without a time limit the work is fixed, and the answer is the same on any number of threads. Above zero.
  std::optional<double> seconds;
  // An objective, as written, that is good enough. Not NaN.
  std::optional<double> target;
  // A value or NaN for each unit. The answer is no worse than a feasible start, and has the clamp's values.
  std::optional<std::vector<double>> start;
  std::optional<std::vector<double>> clamp;
  std::size_t count = 1;  // of answers
};

struct Solution {
  // Where several apply, the first counts.
  enum class Ending { proof, target, interrupt, time_limit, work_done };

  // The best that was met: feasible if any was, and else one that breaks the fewest requirements.
  std::vector<double> state;
  double energy = 0;
  bool feasible = false;
  // That state, and then the next best that are feasible, up to the count.
  Array states;
  std::vector<double> energies;
  // With a proof, no other state beats any of those, or none is feasible.
  Ending ending = Ending::work_done;
  double bound = 0;                   // no feasible state has less energy
  std::vector<std::string> conflict;  // with a proof that none is: requirements that cannot all hold
  // Above zero when the coefficients are so far apart that a proof or a target holds only to within this.
  double margin = 0;
  std::uint64_t hits = 0;   // the chains that ended this well
  std::uint64_t tries = 0;  // all chains

  bool is_proved() const { return ending == Ending::proof && margin == 0; }
  // Such as "proved optimal", or "best found, met by 3 of 64 chains; stopped at the time limit".
  std::string status() const;
};

// Looks for the feasible state of least energy. After Ctrl-C it gives the best so far, and leaves the request standing;
// if the search has not yet begun, it throws Interrupted.
Solution solve(const model::Analysis& analysis, const SolveOptions& options, const Context& context);

}  // namespace nnp::optimise
