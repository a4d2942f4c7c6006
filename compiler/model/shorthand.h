#pragma once

#include <algorithm>
#include <memory>

#include "compiler/model/network.h"
#include "compiler/model/poll.h"

namespace nnp::model {

// Calls visit(low row, high row, coefficient) for each cell of the table that is not zero.
template <typename Visit>
void for_each_product(const TableTerm& term, const Visit& visit) {
  const double* cell = term.table->data();
  for (const Row left : term.left) {
    for (const Row right : term.right) {
      if (const double value = *cell++; value != 0)
        visit(std::min(left, right), std::max(left, right), term.coefficient * value);
    }
  }
}

inline std::size_t weight_count(const TableTerm& term) {
  return term.table->size() - std::ranges::count(*term.table, 0.0);
}

// A loop uses the same few tables again and again, so one that was made lately is shared.
std::shared_ptr<const std::vector<double>> shared_table(std::span<const double> cells);

// The same network without shorthand. It is made once, and lasts as long as the network does.
std::shared_ptr<const Network> written_out(const std::shared_ptr<const Network>& network, Poll poll);

// The same problem, but where n units with n values are all required to differ, it requires instead that just one of
// them has each value. Moves and searches know that for a permutation.
std::shared_ptr<const Network> with_permutations(const std::shared_ptr<const Network>& network, Poll poll);

}  // namespace nnp::model
