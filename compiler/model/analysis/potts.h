#pragma once

#include <optional>

#include "compiler/model/analysis/adjacency.h"

namespace nnp::model {

// Biases and weights in which a connection only cares whether its two units agree. Each unit is at one of `size`
// places, and up to a constant E = -sum of bias(unit, place) - sum of the couplings of units at the same place.
struct Potts {
  std::uint32_t size = 2;
  Adjacency couplings;         // between units
  std::vector<double> biases;  // [units, size]

  bool has_biases() const;
};

// Any weights between two-valued units are such, with off as place 0. Categorical units must all have as many values,
// with weights only between equal places, and the same for each place. Then the constant is 0. Whatever else the
// network has is left out.
std::optional<Potts> find_potts(const Network& network, Poll poll);

}  // namespace nnp::model
