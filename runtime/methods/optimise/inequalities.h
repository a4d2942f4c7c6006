#pragma once

#include <optional>

#include "runtime/methods/optimise/quantised_energy.h"

namespace nnp::optimise {

// Requirements as sums of rows that are on, each with a limit, however they were written:
//   3 * s - x >= 1, for a spin s      -6 on(s) + on(x) <= -4
//   c[0] != c[1]                      on(c[0] == k) + on(c[1] == k) <= 1, for each value k
//   any([x, not y])                   -on(x) + on(y) <= 0
struct Inequalities {
  struct Entry {
    std::uint32_t index = 0;  // of a row in `terms`, and of an inequality in `mentions`
    double coefficient = 0;
  };

  std::size_t size() const { return limits.size(); }

  model::Lists<Entry> terms;
  model::Lists<Entry> mentions;  // of each row
  std::vector<double> limits;
  std::vector<std::uint32_t> forms;  // that each comes from
};

// Of the requirements that moves can break, without the rows that are fixed. There are none if one has no such form.
std::optional<Inequalities> inequalities_of(const model::Forms& forms, const model::MoveGroups& groups);

}  // namespace nnp::optimise
