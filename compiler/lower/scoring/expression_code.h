#pragma once

#include <functional>
#include <set>
#include <span>

#include "compiler/kernel/builder.h"
#include "compiler/model/expression.h"

namespace nnp::lower {

// Works expressions out from the features of a state. They are tables of postfix steps, so the code has one case for
// each operator in use, however large the expressions are.
class ExpressionCode {
 public:
  struct Reader {
    std::function<kernel::Value(kernel::Value row)> feature;
    std::function<kernel::Value(bool as_sampled)> energy;  // as f64; needed only by a record that mentions it
  };

  // Terms are added in the order written, which rounds as engine::assess does. With `sorts_terms`, those of one
  // degree and coefficient are summed first, in the features' own narrow type, and multiplied once.
  ExpressionCode(kernel::Builder& builder, std::span<const model::Expression* const> expressions, kernel::Type feature,
                 bool sorts_terms);

  // The expression of that number, as f64 in each lane.
  kernel::Value evaluate(kernel::Value expression, const Reader& reader) const;

  // A step is one of these, an operator or a record's operator.
  enum class Basic { polynomial, add_multiple };
  using Operation = std::variant<Basic, model::Operator, model::RecordOperator>;

 private:
  kernel::Value sum_terms(kernel::Value first_run, kernel::Value end_run, const Reader& reader) const;

  kernel::Builder& builder_;
  kernel::Type feature_;
  std::set<Operation> used_;
  kernel::Buffer starts_;
  kernel::Buffer steps_;
  kernel::Buffer runs_;
  kernel::Buffer coefficients_;
  kernel::Buffer factors_;
  kernel::Buffer stack_;
};

}  // namespace nnp::lower
