#pragma once

#include <optional>

#include "runtime/methods/optimise/method.h"

namespace nnp::optimise {

// A problem that is one permutation and nothing else: each line takes a column of its own.
class ArrangementProblem {
 public:
  static std::optional<ArrangementProblem> of(const Landscape& landscape);

  std::size_t size() const { return landscape_->groups().permutations.front().size; }
  Row row_at(std::size_t line, std::size_t column) const;
  // What the cell adds to the energy by itself, beside the rows that are fixed.
  Amount cost_at(std::size_t line, std::size_t column) const { return costs_[line * size() + column]; }
  Finding finding_at(std::span<const std::uint32_t> columns) const;

 private:
  explicit ArrangementProblem(const Landscape& landscape);

  const Landscape* landscape_;
  Features fixed_;
  std::vector<Amount> costs_;
};

}  // namespace nnp::optimise
