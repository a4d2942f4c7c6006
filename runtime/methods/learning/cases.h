#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compiler/model/network.h"
#include "runtime/base/array.h"
#include "runtime/methods/learning/memory.h"

namespace nnp::learning {

// A group that data cover, and the column of its first unit.
struct DataGroup {
  model::Group group;
  std::size_t column = 0;
};

std::vector<DataGroup> data_groups(const model::Network& network);

// Rows of training data, with a guess for each `?`. The clamped phase sums a `?` out by sampling it, and each row
// keeps its last sample as the start of the next, so that a few sweeps at each visit add up to a long chain.
class Cases {
 public:
  Cases(const model::Network& network, Array data);

  std::size_t count() const { return data_.shape()[0]; }
  std::size_t width() const { return data_.shape()[1]; }
  const std::vector<DataGroup>& groups() const { return groups_; }
  bool has_unknowns() const { return !guesses_.empty(); }
  bool has_probabilities() const { return probabilities_; }

  // With each `?` replaced by its guess.
  void read(std::size_t row, std::span<double> values) const;

  // Calls visit(group, unit within the group, guess) for each `?` of the row. It may change the guess.
  template <typename Visit>
  void for_each_unknown(std::size_t row, const Visit& visit) {
    if (!has_unknowns()) return;
    auto owner = groups_.begin();
    for (std::size_t index = starts_[row]; index < starts_[row + 1]; ++index) {
      while (columns_[index] >= owner->column + owner->group.units.size()) ++owner;
      visit(owner->group, columns_[index] - owner->column, guesses_[index]);
    }
  }

  void remember(Memory& memory) const { memory["guesses"] = remembered(guesses_); }
  void restore(const Memory& memory) { recall(memory, "guesses", guesses_); }

 private:
  void guess_unknowns(std::vector<double> latest);

  Array data_;
  std::vector<DataGroup> groups_;
  bool probabilities_ = false;
  std::vector<std::size_t> starts_;  // of each row's unknowns
  std::vector<std::uint32_t> columns_;
  std::vector<double> guesses_;
};

}  // namespace nnp::learning
