#pragma once

#include <vector>

#include "compiler/model/analysis/analysis.h"

namespace nnp::hopfield {

// The weights and biases of a network of binary units and spins, for following one state at a time. Where they
// share a step they are counted in it, so that fields are exact and ties fall as they do in the kernels.
struct Couplings {
  explicit Couplings(const model::Analysis& analysis);

  // In steps.
  double field(model::Unit unit, std::span<const double> state) const;
  // What `threshold` makes of a field.
  double value_for(model::Unit unit, double field) const { return field >= 0 ? 1 : off[unit]; }

  double step = 1;
  const model::Adjacency& adjacency;
  std::vector<double> weights;  // for each of its entries
  std::vector<double> biases;
  std::vector<double> off;  // each unit's value when it is not on
};

}  // namespace nnp::hopfield
