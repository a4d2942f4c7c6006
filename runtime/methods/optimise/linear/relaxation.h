#pragma once

#include <vector>

#include "runtime/methods/optimise/linear/linear_program.h"
#include "runtime/methods/optimise/pace.h"

namespace nnp::optimise {

// A program's sums priced into its costs by Lagrange multipliers. No feasible state has less energy than `lower_bound`
// plus the regret of each of its rows. That is worked out here and holds for any multipliers, so it owes nothing to
// the tolerances with which they were found.
struct Relaxation {
  double lower_bound = 0;      // in quanta, and lowered by what rounding could add
  std::vector<double> prices;  // what turning each row on adds
  double simplex_work = 0;     // infinite if it was given up

  double regret(Row row, std::int8_t feature) const { return std::max(feature == 1 ? prices[row] : -prices[row], 0.0); }
};

// By the simplex method, or by subgradients where that would take more than the work.
Relaxation relax(const LinearProgram& program, const QuantisedEnergy& energy, double work, const Stops& stops);

// Whether some weighted sum of the program's limits is seen to hold for no columns.
bool is_refuted_by_relaxation(const LinearProgram& program);

}  // namespace nnp::optimise
