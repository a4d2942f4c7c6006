#include "compiler/model/expression.h"

#include <limits>

#include "compiler/diagnostics/error.h"
#include "compiler/model/analysis/interval.h"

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

namespace {

struct Extent {
  Magnitude magnitude;
  Interval range;
};

bool is_exact(const Magnitude& magnitude) { return magnitude.is_whole && magnitude.largest <= 0x1p53; }

Extent extent_of(const Expression& expression) {
  Magnitude total = magnitude_of(expression.polynomial);
  const double constant = expression.polynomial.constant;
  const double swing = total.largest - std::abs(constant);
  Interval range{constant - swing, constant + swing};
  double inner_roundings = 0;
  for (const auto& [coefficient, function] : expression.functions) {
    const auto [a, a_range] = extent_of(function->operands.front());
    const auto [b, b_range] = function->operands.size() == 1 ? Extent{} : extent_of(function->operands.back());
    const Operator op = std::get<Operator>(function->op);
    const Interval own = apply(op, a_range, b_range, function->exponent);
    range = range + own * coefficient;
    // Rounding in an operand reaches the result at the operand's size. Without any, a ramp from 0 to 1 counts as
    // just 1.
    const double largest = is_exact(a) && is_exact(b) ? abs(own).high
                                                      : apply(op == Operator::min ? Operator::max : op, a.largest,
                                                              b.largest, function->exponent);
    total.largest += std::abs(coefficient) * largest;
    total.is_whole = total.is_whole && a.is_whole && b.is_whole && is_whole(coefficient);
    total.roundings += 2;
    inner_roundings = std::max(inner_roundings, (a.roundings + 1) * function->exponent + b.roundings);
  }
  total.roundings += inner_roundings;
  return {total, range};
}

}  // namespace

Magnitude magnitude_of(const Expression& expression) { return extent_of(expression).magnitude; }

double rounding_tolerance(const Expression& expression) {
  const Magnitude magnitude = magnitude_of(expression);
  return is_exact(magnitude) ? 0
                             : magnitude.roundings * (std::numeric_limits<double>::epsilon() / 2) * magnitude.largest;
}

}  // namespace nnp::model
