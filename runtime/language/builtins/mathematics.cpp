#include <cmath>

#include "runtime/array/algebra.h"
#include "runtime/array/elementwise.h"
#include "runtime/array/vectors.h"
#include "runtime/array/writer.h"
#include "runtime/base/interrupt.h"
#include "runtime/language/builtins/builtin.h"
#include "runtime/language/evaluate/operators.h"

namespace nnp::language {
namespace {

Value map_argument(Call& call, const std::function<void(std::span<double>)>& function) {
  Array* spare = call.spare_elements("x");
  if (!spare) return map_blocks(call.array("x"), function);
  for (std::span rest = spare->own_values(); !rest.empty(); rest = rest.subspan(std::min(block_size, rest.size()))) {
    check_interrupt();
    function(rest.first(std::min(block_size, rest.size())));
  }
  return call.value("x");
}

template <elementary::Function* function>
Builtin unary(std::string_view signature, std::string_view doc) {
  return {signature, doc, [](Call& call) { return map_argument(call, function); }, false, function};
}

template <Operation operation>
Builtin binary(std::string_view signature, std::string_view doc) {
  const auto function = [](Call& call) -> Value {
    Array* spare = call.spare_elements("a");
    if (spare && combine_in_place(operation, *spare, call.array("b"))) return call.value("a");
    const Array a = call.array("a");
    return combine(operation, a, call.array("b"));
  };
  return {signature, doc, function, false, operation};
}

void round_to(std::int64_t decimals, std::span<double> values) {
  const double scale = decimals == 0 ? 1 : std::pow(10, std::abs(decimals));
  in_vectors([=](auto) {
    if (decimals < 0) {
      for (double& x : values) x = std::isinf(scale) ? 0 * x : std::nearbyint(x / scale) * scale;
    } else if (decimals > 0) {
      for (double& x : values) x = std::abs(x * scale) < 0x1p53 ? std::nearbyint(x * scale) / scale : x;
    } else {
      for (double& x : values) x = std::nearbyint(x);
    }
  });
}

void round_to_whole(std::span<double> values) { round_to(0, values); }

Value round(Call& call) { return map_argument(call, std::bind_front(round_to, call.integer("decimals"))); }

Value known(Call& call) {
  const Value& x = call.value("x");
  if (x.is_scalar()) return !std::isnan(x.number());
  if (x.is_numeric()) return are_known(x.elements());
  return map_values(x, [](const Value& item) { return !item.is_scalar() || !std::isnan(item.number()); });
}

Value arctan2(Call& call) {
  const Array y = call.array("y");
  return combine(y, call.array("x"), false, elementary::arctan2);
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
        unary<elementary::abs>("abs(x)", "The absolute value of each element."),
        unary<elementary::sign>("sign(x)", "-1, 0 or 1 for each element."),
        unary<elementary::floor>("floor(x)", "Rounds each element down."),
        unary<elementary::ceil>("ceil(x)", "Rounds each element up."),
        unary<elementary::trunc>("trunc(x)", "Rounds each element towards zero."),
        {"round(x, decimals = 0)", "Rounds each element. A half goes to the even neighbour.", round, false,
         round_to_whole},
        binary<Operation::minimum>("minimum(a, b)", "The lesser of each pair of elements."),
        binary<Operation::maximum>("maximum(a, b)", "The greater of each pair of elements."),
        unary<elementary::sqrt>("sqrt(x)", "The square root of each element, which is `?` below zero."),
        unary<elementary::exp>("exp(x)", "e to the power of each element."),
        unary<elementary::expm1>("expm1(x)", "`exp(x) - 1`, exact near zero."),
        unary<elementary::log>("log(x)", "The natural logarithm of each element."),
        unary<elementary::log1p>("log1p(x)", "`log(1 + x)`, exact near zero."),
        unary<elementary::log2>("log2(x)", "The logarithm to base 2."),
        unary<elementary::log10>("log10(x)", "The logarithm to base 10."),
        unary<elementary::sigmoid>("sigmoid(x)", "`1 / (1 + exp(-x))`, without overflow."),
        unary<elementary::softplus>("softplus(x)", "`log(1 + exp(x))`, without overflow."),
        unary<elementary::sin>("sin(x)", "The sine of an angle in radians."),
        unary<elementary::cos>("cos(x)", "The cosine of an angle in radians."),
        unary<elementary::tan>("tan(x)", "The tangent of an angle in radians."),
        unary<elementary::arcsin>("arcsin(x)", "The inverse of `sin`."),
        unary<elementary::arccos>("arccos(x)", "The inverse of `cos`."),
        unary<elementary::arctan>("arctan(x)", "The inverse of `tan`."),
        {"arctan2(y, x)", "The angle of the point (x, y), from -pi to pi.", arctan2},
        unary<elementary::sinh>("sinh(x)", "The hyperbolic sine."),
        unary<elementary::cosh>("cosh(x)", "The hyperbolic cosine."),
        unary<elementary::tanh>("tanh(x)", "The hyperbolic tangent."),
        unary<elementary::arcsinh>("arcsinh(x)", "The inverse of `sinh`."),
        unary<elementary::arccosh>("arccosh(x)", "The inverse of `cosh`."),
        unary<elementary::arctanh>("arctanh(x)", "The inverse of `tanh`."),
        unary<elementary::erf>("erf(x)", "The error function."),
        unary<elementary::lgamma>("lgamma(x)",
                                  "The logarithm of the gamma function: `lgamma(n + 1)` is that of n factorial."),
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
