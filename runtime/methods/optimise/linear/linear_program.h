#pragma once

#include <vector>

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// A network as a mixed-integer linear program. The first columns are its rows, and are 1 where the row is on. The
// others stand for products, functions and broken preferences. Every feasible state is a solution that costs its
// energy, less the network's offset.
struct LinearProgram {
  struct Column {
    double cost = 0;
    model::Interval range;
    bool is_whole = false;
  };
  struct Entry {
    std::uint32_t column = 0;
    double coefficient = 0;
  };

  std::size_t entry_count() const { return sums.items().size(); }

  std::vector<Column> columns;
  double constant = 0;
  model::Lists<Entry> sums;
  std::vector<model::Interval> limits;  // of each sum
  // Whether every solution is a feasible state too. It is not so with a power or a product of sums.
  bool is_exact = true;
};

// There is none for a network that is mostly products, as its program would be large and would say little.
std::optional<LinearProgram> linear_program_of(const QuantisedEnergy& energy);

}  // namespace nnp::optimise
