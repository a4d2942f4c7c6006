#pragma once

#include <cstdint>
#include <vector>

#include "runtime/base/random.h"
#include "runtime/methods/optimise/problem.h"

namespace nnp::optimise {

// A problem of spins and no forms, with its weights as integers that fit the lanes of a 32-byte vector. They
// are exact where they share a step, and else rounded finely enough to anneal with.
struct RoundedSpins {
  struct Link {
    std::uint32_t unit = 0;
    std::uint32_t weight = 0;  // times -2, and repeated to fill 32 bits unless the unit is a hub
  };
  struct Unit {
    std::uint32_t links_end = 0;
    std::uint32_t field = 0;  // with every spin up, and repeated as the weights are
  };

  // Rounding stays well below the coldest temperature, which is in quanta.
  RoundedSpins(const Problem& problem, double coldest);

  int lane_count() const { return 32 / lane_bytes; }

  int lane_bytes = 1;
  double step = 1;            // in quanta
  std::vector<Row> row_of;    // for each unit
  std::vector<Unit> units;    // by rising degree, so that the length of each inner loop is foreseen
  std::size_t first_hub = 0;  // the fields of the units from here on may not fit a byte
  std::vector<Link> links;
};

// Metropolis chains side by side. They take their random thresholds from random places in one table, which is
// nearly free. That is good enough to search with, but not to sample with.
class Lanes {
 public:
  Lanes(const RoundedSpins& layout, Random& random);

  // In quanta.
  void set_temperature(double temperature);
  void sweep();
  Features chain(int lane) const;

 private:
  struct alignas(32) Block {
    std::uint8_t bytes[32];
  };

  const RoundedSpins& layout_;
  Random& random_;
  std::vector<Block> downs_;  // for each unit, all ones in the lanes where it is -1
  std::vector<std::uint8_t> thresholds_;
};

}  // namespace nnp::optimise
