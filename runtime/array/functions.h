#pragma once

#include <span>

// Functions of one number. Each replaces its arguments by their results, which are the same however many are given at
// once, and but for the C library's lgamma on every CPU. exp, the logarithms, sin, cos and erf are within one unit in
// the last place, and the rest within 3.5.
namespace nnp::elementary {

using Function = void(std::span<double>);

Function abs, sign, floor, ceil, trunc, sqrt;
Function exp, expm1, log, log1p, log2, log10, sigmoid, softplus;
Function sin, cos, tan, arcsin, arccos, arctan;
Function sinh, cosh, tanh, arcsinh, arccosh, arctanh;
Function erf, lgamma;

// The angle of each point (x, y).
void arctan2(std::span<double> out, const double* y, const double* x);

// Within one unit in the last place and nearly always the nearest double, but for the third and fourth powers, which
// are products. `?` passes on.
double power(double base, double exponent);
// The same bits for each pair. The results may take the place of either.
void power(std::span<double> out, const double* bases, const double* exponents);

}  // namespace nnp::elementary
