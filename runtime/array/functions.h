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

// Replaces each y by the angle of the point (x, y).
void arctan2(std::span<double> y, const double* x);

}  // namespace nnp::elementary
