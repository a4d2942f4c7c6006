#pragma once

#include <set>

#include "compiler/lower/sampling/block.h"

namespace nnp::lower {

// The code of `record NAME = expression`. An expression is a table of postfix steps, so the code has one
// case for each operation in use, however large the expressions are.
class NumberRecords {
 public:
  explicit NumberRecords(const Block& block);

  // The measure of that number, as f64, for each lane of the part.
  Value evaluate(Value measure, Value part) const;

 private:
  using Op = model::Expression::Op;

  Value sum_terms(Value first_run, Value end_run, Value part) const;
  static Value apply(Op op, Value left, Value right);

  const Block& block_;
  kernel::Builder& builder_;
  std::set<Op> used_;
  Buffer measure_starts_;
  Buffer steps_;
  Buffer runs_;
  Buffer coefficients_;
  Buffer factors_;
  Buffer stack_;
};

}  // namespace nnp::lower
