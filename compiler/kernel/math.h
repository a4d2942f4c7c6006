#pragma once

#include <span>

#include "compiler/kernel/builder.h"

// Functions of f32 or f64 values, expanded into plain operations so that every back end and machine rounds
// them alike. Each is good to a few units in the last place.
namespace nnp::kernel {

// The coefficients rise in power from the constant.
Value polynomial(Value x, std::span<const double> coefficients);
// By multiplying in turn. The exponent is an integer of at least 1.
Value raised(Value base, Value exponent);

// The argument is held within the range that gives a normal, finite result.
Value exp(Value x);
// For x that is normal, finite and above zero.
Value log(Value x);

}  // namespace nnp::kernel
