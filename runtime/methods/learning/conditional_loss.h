#pragma once

#include <memory>
#include <vector>

#include "runtime/methods/learning/loss.h"

namespace nnp::learning {

// Where every unit is known, pseudolikelihood is a regression of each unit on its field. So is the likelihood of a step
// of a directed network, with the fields from the state before. The rows are as make_loss takes them, and have no `?`.
std::unique_ptr<Loss> make_conditional_loss(const model::Network& network, const Shares& data, const Settings& settings,
                                            const Context& context);

// The log probability of each such row.
std::vector<double> conditional_logs(const model::Network& network, const Array& rows, const Context& context);

}  // namespace nnp::learning
