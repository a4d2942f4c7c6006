#pragma once

#include <vector>

#include "compiler/lower/sampling/kernel_context.h"

// Arithmetic on 256 small numbers at once. A plane is a u64x4 that holds one binary digit of each.
namespace nnp::lower {

inline constexpr int plane_words = 4;
inline constexpr int plane_bytes = 32;

// The lowest digit first.
using Planes = std::vector<Value>;

// Adds each of the one-digit numbers, and drops what carries past the last digit.
Planes add_bits(Planes number, std::vector<Value> bits);

// For each bit of a byte, a u8x32 of the numbers that have their digits at that bit. There are at most four.
std::array<Value, 8> spread_to_bytes(Planes number);

// A plane with every bit set if the i32 is -1, and none if it is 0.
Value plane_from_mask(Value mask);

Value any_bit(Value plane);

}  // namespace nnp::lower
