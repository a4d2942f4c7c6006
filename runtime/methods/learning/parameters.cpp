#include "runtime/methods/learning/parameters.h"

#include <algorithm>

namespace nnp::learning {

std::vector<double> parameters_of(const model::Network& network) {
  std::vector<double> parameters = network.biases;
  model::for_each_connection(network, [&](model::Row, model::Row, double weight) { parameters.push_back(weight); });
  return parameters;
}

void set_parameters(model::Network& network, std::span<const double> parameters) {
  std::size_t next = network.biases.size();
  std::ranges::copy(parameters.first(next), network.biases.begin());
  for (model::Edge& edge : network.edges) edge.weight = parameters[next++];
  for (model::DenseBlock& block : network.blocks) {
    const bool square = block.rows == block.columns;
    const std::size_t width = block.columns.size();
    for (std::size_t row = 0; row < block.rows.size(); ++row) {
      for (std::size_t column = square ? row + 1 : 0; column < width; ++column) {
        const std::size_t cell = row * width + column;
        if (!block.connected.empty() && !block.connected[cell]) continue;
        block.weights[cell] = parameters[next++];
        if (square) block.weights[column * width + row] = block.weights[cell];
      }
    }
  }
}

}  // namespace nnp::learning
