#pragma once

#include <limits>

#include "compiler/model/network.h"

namespace nnp::optimise {

// The sizes of the numbers that an energy is summed from, which decide how finely a search can tell states apart.
struct Coefficients {
  // Fails if they overflow, or if the penalties of preferences hide the rest.
  explicit Coefficients(const model::Network& network);

  // Energies that are closer than this may be taken for equal.
  double resolution() const;
  // Whether unequal energies are never that close.
  bool are_exact() const { return are_whole && resolution() < 1; }
  // The resolution, or zero where it is too fine to matter to a state of this energy.
  double margin_at(double energy) const;

  double total = 0;  // of their magnitudes
  double smallest = std::numeric_limits<double>::infinity();
  bool are_whole = true;
};

// The share of an energy that counts as rounding.
inline constexpr double negligible_share = 1e-9;

}  // namespace nnp::optimise
