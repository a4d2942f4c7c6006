#pragma once

#include <cstddef>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// Time series of a directed network whose units are all updated at once, by Gibbs's rule at a temperature of 1. They
// are [rows, units], with `length` rows to a series.
namespace nnp::learning {

struct Steps {
  Array states;                   // [steps, 2 units]: before each step, then after
  std::vector<std::size_t> ends;  // the row that each leads to
};

// Those between two rows without `?`. Refuses a network whose steps have no such probability.
Steps steps_in(const model::Network& network, const Array& rows, std::size_t length);

// Of each row, given the one before. It is `?` where no step leads to the row.
std::vector<double> series_log_likelihoods(const model::Network& network, const Array& rows, std::size_t length,
                                           const Context& context);

}  // namespace nnp::learning
