#include "compiler/model/expression.h"

#include <limits>

#include "compiler/diagnostics/error.h"

namespace nnp::model {
namespace {

constexpr int max_depth = 200;
constexpr double max_size = 1e8;
// Roundings that a coefficient may have met on its way through a script.
constexpr double earlier_roundings = 16;

bool is_whole(double number) { return number == std::rint(number); }

}  // namespace

bool FunctionTerm::operator==(const FunctionTerm& other) const {
  return coefficient == other.coefficient && (function == other.function || *function == *other.function);
}

Function::Function(std::variant<Operator, RecordOperator> given_op, std::vector<Expression> given_operands,
                   int given_exponent)
    : op(given_op), operands(std::move(given_operands)), exponent(given_exponent) {
  for (const Expression& operand : operands) {
    size += static_cast<double>(operand.polynomial.term_count());
    for (const FunctionTerm& term : operand.functions) {
      depth = std::max(depth, term.function->depth + 1);
      size += term.function->size;
    }
  }
  if (depth > max_depth) {
    throw Error(text("products and functions of units can be nested only {} deep", max_depth))
        .with_note("`prod`, `min` and `max` take any number of values at once");
  }
  if (size > max_size) fail("this expression has {:.0f} terms, and the limit is {:.0f}", size, max_size);
}

Expression expression_of(Function function) {
  return {.functions = {{1, std::make_shared<const Function>(std::move(function))}}};
}

Magnitude magnitude_of(const Polynomial& polynomial) {
  Magnitude found{std::abs(polynomial.constant), is_whole(polynomial.constant),
                  earlier_roundings + static_cast<double>(polynomial.term_count())};
  for (std::size_t term = 0; term < polynomial.term_count(); ++term) {
    found.largest += std::abs(polynomial.coefficient(term));
    found.is_whole = found.is_whole && is_whole(polynomial.coefficient(term));
  }
  return found;
}

Magnitude magnitude_of(const Expression& expression) {
  Magnitude total = magnitude_of(expression.polynomial);
  double inner_roundings = 0;
  for (const auto& [coefficient, function] : expression.functions) {
    const Magnitude a = magnitude_of(function->operands.front());
    const Magnitude b = function->operands.size() == 1 ? Magnitude{} : magnitude_of(function->operands.back());
    const Operator op = std::get<Operator>(function->op);
    const double largest = apply(op == Operator::min ? Operator::max : op, a.largest, b.largest, function->exponent);
    total.largest += std::abs(coefficient) * largest;
    total.is_whole = total.is_whole && a.is_whole && b.is_whole && is_whole(coefficient);
    total.roundings += 2;
    inner_roundings = std::max(inner_roundings, (a.roundings + 1) * function->exponent + b.roundings);
  }
  total.roundings += inner_roundings;
  return total;
}

double rounding_tolerance(const Expression& expression) {
  const auto [largest, is_whole, roundings] = magnitude_of(expression);
  if (is_whole && largest <= 0x1p53) return 0;
  return roundings * (std::numeric_limits<double>::epsilon() / 2) * largest;
}

}  // namespace nnp::model
