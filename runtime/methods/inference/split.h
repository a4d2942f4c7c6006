#pragma once

#include <string>
#include <vector>

#include "runtime/methods/inference/scaled_network.h"

namespace nnp::inference {

// Free units that are connected to one another. No two of `summed` are connected, so for each state of `listed`
// they are summed out one by one.
struct Part {
  std::vector<Unit> listed;  // those with the most choices first
  std::vector<Unit> summed;
  double log2_states = 0;  // of the listed units
  double work = 0;         // the number of factors to multiply
};

// How to sum over the free units of a machine. The sum is a product over the lone units and the parts.
struct Split {
  static constexpr Row not_in_a_part = ~Row{0};

  std::vector<Unit> lone;  // connected to no other free unit
  std::vector<Part> parts;
  // For each row, its place among those of its part: the listed units' rows, then the summed ones'.
  std::vector<Row> places;

  double work() const;
  // The first part that is past the limit on exact sums, if any.
  const Part* oversized_part() const;
};

Split split_free_units(const ScaledNetwork& scaled, const std::vector<bool>& free);

// As "2^40", or "about 2^63.4".
std::string power_of_two_text(double exponent);

}  // namespace nnp::inference
