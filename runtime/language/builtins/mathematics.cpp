#include <cmath>

#include "runtime/array/algebra.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/selection.h"
#include "runtime/array/shape.h"
#include "runtime/array/writer.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/operators.h"

namespace nnp::language {
namespace {

template <double (*function)(double)>
Value unary(Call& call) {
  const Value& x = call.value("x");
  return x.is_scalar() ? Value(function(x.number())) : Value(map_elements(call.array("x"), function));
}

template <Operation operation>
Value binary(Call& call) {
  return combine(operation, call.array("a"), call.array("b"));
}

double sign(double x) { return std::isnan(x) ? x : (x > 0) - (x < 0); }
double sigmoid(double x) { return x >= 0 ? 1 / (1 + std::exp(-x)) : std::exp(x) / (1 + std::exp(x)); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

Value round(Call& call) {
  const std::int64_t decimals = call.integer("decimals");
  const double scale = std::pow(10, std::abs(decimals));
  return map_elements(call.array("x"), [&](double x) {
    if (decimals < 0) return std::isinf(scale) ? 0 * x : std::nearbyint(x / scale) * scale;
    return std::abs(x * scale) < 0x1p53 ? std::nearbyint(x * scale) / scale : x;
  });
}

Value known(Call& call) {
  const Value& x = call.value("x");
  const auto is_known = [](double number) { return std::isnan(number) ? 0.0 : 1.0; };
  if (x.is_numeric()) return map_elements(x.array(), is_known).marked_boolean(true);
  return map_values(x, [](const Value& item) { return !item.is_scalar() || !std::isnan(item.number()); });
}

Value arctan2(Call& call) {
  const Array y = call.array("y");
  const Array x = call.array("x");
  const Shape shape = broadcast_shapes(y.shape(), x.shape());
  const Array across = gather(x, broadcasting(x.shape(), shape));
  SelectionCursor up(broadcasting(y.shape(), shape));
  std::size_t next = 0;
  return generate_array(shape, false, [&](std::span<double> block) {
    up.read(y, block);
    for (double& value : block) value = std::atan2(value, across[next++]);
  });
}

template <auto function>
Value of_matrix(Call& call) {
  return call.about("matrix", [](const Value& matrix) { return function(matrix.array()); });
}

Record eigensystem_record(const Array& matrix) {
  const Eigensystem system = symmetric_eigensystem(matrix);
  return {{{"values", system.values}, {"vectors", system.vectors}}};
}

}  // namespace

extern const Topic mathematics_topic{
    "Mathematics",
    {
        {"known(x)", "True for each element that is not `?`.", known},
        {"abs(x)", "The absolute value of each element.", unary<::fabs>},
        {"sign(x)", "-1, 0 or 1 for each element.", unary<sign>},
        {"floor(x)", "Rounds each element down.", unary<::floor>},
        {"ceil(x)", "Rounds each element up.", unary<::ceil>},
        {"trunc(x)", "Rounds each element towards zero.", unary<::trunc>},
        {"round(x, decimals = 0)", "Rounds each element. A half goes to the even neighbour.", round},
        {"minimum(a, b)", "The lesser of each pair of elements.", binary<Operation::minimum>},
        {"maximum(a, b)", "The greater of each pair of elements.", binary<Operation::maximum>},
        {"sqrt(x)", "The square root of each element, which is `?` below zero.", unary<::sqrt>},
        {"exp(x)", "e to the power of each element.", unary<::exp>},
        {"expm1(x)", "`exp(x) - 1`, exact near zero.", unary<::expm1>},
        {"log(x)", "The natural logarithm of each element.", unary<::log>},
        {"log1p(x)", "`log(1 + x)`, exact near zero.", unary<::log1p>},
        {"log2(x)", "The logarithm to base 2.", unary<::log2>},
        {"log10(x)", "The logarithm to base 10.", unary<::log10>},
        {"sigmoid(x)", "`1 / (1 + exp(-x))`, without overflow.", unary<sigmoid>},
        {"softplus(x)", "`log(1 + exp(x))`, without overflow.", unary<softplus>},
        {"sin(x)", "The sine of an angle in radians.", unary<::sin>},
        {"cos(x)", "The cosine of an angle in radians.", unary<::cos>},
        {"tan(x)", "The tangent of an angle in radians.", unary<::tan>},
        {"arcsin(x)", "The inverse of `sin`.", unary<::asin>},
        {"arccos(x)", "The inverse of `cos`.", unary<::acos>},
        {"arctan(x)", "The inverse of `tan`.", unary<::atan>},
        {"arctan2(y, x)", "The angle of the point (x, y), from -pi to pi.", arctan2},
        {"sinh(x)", "The hyperbolic sine.", unary<::sinh>},
        {"cosh(x)", "The hyperbolic cosine.", unary<::cosh>},
        {"tanh(x)", "The hyperbolic tangent.", unary<::tanh>},
        {"arcsinh(x)", "The inverse of `sinh`.", unary<::asinh>},
        {"arccosh(x)", "The inverse of `cosh`.", unary<::acosh>},
        {"arctanh(x)", "The inverse of `tanh`.", unary<::atanh>},
        {"erf(x)", "The error function.", unary<::erf>},
        {"lgamma(x)", "The logarithm of the gamma function: `lgamma(n + 1)` is that of n factorial.", unary<::lgamma>},
        {"inv(matrix)", "The inverse of a square matrix. A singular one is an error.", of_matrix<inverse>},
        {"pinv(matrix)", "The pseudo-inverse. `pinv(A) @ b` is the least-squares solution of `A @ x == b`.",
         of_matrix<pseudo_inverse>},
        {"det(matrix)", "The determinant of a square matrix.", of_matrix<determinant>},
        {"matrix_rank(matrix)", "The number of linearly independent rows.", of_matrix<matrix_rank>},
        {"eigh(matrix)",
         "The eigenvalues of a symmetric matrix, rising, and its eigenvectors. They are the fields `values` and "
         "`vectors`, which has a column for each value.",
         of_matrix<eigensystem_record>},
    }};

}  // namespace nnp::language
