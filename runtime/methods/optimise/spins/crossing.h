#pragma once

#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {

struct Offspring {
  Finding finding;
  std::size_t spins = 0;  // of the smaller problem
  double work = 0;        // of annealing that
};

// Searches among the mixtures of up to 64 states of spins.
Offspring cross(const Landscape& landscape, std::span<const Finding* const> parents, std::uint64_t sweeps,
                std::uint64_t seed, const Stops& stops);

}  // namespace nnp::optimise
