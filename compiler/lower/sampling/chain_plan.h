#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace nnp::lower {

// What a sampling kernel must provide for, beyond its network and schedule.
struct ChainPlan {
  std::size_t chains = 1;
  // Runs may hold units fixed.
  bool clamps = false;
  // A spin may start at 0, where it adds nothing to a field until its first update.
  bool blank_spins = false;
  // Each chain multiplies the schedule's temperatures by a factor of its own, as in parallel tempering.
  bool chain_temperatures = false;
  // For annealed importance sampling: a bias for each row, which make up a model E0 of independent units.
  // At temperature T the stochastic rules then follow exp(-E / T - (1 - 1 / T) E0), which runs from E0 at
  // infinity to the network at 1. E0 has the x^2 / 2 of gaussian units too.
  std::vector<double> reference_biases;
  // Names a layout to use in place of the cheapest, so that tests and benchmarks can reach each one.
  std::string layout;
};

}  // namespace nnp::lower
