#pragma once

#include <span>
#include <vector>

#include "compiler/model/network.h"

// What training changes, as one vector: the bias of each row, then the weight of each connection that exists,
// in the order of for_each_connection.
namespace nnp::learning {

std::vector<double> parameters_of(const model::Network& network);
void set_parameters(model::Network& network, std::span<const double> parameters);

}  // namespace nnp::learning
