#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/base/array.h"
#include "runtime/plot/scene.h"

namespace nnp::plot {

// Matrices of one shape, to be drawn side by side.
struct Panels {
  Array values;                     // [panels, rows, columns], with at least one element
  std::size_t per_row = 0;          // 0 to choose
  std::vector<std::string> labels;  // none, or one for each panel
};

// Each value as a level of grey, on one scale for all. On, and high, is dark.
Scene draw_images(const Panels& panels, const Medium& medium);

// Outlines the pixels of a lone image in which `before` and `after` differ.
void mark_changes(Scene& image, std::span<const double> before, std::span<const double> after);

// The names along a matrix's axes. Either may be empty.
struct AxisNames {
  std::vector<std::string> rows;
  std::vector<std::string> columns;
};

// Each value as a square whose area is its size: white if it is positive, and black if negative.
Scene draw_hinton(const Panels& panels, const AxisNames& names, const Medium& medium);

}  // namespace nnp::plot
