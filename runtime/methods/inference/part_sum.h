#pragma once

#include <span>

#include "runtime/base/context.h"
#include "runtime/methods/inference/part_tables.h"

namespace nnp::inference {

// `fields` and `means` are for each of the network's rows. Neither function's result depends on the threads.

// The log of the sum of the Boltzmann factors of the part's states.
double log_sum_of_part(const PartTables& tables, std::span<const double> fields, const Context& context);

// Sets the means of the part's rows. Gives the covariance of the features at the ends of each of its links.
std::vector<double> expect_part(const PartTables& tables, std::span<const double> fields, double log_sum,
                                std::span<double> means, const Context& context);

}  // namespace nnp::inference
