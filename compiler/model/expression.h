#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <variant>
#include <vector>

#include "compiler/model/polynomial.h"

namespace nnp::model {

struct Function;

// coefficient * function
struct FunctionTerm {
  double coefficient = 1;
  std::shared_ptr<const Function> function;

  bool operator==(const FunctionTerm& other) const;
};

// A number that depends on the state: a polynomial, plus functions of other expressions. A function stands where
// multiplying out would be dear or is impossible, as in sum(s) ** 4 or abs(sum(s)).
struct Expression {
  Polynomial polynomial;
  std::vector<FunctionTerm> functions;

  bool is_constant() const { return polynomial.term_count() == 0 && functions.empty(); }
  bool operator==(const Expression&) const = default;
};

// What an energy or a constraint may apply to sums of units.
enum class Operator { power, abs, product, min, max };

// What only a recorded number may use. Comparisons are worth 0 or 1.
enum class RecordOperator {
  energy,          // as a script's `energy` gives it
  sampled_energy,  // what the chains follow: without the offset, and with the penalties of broken requirements
  sqrt,
  exp,
  log,
  quotient,
  less,
  less_equal,
  equal,
};

inline constexpr int max_exponent = 64;

struct Function {
  // Fails if it is nested too deeply, or has too many terms.
  Function(std::variant<Operator, RecordOperator> given_op, std::vector<Expression> given_operands = {},
           int given_exponent = 1);

  bool operator==(const Function&) const = default;

  std::variant<Operator, RecordOperator> op;
  std::vector<Expression> operands;
  int exponent = 1;  // of a power, from 1 to max_exponent
  int depth = 1;
  double size = 1;  // the terms in all its operands, where a shared one counts each time
};

// An expression that is one function and nothing else.
Expression expression_of(Function function);

inline std::size_t operand_count(Operator op) { return op == Operator::power || op == Operator::abs ? 1 : 2; }

// By multiplying in turn, so that a kernel can round alike.
template <typename Number>
Number raised(const Number& base, int exponent) {
  Number result = base;
  for (int done = 1; done < exponent; ++done) result = result * base;
  return result;
}

// For any kind of number: a double, several side by side, a range, or a kernel's value. A power or `abs` ignores `b`.
template <typename Number, typename Exponent>
Number apply(Operator op, const Number& a, const Number& b, Exponent exponent) {
  using std::abs, std::max, std::min;
  switch (op) {
    case Operator::power:
      return raised(a, exponent);
    case Operator::abs:
      return abs(a);
    case Operator::product:
      return a * b;
    case Operator::min:
      return min(a, b);
    case Operator::max:
      return max(a, b);
  }
  throw std::logic_error("no such operator");
}

// Of an expression in a network, given the value of each polynomial.
template <typename OfPolynomial>
auto evaluate(const Expression& expression, const OfPolynomial& of_polynomial)
    -> decltype(of_polynomial(expression.polynomial)) {
  auto total = of_polynomial(expression.polynomial);
  for (const auto& [coefficient, function] : expression.functions) {
    const auto a = evaluate(function->operands.front(), of_polynomial);
    const auto b = function->operands.size() == 1 ? a : evaluate(function->operands.back(), of_polynomial);
    total = total + model::apply(std::get<Operator>(function->op), a, b, function->exponent) * coefficient;
  }
  return total;
}

// Calls visit(polynomial) for the expression's own, and then for all those inside its functions.
template <typename Visit>
void for_each_polynomial(const Expression& expression, const Visit& visit) {
  visit(expression.polynomial);
  for (const FunctionTerm& term : expression.functions) {
    for (const Expression& operand : term.function->operands) for_each_polynomial(operand, visit);
  }
}

// A bound on an expression of a network, where no feature is beyond 1, and how rounding affects it.
struct Magnitude {
  double largest = 0;
  bool is_whole = true;
  double roundings = 0;
};
Magnitude magnitude_of(const Polynomial& polynomial);
Magnitude magnitude_of(const Expression& expression);

// How far rounding can move the value, so that 0.1 + 0.2 <= 0.3 holds. It is zero for whole numbers.
double rounding_tolerance(const Expression& expression);

}  // namespace nnp::model
