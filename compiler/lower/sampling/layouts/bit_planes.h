#pragma once

#include <vector>

#include "compiler/lower/sampling/kernel_context.h"

// Arithmetic on many small numbers at once. A plane is a vector of u64 that holds one binary digit of each: 256 on a
// CPU, and 64 in a thread of a GPU.
namespace nnp::lower {

constexpr int plane_words(bool for_gpu) { return for_gpu ? 1 : 4; }
inline int plane_words(const kernel::Builder& builder) { return plane_words(builder.is_for_gpu()); }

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
