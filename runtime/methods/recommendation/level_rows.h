#pragma once

#include <span>

// An item has a row of numbers for each level, one after another, and each row has a factor.
namespace nnp::recommendation {

// Adds each row to the total, times its factor and the scale.
void sum_levels(std::span<const double> factors, double scale, const float* rows, std::span<float> total);
// Adds the source to each row, likewise.
void spread_over_levels(std::span<const double> factors, double scale, std::span<const float> source, float* rows);

}  // namespace nnp::recommendation
