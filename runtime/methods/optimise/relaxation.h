#pragma once

#include <optional>
#include <vector>

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// The linear requirements priced into a linear energy by Lagrange multipliers. No feasible state has less energy than
// `lower_bound` plus the regret of each of its rows, and that is about as tight as linear programming would make it.
struct Relaxation {
  double lower_bound = 0;      // in quanta, and lowered by what rounding could add
  std::vector<double> prices;  // what turning each row on adds

  double regret(Row row, std::int8_t feature) const { return std::max(feature == 1 ? prices[row] : -prices[row], 0.0); }
};

// There is none unless the problem has a linear energy and linear requirements.
std::optional<Relaxation> relax(const QuantisedEnergy& energy);

// Whether some weighted sum of the linear requirements is seen to hold in no state.
bool is_refuted_by_relaxation(const model::Forms& forms);

}  // namespace nnp::optimise
