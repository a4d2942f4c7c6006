#pragma once

#include <vector>

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// A network as a mixed-integer linear program. The first columns are its rows, and are 1 where the row is on. The
// others stand for products, functions and broken preferences. Every feasible state is a solution that costs its
// energy, less the network's offset.
//
// An integer that counts only by its value has all of that, above its lowest, in the column of its first digit. Its
// other columns are held at 0. Branching on a value does far better than branching on digits.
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
  Features features_of(std::span<const double> solution, const model::Forms& forms) const;

  std::vector<Column> columns;
  std::vector<Entry> effects;  // of turning each row on: the column that rises, and by how much; 0 if the row is forced
  double constant = 0;
  model::Lists<Entry> sums;
  std::vector<model::Interval> limits;  // of each sum
  // Whether every solution is a feasible state too. It is not so with a power or a product of sums.
  bool is_exact = true;
};

// There is none for a network that is mostly products, as its program would be large and would say little.
std::optional<LinearProgram> linear_program_of(const QuantisedEnergy& energy);

}  // namespace nnp::optimise
