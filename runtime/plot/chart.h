#pragma once

#include <string>
#include <vector>

#include "runtime/plot/scene.h"

namespace nnp::plot {

struct Curve {
  std::string label;           // for the legend; may be empty
  std::vector<double> y;       // for each x; a `?` leaves a gap
  std::vector<double> errors;  // none, or how far each bar reaches up and down
};

enum class ChartStyle { line, points, bars };

struct ChartAxis {
  std::string label;
  bool logarithmic = false;
};

struct Chart {
  std::vector<double> x;
  std::vector<std::string> categories;  // none, or a name for each x to stand in place of the ticks
  std::vector<Curve> curves;
  ChartStyle style = ChartStyle::line;
  ChartAxis across;
  ChartAxis up;
};

Scene draw_chart(const Chart& chart, const Medium& medium);

}  // namespace nnp::plot
