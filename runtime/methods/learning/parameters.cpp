#include "runtime/methods/learning/parameters.h"

#include <algorithm>
#include <utility>

namespace nnp::learning {

std::vector<double> parameters_of(const model::Network& network) {
  std::vector<double> parameters = network.biases;
  for_each_term(network, [&](std::span<const model::Row>, double weight) { parameters.push_back(weight); });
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
  for (model::Edge& arc : network.arcs) arc.weight = parameters[next++];
  const model::Polynomial before = std::exchange(network.higher_terms.polynomial, {});
  for (std::size_t term = 0; term < before.term_count(); ++term)
    network.higher_terms.polynomial.add_term(-parameters[next++], before.factors(term));
}

}  // namespace nnp::learning
