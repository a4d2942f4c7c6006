#pragma once

#include <vector>

#include "compiler/model/network.h"
#include "runtime/io/lines.h"

namespace nnp::io {

// offset + sum of linear[i] x_i + sum over pairs of value x_i x_j, as QUBO files write it.
struct Quadratic {
  double offset = 0;
  std::vector<double> linear;
  std::vector<Entry> pairs;  // i < j, sorted

  // An entry with i == j is linear, and one off the diagonal counts `pair_factor` times. Repeated entries add.
  static Quadratic of_entries(std::size_t size, std::vector<Entry> entries, double pair_factor = 1);
  static Quadratic energy_of(const model::Network& network);

  void scale(double factor);
  // Puts `factor * x + shift` in place of each x that is a spin in the network.
  void substitute_spins(const model::Network& network, double factor, double shift);
  // The network has as many units, and no weights yet.
  void set_as_energy(model::Network& network) const;
  bool is_finite() const;
};

}  // namespace nnp::io
