#pragma once

#include "compiler/lower/sampling/block.h"
#include "compiler/lower/scoring/expression_code.h"

namespace nnp::lower {

// The numbers that a schedule works out from the states of a replica. Each goes to `take` as f64, a part at a time.
class Measures {
 public:
  explicit Measures(const Block& block) : block_(block) {}

  // The expression of that number, from `record NAME = expression`.
  void measure(Value number, const ExpressionCode::Take& take) const;
  // As sampled, it has the penalties and lacks the offset.
  void energy(bool as_sampled, const ExpressionCode::Take& take) const;

 private:
  void evaluate(std::span<const model::Expression* const> expressions, Value number, bool has_twins,
                const ExpressionCode::Take& take) const;

  const Block& block_;
};

}  // namespace nnp::lower
