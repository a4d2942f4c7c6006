#pragma once

#include <vector>

#include "compiler/model/polynomial.h"

namespace nnp::model {

// A number that depends on the state. It stays a tree where multiplying out would be dear or is
// impossible, as in mean(s) ** 2 or abs(mean(s)).
struct Expression {
  enum class Op {
    polynomial,  // no operands
    energy,      // no operands: the network's biases, symmetric weights and offset
    sum,         // any number of operands
    product,     // two operands, from here to `equal`
    quotient,
    min,
    max,
    less,  // comparisons are worth 0 or 1
    less_equal,
    equal,
    abs,  // one operand, from here on
    sqrt,
    exp,
    log,
  };

  Op op = Op::polynomial;
  Polynomial polynomial;
  std::vector<Expression> operands;

  bool operator==(const Expression&) const = default;
};

}  // namespace nnp::model
