#pragma once

#include "runtime/methods/optimise/linear/linear_program.h"
#include "runtime/methods/optimise/pace.h"

// The calls to HiGHS. It works to tolerances, so its solutions are only proposals. Work is counted in its own steps, in
// the units of Method::work_per_sweep, so that without a deadline the answer does not depend on the clock.
namespace nnp::optimise {

// The multipliers of the sums, for the program with fractions allowed. A positive one prices a sum's highest value.
// There are none unless the simplex method gets to the optimum within the work.
struct BestMultipliers {
  std::vector<double> values;
  double work = 0;
};
std::optional<BestMultipliers> best_multipliers(const LinearProgram& program, double work, const Stops& stops);
double likely_simplex_work(const LinearProgram& program);

struct Branching {
  std::vector<double> solution;  // or empty
  // No solution costs less, allowing for the tolerances. It is infinite if there is none at all.
  double bound = -std::numeric_limits<double>::infinity();
  double work = 0;
  bool is_through = false;
};

// Branch and cut, among the solutions that cost less than `cutoff`.
Branching branch_and_cut(const LinearProgram& program, double cutoff, double work, const Stops& stops);

}  // namespace nnp::optimise
