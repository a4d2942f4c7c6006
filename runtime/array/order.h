#pragma once

#include <cmath>

#include "runtime/base/array.h"

namespace nnp {

// The order of numbers, in which `?` comes last.
inline bool precedes(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

void sort_numbers(std::span<double> numbers);
// Replaces the numbers by the positions that would sort them. Equal ones keep their order.
void replace_by_order(std::span<double> numbers);
// std::nth_element, for known numbers.
void select_nth(std::span<double> numbers, std::size_t place);

// Replaces each known item by how many of the sorted numbers are below it, or with `counts_equal` not above it.
void replace_by_places(std::span<const double> sorted, std::span<double> items, bool counts_equal);

// For each item true if it is in the pool, `otherwise` if it is not, and `?` if it is `?`.
Array is_among(const Array& items, std::vector<double> pool, double otherwise);

}  // namespace nnp
