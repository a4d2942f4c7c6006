#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "compiler/model/analysis/forms.h"

namespace nnp::model {
class Analysis;
}

namespace nnp::lower {

// What a sampling kernel must provide for, beyond its network and schedule.
struct ChainPlan {
  std::size_t chains = 1;
  // Runs may hold units fixed.
  bool clamps = false;
  // The clamp, if it is known to be this one in every chain. Without it, clamps leave permutations to penalties.
  model::Features shared_clamp;
  // A spin may start at 0, where it adds nothing to a field until its first update.
  bool blank_spins = false;
  // The biases and weights may be replaced between runs, so nothing about the kernel depends on their values.
  bool changing_weights = false;
  // With that, its tables hold them as they are given, and nothing that is made from them.
  bool plain_weights = false;
  // For annealed importance sampling: a bias for each row, which make up a model E0 of independent units. With R for
  // the reference temperature, the stochastic rules at T then follow exp(-E / T - (1 - R / T) E0), which runs from E0
  // at infinity to the network at R. E0 has x^2 / 2R for each gaussian unit too. In a network that needs forms, only
  // gaussian units may have such a bias.
  std::vector<double> reference_biases;
  double reference_temperature = 1;
  // The chains are for finding low energies, and need not follow any distribution. The layout must then be named:
  // `bytes` rounds the weights to well below this coldest temperature and takes its noise from a table, and
  // `tracked` keeps the best state that its one chain has met. Their code is the same for nearly all networks.
  std::optional<double> search;
  // The kernel has the layouts and the random numbers of a GPU.
  bool for_gpu = false;
  // Names a layout to use in place of the cheapest, so that tests and benchmarks can reach each one.
  std::string layout;
  // Likewise the threads of a GPU's team, where the layout has a choice.
  int team = 0;
  // Networks that share the chains equally and in turn, starting with the one that is lowered. Only `bits` runs them,
  // and only where they differ in nothing but signs.
  std::vector<const model::Analysis*> batch;
};

}  // namespace nnp::lower
