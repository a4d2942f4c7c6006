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
  // Terms of one degree and coefficient.
  struct Run {
    kernel::Buffer factors;  // their rows, term after term
    kernel::Value begin;
    kernel::Value end;
    kernel::Value degree;
  };
  // Takes a number for each lane of a part.
  using Take = std::function<void(kernel::Value part, kernel::Value numbers)>;

  struct Reader {
    std::function<kernel::Value(kernel::Value row, kernel::Value part)> feature;
    kernel::Value parts;  // how many are in use, if there can be several
    // Needed only by a record that mentions the energy. It gives f64.
    std::function<void(bool as_sampled, const Take&)> energy;
    // If given, it sums a long run in all the parts at once.
    std::function<void(const Run&, const Take&)> sum_run;
  };

  // Terms are added in the order written, which rounds as engine::assess does. With `sorts_terms`, those of one
  // degree and coefficient are summed first, in the features' own narrow type, and multiplied once.
  ExpressionCode(kernel::Builder& builder, std::span<const model::Expression* const> expressions, kernel::Type feature,
                 bool sorts_terms, int parts = 1);

  // Works out the expression of that number, for `result` to give as f64 in each lane.
  void evaluate(kernel::Value expression, const Reader& reader) const;
  kernel::Value result(kernel::Value part) const { return stack_.load(part * feature_.lanes, feature_.lanes); }

  // A step is one of these, an operator or a record's operator.
  enum class Basic { polynomial, add_multiple };
  using Operation = std::variant<Basic, model::Operator, model::RecordOperator>;

 private:
  void for_each_part(const Reader& reader, const std::function<void(kernel::Value part)>& body) const;
  void sum_terms(kernel::Value first_run, kernel::Value end_run, const Reader& reader, kernel::Value top) const;
  void add_run(kernel::Value number, const Reader& reader, const kernel::Buffer& sums, kernel::Value first) const;
  kernel::Value sum_products(const Run& run, const Reader& reader, kernel::Value part) const;

  kernel::Builder& builder_;
  kernel::Type feature_;
  int parts_;
  std::set<Operation> used_;
  kernel::Buffer starts_;
  kernel::Buffer steps_;
  kernel::Buffer runs_;
  kernel::Buffer coefficients_;
  kernel::Buffer factors_;
  kernel::Buffer stack_;
};

}  // namespace nnp::lower
