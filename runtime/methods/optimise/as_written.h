#pragma once

#include "runtime/methods/optimise/solve.h"

namespace nnp::optimise {

// `solve` for a network that may have shorthand. A tour or a quadratic assignment is searched straight from its tables,
// as writing out its weights would take longer than the search. Any other problem is written out.
Solution solve_as_written(const std::shared_ptr<const model::Network>& network, const SolveOptions& options,
                          const Context& context);

}  // namespace nnp::optimise
