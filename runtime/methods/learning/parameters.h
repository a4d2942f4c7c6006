#pragma once

#include <array>
#include <span>
#include <vector>

#include "compiler/model/network.h"

// What training changes, as one vector: the bias of each row, then the weight of each term that exists.
namespace nnp::learning {

// Calls visit(rows, weight) for the connections in the order of for_each_connection, then for the arcs as source and
// target, then for the higher terms. A term's weight is what its product takes from the energy.
template <typename Visit>
void for_each_term(const model::Network& network, const Visit& visit) {
  const auto visit_pair = [&](model::Row from, model::Row to, double weight) {
    visit(std::span<const model::Row>(std::array{from, to}), weight);
  };
  model::for_each_connection(network, visit_pair);
  for (const model::Edge& arc : network.arcs) visit_pair(arc.from, arc.to, arc.weight);
  const model::Polynomial& terms = network.higher_terms.polynomial;
  for (std::size_t term = 0; term < terms.term_count(); ++term) visit(terms.factors(term), -terms.coefficient(term));
}

std::vector<double> parameters_of(const model::Network& network);
void set_parameters(model::Network& network, std::span<const double> parameters);

}  // namespace nnp::learning
