#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/base/context.h"

// Mean-field inference in a network of layers, at a temperature of 1. Data are [rows, visible units], and a `?` counts
// as a hidden unit.
namespace nnp::inference {

// Whether the network is a deep machine that is too large to sample for each row of data.
bool suits_mean_field(const model::Network& network);
// Refuses a network that is not made of layers.
void check_layers(const model::Network& network);

// Calls visit(row of the data, the mean of each of the network's rows) for those rows, on threads.
void for_each_mean_field(const model::Network& network, const Array& data, std::span<const std::size_t> rows,
                         const Context& context,
                         const std::function<void(std::size_t, std::span<const double>)>& visit);

// For each row, a lower bound on the log of the sum of exp(-E) over its hidden units: their entropy less their mean
// energy, under mean field.
std::vector<double> log_sum_bounds(const model::Network& network, const Array& data, const Context& context);

}  // namespace nnp::inference
